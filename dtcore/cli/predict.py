"""`dtcore predict`."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from dtcore.cli.common import json_option, note, say, say_json, store_option, writing_stdout
from dtcore.cli.flags import option_flags, options_from
from dtcore.errors import OptionError, counted, quote
from dtcore.files import replacing
from dtcore.store import Store, resolve

if TYPE_CHECKING:
    from dtcore.bulk.answering import Run

unseen_option = click.option(
    "--unseen",
    type=click.Choice(["missing", "reject"]),
    default="missing",
    help="Read a category that training never saw as missing (default), or give its row no answer.",
)
"""Passes `unseen`."""


@click.command()
@click.argument("model")
@click.argument("data")
@click.option(
    "--output",
    type=click.Path(path_type=Path, readable=False),
    metavar="FILE",
    help="Write this .csv, .tsv, .parquet or .jsonl file. Default: CSV on stdout.",
)
@click.option("--explain", is_flag=True, help="Add each row's path.")
@unseen_option
@option_flags("file")
@store_option
@json_option
def predict(
    model: str,
    data: str,
    output: Path | None,
    explain: bool,
    unseen: str,
    store: str,
    as_json: bool,
    **given: Any,
) -> None:
    """Add a prediction to every row of a table.

    MODEL is a name (its live version), name@3, or a path ending in .json.
    """
    options = options_from(given)
    _check_output(output, data, as_json)
    found = resolve(Store(store), model)

    from dtcore.bulk.answering import Run
    from dtcore.bulk.columns import added_columns, renaming
    from dtcore.bulk.output import Part, write_csv, writer_for
    from dtcore.table import read_batches

    run, renamed = Run(found.tree, unseen), {}

    def parts() -> Iterator[Part]:
        for batch in read_batches(data, found.tree.features, options, note):
            added, twins = added_columns(run.answer(batch.rows), explain=explain)
            cells, _, lines = batch.part
            renamed.update(renaming(cells.columns, added.columns))
            yield Part(cells.rename(renamed) if renamed else cells, added, lines, twins)

    if output is None:
        with writing_stdout():
            write_csv(parts(), _Terminal() if sys.stdout.isatty() else sys.stdout.buffer)
    else:
        write = writer_for(output)
        with replacing(output) as stream:
            write(parts(), stream)

    for old, new in renamed.items():
        note(f"The input's column {quote(old)} comes out as {quote(new)}.")
    note_surprises(run)
    note(f"Wrote {counted(run.n_rows, 'row')}" + (f" to {output}." if output else "."))
    if output and as_json:
        place = {"model": found.name, "version": found.version, "output": str(output.absolute())}
        say_json(place | {"rows": run.n_rows} | run.counts())


def note_surprises(run: "Run", whose: str = "") -> None:
    """Say what the rows held that training never saw, and what became of them."""
    for sentence in run.surprises.sentences(rejected=run.rejects):
        note(f"{whose}Warning: {sentence}")


def _check_output(output: Path | None, data: str, as_json: bool) -> None:
    if as_json and output is None:
        raise OptionError("--json prints the counts, so the rows need a file. Add --output FILE.")
    with suppress(OSError):  # one of them does not exist
        if output and output.samefile(data):
            raise OptionError(f"--output would replace the input, {data}. Name another file.")


class _Terminal(BytesIO):
    """Stands in for stdout where a cell's control codes would be obeyed."""

    def write(self, lines: Any) -> int:
        say(lines.decode().removesuffix("\n"))
        return len(lines)
