"""Where the table lies among the rows of a sheet or a delimited file."""

import re
from collections.abc import Iterable, Iterator, Sequence
from operator import eq

import numpy as np
import polars as pl

from dtcore.errors import DataError, counted, listed, quote
from dtcore.model.features import fold
from dtcore.table.columns import Positions
from dtcore.table.files.parts import Part
from dtcore.table.source import NO_HEADER_HINT, NUMBER_LIKE
from dtcore.table.texts import trimmed

SAMPLE_ROWS = 200
"""The rows that are looked at to find the header."""

_MOST_HEADER_ROWS = 5
_NUMBERED = re.compile(r"c\d+")
_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|合计|总计|合計|итого):?", re.IGNORECASE)


def find_header(rows: Sequence[Sequence[str]], wanted: Sequence[str]) -> int:
    """Which of the first rows, none of them blank, names the columns. Those above are titles.

    It is the one that looks like a header, unless one nearby holds more of the wanted names.
    """
    likely = _likely_header(rows)
    if n_held(rows[likely], wanted) == len(wanted):
        return likely
    others = [
        at
        for at, row in enumerate(rows[: likely + _MOST_HEADER_ROWS])
        if 2 * _n_filled(row) > _n_filled(rows[likely]) and not _comes_again(rows, at)
    ]
    return max([likely, *others], key=lambda at: n_held(rows[at], wanted))


def n_held(row: Iterable[str], wanted: Sequence[str]) -> int:
    """How many of the wanted names are in the row."""
    cells = set(map(fold, row))
    return sum(fold(name) in cells for name in wanted)


def _likely_header(rows: Sequence[Sequence[str]]) -> int:
    """The header by the rows' looks alone.

    It is the first row as full as the data's, if that is all words that do not come again below.
    Otherwise some columns have no name, and it is the first that is more than half as full.
    """
    filled = list(map(_n_filled, rows))
    usual = sorted(filled)[3 * len(rows) // 4]
    if rows[-1][0].strip():  # an index in the first column often has no name
        filled = [n + (not row[0].strip()) for n, row in zip(filled, rows, strict=True)]
    full = next(at for at, n in enumerate(filled) if n >= usual)
    has_numbers = any(NUMBER_LIKE.fullmatch(cell.strip()) for cell in rows[full])
    if not has_numbers and not _comes_again(rows, full):
        return full
    return next(at for at, n in enumerate(filled) if n > usual / 2)


def _n_filled(row: Sequence[str]) -> int:
    return sum(map(bool, map(str.strip, row)))


def _comes_again(rows: Sequence[Sequence[str]], at: int) -> bool:
    """Whether any cell of this row comes again in its column, as a name does not."""
    words = [cell or None for cell in rows[at]]
    return any(any(map(eq, words, row)) for row in rows[at + 1 :])


def numbered_names(width: int) -> list[str]:
    """The columns of a table without a header."""
    return [f"c{number}" for number in range(1, width + 1)]


def data_rows(
    parts: Iterator[Part], names: Sequence[str], wanted: Sequence[str], unit: str, notes: list[str]
) -> Iterator[Part]:
    """The parts up to the last row that holds anything. A second header or a total is refused.

    An empty row among the others stays, or the predictions below it would slip out of line.
    """
    may_be_data = bool(wanted) and not n_held(names, wanted)
    if may_be_data and all(map(_NUMBERED.fullmatch, wanted)):
        raise DataError(
            f"There is no column {quote(wanted[0])} among {listed(names)}.{NO_HEADER_HINT}"
        )
    if len(names) == 1:  # there an empty row is a missing value, also at the end
        yield from parts
        return
    held, gap = None, list[Positions]()  # the empty rows since `held`, which may be the end
    header = [name.strip() for name in names]
    for part in parts:
        suspects = _rows_starting(part.cells, header[0])
        if len(again := _rows_like(part.cells, suspects, header)):
            place = f"{unit} {part.places[again[0]]}"
            raise DataError(
                f"The first row lacks {listed(wanted)}, and comes again on {place}.{NO_HEADER_HINT}"
                if may_be_data
                else f"The header comes again on {place}. Remove that {unit}."
            )
        empty = _rows_like(part.cells, suspects, [""] * len(names)).to_numpy()
        n_rows = len(part.places)
        end = np.delete(np.arange(n_rows), empty).max(initial=-1) + 1
        if end and held is not None:
            yield held
            yield from (Part(part.cells.clear(len(places)), places) for places in gap)
            gap = []
        if end or held is None:
            held = Part(part.cells.head(end), part.places[:end]) if end < n_rows else part
        if end < n_rows:
            gap.append(part.places[end:])
    if held is not None:
        _refuse_totals(held, unit)
        if n_empty := sum(map(len, gap)):
            notes.append(f"Skipped {counted(n_empty, 'empty row')} at the end.")
        yield held


def _rows_starting(cells: pl.DataFrame, name: str) -> pl.Series:
    """The rows whose first cell is empty or this name, which are usually none."""
    first = cells.to_series(0).cast(pl.String).str.strip_chars()
    return ((first == name) | (first == "") | first.is_null()).arg_true()


def _rows_like(cells: pl.DataFrame, rows: pl.Series, texts: Sequence[str]) -> pl.Series:
    """Those of the rows that hold just these texts."""
    for at, text in enumerate(texts):
        if rows.is_empty():
            break
        rows = rows.filter(trimmed(cells.to_series(at).gather(rows)).eq_missing(text or None))
    return rows


def _refuse_totals(part: Part, unit: str) -> None:
    if part.cells.is_empty():
        return
    last = ["" if cell is None else str(cell).strip() for cell in part.cells.row(-1)]
    words = [at for at, cell in enumerate(last) if cell and not NUMBER_LIKE.fullmatch(cell)]
    if len(words) == 1 and _TOTAL.fullmatch(word := last[words[0]]):
        is_category = (trimmed(part.cells.to_series(words[0])) == word).sum() > 1
        if not is_category:
            raise DataError(
                f"The last row, on {unit} {part.places[-1]}, is marked {quote(word)}, so it sums "
                f"up the others. Remove that {unit}."
            )
