"""`dtcore train`. Its flags are made from `Options`."""

import shlex
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import click

from dtcore.cli import describe
from dtcore.cli.common import DEFAULT_STORE, json_option, note, say, say_json, store_option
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
@store_option
@json_option
@option_flags()
def train(
    data: str, target: str, name: str | None, promote: bool, store: str, as_json: bool, **given: Any
) -> None:
    """Grow, prune and score a tree, and publish it as the next version."""
    options = options_from(given)
    name = name_from(Path(data).stem) if name is None else check_name(name)
    opened = Store(store)
    opened.check_publishable(name)

    from dtcore.cli.waiting import attended
    from dtcore.table import read_training
    from dtcore.training import default_folds, fit

    table = read_training(data, target, options)
    if options.folds is None and options.test is None:
        options = replace(options, folds=default_folds(table.n_rows))
    with attended():
        tree = fit(table, options, note)
    version = opened.publish(tree, name)
    if promote:
        for warning in opened.promote_published(name, version).warnings:
            note(warning)
    live, file = opened.live(name), opened.file(name, version)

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
        say(f"Version {live} stays live. To change that: {command}")
