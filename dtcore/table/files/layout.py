"""Where the table lies among the rows of a sheet or a delimited file."""

import re
from collections.abc import Iterator, Sequence
from operator import eq

import numpy as np
import polars as pl

from dtcore.errors import DataError, counted, quote
from dtcore.table.columns import Positions
from dtcore.table.files.parts import Part
from dtcore.table.source import NUMBER_LIKE
from dtcore.table.texts import trimmed

SAMPLE_ROWS = 200
"""The rows that are looked at to find the header."""

_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|合计|总计|合計|итого):?", re.IGNORECASE)


def find_header(rows: Sequence[Sequence[str]]) -> int:
    """Which of the first rows, none of them blank, names the columns. Those above are titles.

    It is the first row as full as the data's, if that is all words that do not come again below.
    Otherwise some columns have no name, and it is the first that is more than half as full.
    """
    filled = [sum(map(bool, map(str.strip, row))) for row in rows]
    usual = sorted(filled)[3 * len(rows) // 4]
    if rows[-1][0].strip():  # an index in the first column often has no name
        filled = [n + (not row[0].strip()) for n, row in zip(filled, rows, strict=True)]
    full = next(at for at, n in enumerate(filled) if n >= usual)
    has_numbers = any(NUMBER_LIKE.fullmatch(cell.strip()) for cell in rows[full])
    words = [cell or None for cell in rows[full]]
    if not has_numbers and not any(any(map(eq, words, row)) for row in rows[full + 1 :]):
        return full
    return next(at for at, n in enumerate(filled) if n > usual / 2)


def numbered_names(width: int) -> list[str]:
    """The columns of a table without a header."""
    return [f"c{number}" for number in range(1, width + 1)]


def data_rows(
    parts: Iterator[Part], names: Sequence[str], unit: str, notes: list[str]
) -> Iterator[Part]:
    """The parts up to the last row that holds anything. A second header or a total is refused.

    An empty row among the others stays, or the predictions below it would slip out of line.
    """
    if len(names) == 1:  # there an empty row is a missing value, also at the end
        yield from parts
        return
    held, gap = None, list[Positions]()  # the empty rows since `held`, which may be the end
    header = [name.strip() for name in names]
    for part in parts:
        suspects = _rows_starting(part.cells, header[0])
        if len(again := _rows_like(part.cells, suspects, header)):
            raise DataError(
                f"The header comes again on {unit} {part.places[again[0]]}. Remove that {unit}."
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
