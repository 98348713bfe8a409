"""A column of a file's text cells, and the one way in which all its numbers are read."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from dtcore.errors import DataError, quote
from dtcore.model.features import MISSING, Feature, Label
from dtcore.table.columns import NO_LABEL, Column, Dates, Labels, Mark, Numbers, Order, Positions
from dtcore.table.dates import any_date, count_dates, read_dates
from dtcore.table.numerals import (
    ACCOUNTANTS_ZERO,
    MARKS,
    read_numbers,
    read_plain,
    shown_mark,
    without_formatting,
)
from dtcore.table.texts import codes_among, trimmed

_GLANCE = 100
# A digit, and no letter but an exponent's.
_MAY_BE_NUMBER = re.compile(rf"[\WeE]*\d[\W\deE]*|{ACCOUNTANTS_ZERO}")


class Style(NamedTuple):
    """How a whole file writes its numbers and dates.

    Attributes:
        mark: The decimal mark, if some cells show it and none contradict them.
        commas_group: With nothing else to go by, 1,234 is above a thousand.
        date_format: What the user said of its dates.
    """

    mark: Mark | None = None
    commas_group: bool = True
    date_format: str | None = None


@dataclass(frozen=True, eq=False)
class TextColumn(Column):
    """The cells of a file.

    Attributes:
        written: As in the file. Trimming every one is slow, so the usual readings avoid it.
        head: If these are only some of the file's rows, the column's first cells. Those then
            settle the spelling, so that no row is read differently for the company it keeps.
        nominal: The file declares the cells to be categories.
    """

    written: pl.Series
    style: Style
    head: pl.Series | None = field(default=None, kw_only=True)
    nominal: bool = field(default=False, kw_only=True)

    @cached_property
    def cells(self) -> pl.Series:
        return trimmed(self.written)

    def numbers(self, mark: Mark | None = None) -> Numbers:
        if self.head is None:
            return self._numbers
        mark = self.style.mark or shown_mark(trimmed(self.head)) or mark
        return _parse(self, self.style._replace(mark=mark), settled=True)

    def dates(self, order: Order | None = None) -> Dates:
        head = None if self.head is None else trimmed(self.head)
        return read_dates(self, order, self.style.date_format, head)

    def without_tokens(self, feature: Feature) -> Self:
        # Folding is slow, and lower case does the same for ASCII.
        texts = self.cells.unique().drop_nulls()
        lower = [value.lower() for value in feature.missing_values if isinstance(value, str)]
        likely = texts.str.to_lowercase().is_in(lower) | texts.str.contains("[^ -~]")
        tokens = list(filter(feature.means_missing, texts.filter(likely)))
        if not tokens:
            return self
        return replace(self, written=self.cells.set(self.cells.is_in(tokens), None))

    def labels(self) -> Labels:
        return self._labels

    def cell(self, row: int) -> Label | None:
        cell: str | None = self.cells[row]
        return cell

    def has_leading_zeros(self) -> bool:
        """Whether some cell is a code such as 02134."""
        values = self.numbers().values
        whole = self.written.filter(pl.Series(values == np.floor(values)))
        return len(whole) > 0 and bool(whole.str.contains(r"^\s*0\d+\s*$").any())

    def first_percentage(self) -> int | None:
        """The row of a cell such as 12%, if one is among the first; of 0% only if all are."""
        cells = enumerate(self.written.head(_GLANCE).to_list())
        rows = (row for row, text in cells if text and text.rstrip().endswith("%"))
        return max(rows, key=lambda row: abs(self.numbers().values[row]) > 0, default=None)

    def glance(self) -> list[str]:
        """The first known cells, which can show at little cost what the column is not."""
        first = map(str.strip, self.written.drop_nulls().head(_GLANCE).to_list())
        return [text for text in first if text.lower() not in MISSING]

    def count_dates(self) -> tuple[int, int]:
        """How many known cells are dates, and how many are not. The first may show that none is."""
        known = self.glance()
        if known and self.style.date_format is None and not any_date(known):
            return 0, len(known)
        cells = self.cells.filter(~self.cells.str.to_lowercase().is_in(MISSING))
        n_dates = count_dates(cells, self.style.date_format)
        return n_dates, len(cells) - n_dates

    def _select(self, rows: Positions) -> Self:
        return replace(self, written=self.written.gather(rows))

    @cached_property
    def _numbers(self) -> Numbers:
        return _parse(self, self.style, settled=False)

    @cached_property
    def _labels(self) -> Labels:
        written = self.written.unique().drop_nulls()
        texts = [text.strip() for text in written.to_list()]
        distinct = sorted(set(texts) - {""})
        code_of = {text: code for code, text in enumerate(distinct)}
        codes = np.array([code_of.get(text, NO_LABEL) for text in [*texts, ""]], np.intp)
        return Labels([*distinct], codes[codes_among(self.written, written)])


def text_column(name: str, texts: list[str], mark: Mark | None = None) -> TextColumn:
    """Python strings, to be read by the same rules as the cells of a file."""
    return TextColumn(name, None, pl.Series(texts, dtype=pl.String), Style(mark))


def _parse(column: TextColumn, style: Style, *, settled: bool) -> Numbers:
    """The numbers. Unless the style's mark is `settled`, the cells may show another."""
    mark = style.mark
    if mark is None and not style.commas_group:
        mark = _mark_of_points(column, settled)
    cells = column.written
    values = read_plain(cells, mark or ".")
    if np.count_nonzero(np.isnan(values)) == cells.null_count():
        return Numbers(values, mark=mark)
    others = _unread(cells, values)
    if any(text != text.strip() or not text for text in others):
        cells = column.cells
        values = read_plain(cells, mark or ".")
        others = _unread(cells, values)
    tokens = tuple(sorted(text for text in others if text.lower() in MISSING))
    if any(map(_MAY_BE_NUMBER.fullmatch, others)):
        values, mark = _read_dressed(column, style, settled)
    strays = np.isnan(values)
    if tokens:
        strays &= ~cells.is_in(tokens).fill_null(True).to_numpy()
    elif cells.has_nulls():
        strays &= cells.is_not_null().to_numpy()
    return Numbers(values, np.flatnonzero(strays), mark, tokens)


