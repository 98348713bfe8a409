"""The number that a text spells, under either decimal mark."""

import re

import numpy as np
import polars as pl

from dtcore.table.columns import Mark
from dtcore.table.texts import codes_among

MARKS: tuple[Mark, Mark] = (".", ",")
_GAP = "[ '’\u00a0\u202f]"
_GROUPED = {
    ".": rf"[1-9]\d{{0,2}}((,|{_GAP})\d{{3}})+|[1-9]\d?(,\d\d)+,\d{{3}}",  # the second is Indian
    ",": rf"[1-9]\d{{0,2}}((\.|{_GAP})\d{{3}})+",
}
ACCOUNTANTS_ZERO = r"[$£€¥₹]\s*-|-\s*[$£€¥₹]"
"""How a spreadsheet's accounting format writes 0."""
_MAY_GROUP = re.compile(r",|\.\d{3}(?!\d)")


def shown_mark(cells: pl.Series) -> Mark | None:
    """The decimal mark under which alone some cells are numbers, unless that is true of both."""
    cells = cells.filter(cells.str.contains("[.,]"))
    if cells.is_empty():
        return None
    point = ~np.isnan(read_numbers(cells, "."))
    if point.all() and not all(map(_MAY_GROUP.search, cells)):
        return "."  # as in most files, and without the slow reading by the other mark
    comma = ~np.isnan(read_numbers(cells, ","))
    only_point, only_comma = (point & ~comma).any(), (comma & ~point).any()
    return None if only_point == only_comma else "." if only_point else ","


def read_numbers(cells: pl.Series, mark: Mark) -> np.ndarray:
    """The number that each cell spells under a decimal mark, or NaN."""
    values = read_plain(cells, mark).copy()
    if (failed := np.isnan(values)).any():
        others = cells.filter(failed)
        distinct = others.unique().drop_nulls()  # this reading is slow, and categories repeat
        found = np.append(_read_formatted(distinct, mark), np.nan)
        values[failed] = found[codes_among(others, distinct)]
    return values


def read_plain(cells: pl.Series, mark: Mark) -> np.ndarray:
    if mark == ",":
        cells = cells.str.replace_many([".", ","], [",", "."])
    return cells.cast(pl.Float64, strict=False).to_numpy()


def without_formatting(cells: pl.Series) -> pl.Series:
    """Numbers without their quotes and currency signs, and with a plain minus."""
    bare = (
        pl.col("cell")
        .str.strip_chars("'\"")
        .str.replace_many(list("−０１２３４５６７８９．"), list("-0123456789."))
        .str.replace(rf"^(?:{ACCOUNTANTS_ZERO})$", "0")
        .str.replace(r"^(\p{Sc})\s*\((.+)\)$", "(${1}${2})")
        .str.replace(r"^\((\p{Sc}.+|.+\p{Sc}|.+[.,].+)\)$", "-${1}")  # an accountant's minus
        .str.replace(r"^([^-]*\d[.,]\d[^-]*)-$", "-${1}")  # as SAP writes it
        .str.replace(r"^([+-]?)\p{Sc}\s*", "${1}")
        .str.replace(r"\s*\p{Sc}$", "")
    )
    return cells.to_frame("cell").select(bare).to_series()


def _read_formatted(cells: pl.Series, mark: Mark) -> np.ndarray:
    """Numbers with quotes, currency signs, thousands separators or a percent sign; else NaN."""
    # An exponent rounds once, where dividing by 100 would round twice.
    bare = without_formatting(cells).str.replace(r"\s*%$", "e-2")
    cell = pl.col("cell")
    spelled = rf"^[+-]?((\d*|{_GROUPED[mark]})([{mark}]\d*)?([eE][+-]?\d+)?|(?i:inf|infinity))$"
    plain = cell.str.replace_all(f"{_GAP}|[{',' if mark == '.' else '.'}]", "").str.replace(
        ",", "."
    )
    number = pl.when(cell.str.contains(spelled)).then(plain.cast(pl.Float64, strict=False))
    return bare.to_frame().select(number).to_series().to_numpy()
