"""`dtcore train`. Its flags are made from `Options`."""

import shlex
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import click

from dtcore.cli import describe
from dtcore.cli.common import (
    DEFAULT_STORE,
    json_option,
    note,
    note_option,
    say,
    say_json,
    store_option,
)
from dtcore.cli.flags import option_flags, options_from
from dtcore.explain.advice import advice
from dtcore.export.text import as_text
from dtcore.options import Options
from dtcore.store import Store, check_name
from dtcore.store.names import name_from

_MOST_LEAVES_SHOWN = 32


class _Train(click.Command):
    """A command whose help is in the options' groups."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        groups = {option.name: option.metadata["group"] for option in fields(Options)}
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                group = groups.get(str(parameter.name), "options")
                sections.setdefault(group.capitalize(), []).append(record)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records)


@click.command(cls=_Train)
@click.argument("data")
@click.option("--target", required=True, metavar="COL", help="The column to predict.")
@click.option("--name", metavar="NAME", help="The model's name. Default: the file's.")
@click.option("--promote", is_flag=True, help="Make the new version live.")
@click.option("--force", is_flag=True, help="Go live even if it breaks callers or scores badly.")
@note_option
@store_option
@json_option
@option_flags()
def train(
    data: str, target: str, name: str | None, store: str, as_json: bool, **given: Any
) -> None:
    """Grow, prune and score a tree, and publish it as the next version."""
    promote, how = given.pop("promote"), {key: given.pop(key) for key in ("force", "note")}
    options = options_from(given)
    name = name_from(Path(data).stem) if name is None else check_name(name)
    opened = Store(store)
    opened.check_publishable(name, note=how["note"])

    from dtcore.cli.waiting import attended
    from dtcore.table import read_training
    from dtcore.training import default_folds, fit

    table = read_training(data, target, options)
    if options.folds is None and options.test is None:
        options = replace(options, folds=default_folds(table.n_rows))
    with attended():
        tree = fit(table, options, note)
    version = opened.publish(tree, name, **how)
    if promote:
        change = opened.promote_published(name, version, **how)
        for warning in change.differences + change.warnings:
            note(warning)
    pointer, file = opened.state(name).pointer, opened.file(name, version)
    live = pointer.serving if pointer else None

    if as_json:
        place = {"model": name, "version": version, "file": file, "live": live == version}
        say_json(place | describe.facts(tree) | {"advice": advice(tree)})
        return
    elsewhere = [] if store == DEFAULT_STORE else ["--store", store]
    show = shlex.join(["dtcore", "show", f"{name}@{version}", *elsewhere])
    drawn = as_text(tree) if tree.n_leaves <= _MOST_LEAVES_SHOWN else f"See the tree with: {show}"
    parts = [describe.headline(tree), describe.columns(tree), drawn, describe.scores(tree)]
    say("\n\n".join(parts + advice(tree)))
    say(f"\nPublished {name} version {version}: {file}")
    if live == version:
        say("It is live.")
    else:
        command = shlex.join(["dtcore", "promote", name, str(version), *elsewhere])
        standing = f"Version {live} stays live." if live else "No version is live."
        say(f"{standing} To change that: {command}")