def _unread(cells: pl.Series, values: np.ndarray) -> list[str]:
    """The distinct cells that gave no number."""
    return cells.filter(pl.Series(np.isnan(values))).unique().drop_nulls().to_list()


def _mark_of_points(column: TextColumn, settled: bool) -> Mark | None:
    """What cells like 12.500 show, where a point may as well group thousands.

    They are fractions if training finds no smaller whole number beside them, and else refused.
    """
    if not column.written.str.contains(r"\d[.．]\d{3}").any():
        return None
    bare = without_formatting(column.cells)
    dotted = bare.str.contains(r"^[+-]?[1-9]\d{0,2}\.\d{3}\s*%?$")
    if not dotted.any() or (not settled and shown_mark(column.cells)):
        return None
    if settled or bare.str.contains(r"^[+-]?[1-9]\d{0,2}\s*%?$").any():
        row = dotted.arg_true()[0]
        raise _two_readings(column, row, *(read_numbers(column.cells, mark)[row] for mark in MARKS))
    return None if bare.str.contains(",").any() else "."


def _two_readings(column: TextColumn, row: int, *numbers: float) -> DataError:
    return DataError(
        f"In column {quote(column.name)}, {column.holds(row)}, which could be {numbers[0]:g} or "
        f"{numbers[1]:g}. Save the file with commas between cells, decimal points and no "
        "thousands separators."
    )


def _read_dressed(
    column: TextColumn, style: Style, settled: bool
) -> tuple[np.ndarray, Mark | None]:
    """Read by the decimal mark that makes more cells numbers, or else by the file's."""
    mark = style.mark
    if settled and mark is not None:
        return read_numbers(column.cells, mark), mark
    point, comma = read_numbers(column.cells, "."), read_numbers(column.cells, ",")
    if not settled and (lead := int(np.isnan(comma).sum() - np.isnan(point).sum())):
        mark = "." if lead > 0 else ","
    if mark is not None:
        return (comma if mark == "," else point), mark
    if not style.commas_group:
        for row in np.flatnonzero(abs(point) > abs(comma))[:1].tolist():
            raise _two_readings(column, row, point[row], comma[row])
    return (np.where(np.isnan(point), comma, point) if settled else point), None
