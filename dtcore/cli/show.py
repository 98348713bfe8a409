"""`dtcore show`."""

import click

from dtcore.cli import describe
from dtcore.cli.common import json_option, say, say_json, store_option
from dtcore.export.text import as_text
from dtcore.store import Store, resolve


@click.command()
@click.argument("model")
@click.option("--max-depth", type=click.IntRange(0), metavar="N", help="Draw only so many levels.")
@store_option
@json_option
def show(model: str, max_depth: int | None, store: str, as_json: bool) -> None:
    """Print a tree, its features, its scores and how it was trained.

    MODEL is a name (its live version), name@3, or a path ending in .json.
    """
    found = resolve(Store(store), model)
    tree, text = found.tree, as_text(found.tree, max_depth)
    if as_json:
        place = {"model": found.name, "version": found.version, "file": found.file}
        say_json(place | describe.facts(tree) | {"tree": text})
        return
    title = f"{found.name}, version {found.version}" if found.name else found.file
    parts = [title, describe.headline(tree), text, describe.columns(tree), describe.scores(tree)]
    say("\n\n".join(parts))
