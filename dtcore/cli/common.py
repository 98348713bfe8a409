"""What every command shares: some options, and printing. Results go to stdout, notes to stderr."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any
from unicodedata import combining, east_asian_width

import click
import orjson

from dtcore.errors import WriteError
from dtcore.export.printable import printable

DEFAULT_STORE = "models"

store_option = click.option(
    "--store",
    metavar="STORE",
    envvar="DTSERVE_STORE",
    default=DEFAULT_STORE,
    help="Where the models are kept. Default: $DTSERVE_STORE, then ./models.",
)
"""Passes `store`, the location as text."""

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
"""Passes `as_json`."""

note_option = click.option("--note", metavar="TEXT", help="The reason, for the model's history.")
"""Passes `note`."""


class Mistake(click.ClickException):
    """Ends the command with a message and exit code 2. Every DtcoreError becomes one."""

    exit_code = 2

    def format_message(self) -> str:
        return _harmless(self.message)


@contextmanager
def writing_stdout() -> Iterator[None]:
    """Make a failure to write, as on a full disk, an error of ours."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:  # Click ends quietly, as `| head` expects
        raise
    except OSError as error:
        raise WriteError(f"Cannot write to stdout: {error.strerror}.") from error


def say(text: str = "") -> None:
    """Print a result. Control codes other than line breaks are escaped."""
    # A terminal or pipe that cannot encode a name gets escapes, not a crash.
    encoding = sys.stdout.encoding or "utf-8"
    with writing_stdout():
        click.echo(_harmless(text).encode(encoding, "backslashreplace").decode(encoding))


def note(text: str) -> None:
    """Print a note or progress. Control codes other than line breaks are escaped."""
    click.echo(_harmless(text), err=True)


def say_json(result: Mapping[str, Any]) -> None:
    """Print one JSON object, in UTF-8 whatever the locale."""
    with writing_stdout():
        click.echo(orjson.dumps(result, option=orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY))


def aligned(rows: Sequence[Sequence[object]], indent: str = "") -> str:
    """Rows of equal length as lines whose cells line up."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    padded = (
        [cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        for row in cells
    )
    return "\n".join(indent + "  ".join(row).rstrip() for row in padded)


def _width(text: str) -> int:
    """The terminal cells that text fills."""
    return sum(1 + (east_asian_width(char) in "WF") for char in text if not combining(char))


def _harmless(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))
