"""Text cells, and the numbers that they spell."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from dtcore.errors import DataError, quote
from dtcore.model.features import Label
from dtcore.table.columns import NO_LABEL, Column, Labels, Mark, Numbers, Positions
from dtcore.table.tokens import MISSING

_GAP = "[ '’\u00a0\u202f]"
_GROUPED = {
    ".": rf"[1-9]\d{{0,2}}((,|{_GAP})\d{{3}})+|[1-9]\d?(,\d\d)+,\d{{3}}",  # the second is Indian
    ",": rf"[1-9]\d{{0,2}}((\.|{_GAP})\d{{3}})+",
}


class Style(NamedTuple):
    """How a whole file writes its numbers.

    Attributes:
        mark: The decimal mark, if some cells show it and none contradict them.
        commas_group: With nothing else to go by, 1,234 is above a thousand.
    """

    mark: Mark | None = None
    commas_group: bool = True


@dataclass(frozen=True, eq=False)
class TextColumn(Column):
    """The cells of a file, without their outer spaces. An empty cell is null."""

    cells: pl.Series
    style: Style

    def numbers(self, mark: Mark | None = None) -> Numbers:
        if mark is None or self.style.mark is not None:
            return self._numbers
        return _parse(self.name, self.cells, self.style._replace(mark=mark))

    def labels(self) -> Labels:
        return self._labels

    def cell(self, row: int) -> Label | None:
        cell: str | None = self.cells[row]
        return cell

    def has_leading_zeros(self) -> bool:
        """Whether some cell is a code such as 02134."""
        return bool(self.cells.str.contains(r"^0\d+$").any())

    def _select(self, rows: Positions) -> Self:
        return replace(self, cells=self.cells.gather(rows))

    @cached_property
    def _numbers(self) -> Numbers:
        return _parse(self.name, self.cells, self.style)

    @cached_property
    def _labels(self) -> Labels:
        return code_texts(self.cells)


def trimmed(texts: pl.Expr) -> pl.Expr:
    """Texts as cells: without outer spaces, and null if nothing else is left."""
    return texts.str.strip_chars().replace("", None)


def code_texts(texts: pl.Series) -> Labels:
    """A series of strings as labels."""
    distinct = texts.unique().drop_nulls().sort()
    codes = texts.cast(pl.Enum(distinct)).to_physical().cast(pl.Int64).fill_null(NO_LABEL)
    return Labels(distinct.to_list(), codes.to_numpy().astype(np.intp, copy=False))


def parse_texts(name: str, texts: list[str], mark: Mark | None) -> Numbers:
    """Python strings as numbers, by the same rules as the cells of a file."""
    cells = pl.select(trimmed(pl.lit(pl.Series(texts, dtype=pl.String)))).to_series()
    return _parse(name, cells, Style(mark))


def shown_mark(cells: pl.Series) -> Mark | None:
    """The decimal mark under which alone some cells are numbers, unless that is true of both."""
    point, comma = (~np.isnan(_read(cells, mark)) for mark in (".", ","))
    only_point, only_comma = (point & ~comma).any(), (comma & ~point).any()
    return None if only_point == only_comma else "." if only_point else ","


def _parse(name: str, cells: pl.Series, style: Style) -> Numbers:
    values = cells.cast(pl.Float64, strict=False).to_numpy()
    others = cells.filter(np.isnan(values)).drop_nulls().unique()
    is_token = others.str.to_lowercase().is_in(MISSING)
    tokens = tuple(sorted(others.filter(is_token)))
    mark = style.mark
    if mark == "," or others.str.contains(r"\d").any():
        values, mark = _read_dressed(name, cells, style)
    if is_token.all() and mark != ",":
        return Numbers(values, mark=mark, tokens=tokens)
    known = (cells.is_not_null() & ~cells.is_in(tokens)).to_numpy()
    return Numbers(values, np.flatnonzero(known & np.isnan(values)), mark, tokens)


def _read_dressed(name: str, cells: pl.Series, style: Style) -> tuple[np.ndarray, Mark | None]:
    """Read by the decimal mark that makes more cells numbers, or else by the file's."""
    point, comma = _read(cells, "."), _read(cells, ",")
    lead = int(np.isnan(comma).sum() - np.isnan(point).sum())
    mark: Mark | None = "." if lead > 0 else "," if lead < 0 else style.mark
    if mark is None and not style.commas_group:
        for row in np.flatnonzero(abs(point) > abs(comma))[:1].tolist():
            raise DataError(
                f"In column {quote(name)}, {quote(cells[row])} could be {point[row]:g} or "
                f"{comma[row]:g}. Save the file with decimal points and no thousands separators."
            )
    return (comma if mark == "," else point), mark


def _read(cells: pl.Series, mark: Mark) -> np.ndarray:
    """Numbers with quotes, currency signs, thousands separators or a percent sign; else NaN."""
    bare = (
        pl.col("cell")
        .str.strip_chars("'\"")
        .str.replace("−", "-", literal=True)
        .str.replace(r"^\((\p{Sc}.+|.+\p{Sc}|.+[.,].+)\)$", "-${1}")  # an accountant's minus
        .str.replace(r"^([+-]?)\p{Sc}\s*", "${1}")
        .str.replace(r"\s*\p{Sc}$", "")
        .str.replace(r"\s*%$", "e-2")  # rounds once, where dividing by 100 would round twice
    )
    cell = pl.col("cell")
    spelled = rf"^[+-]?((\d*|{_GROUPED[mark]})([{mark}]\d*)?([eE][+-]?\d+)?|(?i:inf|infinity))$"
    plain = cell.str.replace_all(f"{_GAP}|[{',' if mark == '.' else '.'}]", "").str.replace(
        ",", "."
    )
    number = pl.when(cell.str.contains(spelled)).then(plain.cast(pl.Float64, strict=False))
    return cells.to_frame("cell").select(bare).select(number).to_series().to_numpy()
