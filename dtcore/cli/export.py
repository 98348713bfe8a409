"""`dtcore export`."""

import sys

import click

from dtcore.cli.common import Mistake, note, store_option, writing_stdout
from dtcore.export import formats
from dtcore.export.sql import DIALECTS
from dtcore.export.sql.selection import SELECTABLE
from dtcore.store import Store, resolve


@click.command()
@click.argument("model")
@click.option(
    "--format",
    metavar="|".join(formats.FORMATS),
    help="Default: what the output's extension says. png and pdf need Graphviz.",
)
@click.option("--output", "-o", metavar="FILE", help="Write here instead of to stdout.")
@click.option("--dialect", metavar="|".join(DIALECTS), help=f"For sql. Default: {DIALECTS[0]}.")
@click.option(
    "--select",
    metavar=",".join(SELECTABLE),
    help="For sql: write a list of these named columns. The probability is the event's.",
)
@click.option(
    "--max-depth",
    type=int,
    metavar="N",
    help="Draw so many levels. Default: as many as can be read on a page.",
)
@store_option
def export(
    model: str,
    format: str | None,
    output: str | None,
    dialect: str | None,
    select: str | None,
    max_depth: int | None,
    store: str,
) -> None:
    """Draw a tree, or write it as rules, nested JSON or SQL.

    MODEL is a name (its live version), name@3, or a path ending in .json.
    """
    format = formats.choose_format(format, output)
    if output is None and format in formats.BINARY and sys.stdout.isatty():
        raise Mistake(f"A terminal cannot show {format.upper()}. Add --output tree.{format}.")
    tree = resolve(Store(store), model).tree
    content = formats.as_bytes(formats.exported(tree, format, dialect, max_depth, select), format)
    if output is None:
        with writing_stdout():
            click.echo(content, nl=False)
    else:
        formats.write(content, output)
        note(f"Wrote {output}.")
