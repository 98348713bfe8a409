"""CSV and TSV files as columns of text.

Polars splits the file. It is fast, but pads short rows and cannot say on which line it failed,
so a file that it does not account for exactly is split again by the standard library's parser,
which also finds the line for every message.
"""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import polars as pl

from dtcore.errors import DataError, quote
from dtcore.table.cells import Style, TextColumn, shown_mark, trimmed
from dtcore.table.source import Source

_SEPARATORS = ",;\t|"
_SAMPLE_ROWS = 200
_SAMPLE_CELLS = 20_000
_SAMPLE_CHARACTERS = 1 << 20
_LONGEST_CELL = 2**31 - 1
_OTHER_FORMATS = {".arff", ".json", ".jsonl", ".ndjson", ".parquet", ".xls", ".xlsx"}


def open_csv(path: Path) -> Source:
    """Read a UTF-8 file whose first row names the columns. Blank lines are no rows."""
    csv.field_size_limit(_LONGEST_CELL)
    text = _read_text(path)
    separator = _find_separator(text)
    frame = _split_quickly(text, separator)
    if frame is None:
        frame = _split_carefully(text, separator)
    frame = frame.select(trimmed(pl.all()))
    names = [name or "" for name in frame.row(0)]
    columns = frame.slice(1).get_columns()

    def place(row: int) -> str:
        line, _ = next(islice(_records(text, separator), row + 1, None))
        return f"line {line}"

    if len(names) > 1 and (row := _repeated_header(frame)) is not None:
        raise DataError(f"The header comes again on {place(row)}. Remove that line.")
    n_sampled = min(_SAMPLE_ROWS, 1 + _SAMPLE_CELLS // len(columns))
    sample = pl.concat([column.head(n_sampled) for column in columns], rechunk=True)
    style = Style(shown_mark(sample), commas_group=separator == ",")
    return Source(
        names,
        len(frame) - 1,
        lambda at: TextColumn(names[at], None, columns[at], style, place=place),
        typed=False,
    )


def _read_text(path: Path) -> str:
    """The file's text, with every line ending in a line feed."""
    name = repr(str(path))
    advice = "Save it as CSV in UTF-8, uncompressed."
    if path.suffix.lower() in _OTHER_FORMATS:
        raise DataError(f"This release reads only CSV and TSV files, not {name}. {advice}")
    try:
        text = path.expanduser().read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise DataError(f"{name} is not text in UTF-8. {advice}") from None
    except (OSError, ValueError, RuntimeError) as error:
        raise DataError(f"Cannot read {name}: {getattr(error, 'strerror', error)}.") from None
    if "\0" in text:
        raise DataError(f"{name} is not text in UTF-8. {advice}")
    if not text or text.isspace():
        raise DataError(f"{name} is empty. It needs a header row, and then the data.")
    return text


def _find_separator(text: str) -> str:
    """The separator that splits the most of the first rows as it splits the header."""

    def fit(separator: str) -> tuple[bool, int, int]:
        widths = []
        with suppress(DataError):
            for _, cells in islice(_records(text[:_SAMPLE_CHARACTERS], separator), _SAMPLE_ROWS):
                widths.append(len(cells))
        if widths and widths[0] > 1:
            return True, widths.count(widths[0]), widths[0]
        # Rows that split below a header that does not: a title, which must not pass for one column.
        return False, sum(width > 1 for width in widths), 0

    return max(_SEPARATORS, key=fit)


def _split_quickly(text: str, separator: str) -> pl.DataFrame | None:
    """All rows, the header first; None unless each is plainly written and as wide as the header."""
    quoted = '"' in text
    if quoted and re.search(f'(?:^|[{separator}\n]) +"', text):
        return None
    try:
        frame = pl.read_csv(
            text.rstrip("\n").encode(), has_header=False, separator=separator, infer_schema=False
        )
    except pl.exceptions.PolarsError:
        return None
    n_separators = len(frame) * (frame.width - 1)
    if quoted:
        inside = frame.select(pl.all().str.count_matches(separator, literal=True).sum())
        n_separators += sum(inside.row(0))
    return frame if frame.width > 1 and n_separators == text.count(separator) else None


def _split_carefully(text: str, separator: str) -> pl.DataFrame:
    rows: list[list[str]] = []
    for line, cells in _records(text, separator):
        if rows and len(cells) != len(rows[0]):
            raise DataError(
                f"The header has {len(rows[0])} cell{'s' * (len(rows[0]) != 1)}, but line {line} "
                f"has {len(cells)}. The header must be the first row, every row needs all its "
                f"cells, and a cell that holds {quote(separator)} needs double quotes around it."
            )
        rows.append(cells)
    return pl.DataFrame(list(zip(*rows, strict=True)), orient="col")


def _records(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's cells, with the line on which it starts."""
    lines = io.StringIO(text)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line, one_column = 1, None
    try:
        for cells in reader:
            is_blank = len(cells) < 2 and not "".join(cells).strip()
            if one_column is None and not is_blank:
                one_column = len(cells) == 1
            if one_column or not is_blank:  # with one column, a blank line is an empty cell
                yield line, cells or [""]
            line = reader.line_num + 1
    except csv.Error:
        raise DataError(
            f"The quotes in the row that starts on line {line} do not pair up. A quoted cell ends "
            'at its closing quote, and a quote inside it is written twice ("").'
        ) from None


def _repeated_header(frame: pl.DataFrame) -> int | None:
    """The first data row that repeats the header, as when files were joined end to end."""
    same = pl.all_horizontal(pl.all().eq_missing(pl.all().first()))
    rows = frame.select(same).to_series().slice(1).arg_true()
    return int(rows[0]) if len(rows) else None
