"""Sorting or coding each column, once for all the trees that are grown on a table."""

from collections.abc import Sequence
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.grow.ranking import ranking
from dtcore.jit import kernel
from dtcore.model.nodes import Flags, Floats, Indices
from dtcore.pages import paged
from dtcore.threads import spread

Entries = NDArray[np.uint32]
"""A sorted column: `item << SHIFT` and two flags for each item; rising, missing values last."""
SHIFT: Final = 2
NEW_VALUE: Final = 1
"""The flag of an entry whose value differs from the one before, so that a cut may precede it."""
NO_VALUE: Final = 2

_CELLS_WORTH_THREADS: Final = 100_000
_ROWS_PER_TILE: Final = 128
FEW_VALUES: Final = 128
"""Up to this many distinct numbers, counting a column is quicker than keeping it sorted."""


class Columns(NamedTuple):
    """A table's features as the builder reads them."""

    values: Floats  # (n_features, n_rows)
    nominal: Flags
    counted: Flags
    has_gaps: Flags
    slot: Indices  # the feature's place in `codes` if it is counted, and in `order` if not
    n_levels: Indices  # of a counted feature; this number is also the code of a missing value
    level_start: Indices  # where the feature's levels begin in any array of all levels
    level_value: Floats
    codes: NDArray[np.uint16]  # (n_rows, n_counted)
    order: Entries  # (n_sorted, n_rows)


def prepare(
    values: Floats, n_categories: Sequence[int | None], jobs: int, few: int = FEW_VALUES
) -> Columns:
    """Get a table ready for growing.

    Args:
        values: (n_features, n_rows); finite, or NaN where missing.
        n_categories: For each feature its number of levels, or None if it is numeric.
        few: Numeric columns with at most this many distinct values are counted.
    """
    values = np.ascontiguousarray(values)  # another layout would compile the kernels again
    n_features, n_rows = values.shape
    has_gaps = np.isnan(values.min(axis=1))
    codes = paged((n_features, n_rows), np.uint16)  # lines that stay unused take no memory
    found: list[Floats | None] = []
    n_counted, table = 0, np.empty(8 * few + 8, np.int32)
    for column, n_levels, gaps in zip(values, n_categories, has_gaps, strict=True):
        if n_levels is None:
            distinct = np.empty(few)
            n_levels = _code_few_values(column, distinct, table, codes[n_counted])
        else:
            distinct = np.arange(n_levels, dtype=np.float64)
            codes[n_counted] = np.fmin(column, n_levels) if gaps else column
        found.append(distinct[:n_levels] if n_levels >= 0 else None)
        n_counted += n_levels >= 0
    nominal = [count is not None for count in n_categories]
    columns = from_codes(codes[:n_counted], found, nominal, has_gaps)
    del codes
    order = paged((n_features - n_counted, n_rows), np.uint32)

    def sort(feature: int) -> None:
        _flag_entries(values[feature], ranking(values[feature]), order[columns.slot[feature]])

    to_sort = np.flatnonzero(~columns.counted).tolist()
    spread(sort, to_sort, jobs if order.size >= _CELLS_WORTH_THREADS else 1)
    return columns._replace(values=values, order=order)


def from_codes(
    codes: NDArray[np.uint16],
    levels: Sequence[Floats | None],
    nominal: Sequence[bool],
    has_gaps: Flags,
) -> Columns:
    """Columns without `values` or `order`. Sorted columns, surrogates and quantiles need those.

    Args:
        codes: (n_counted, n_rows); a missing value has the code after the last level.
        levels: For each feature its values, rising; or None if the caller will sort it.
    """
    counted = np.array([each is not None for each in levels], np.bool_)
    slot = np.where(counted, np.cumsum(counted), np.cumsum(~counted)) - 1
    by_row = paged(codes.shape[::-1], np.uint16)
    _transpose(np.ascontiguousarray(codes), by_row)
    # One spare level for each feature stands for its missing values.
    with_gap_level = [np.append(() if each is None else each, np.nan) for each in levels]
    sizes = np.array([len(each) for each in with_gap_level], np.int32)
    return Columns(
        values=np.empty((0, len(by_row))),
        nominal=np.array(nominal, np.bool_),
        counted=counted,
        has_gaps=has_gaps,
        slot=slot.astype(np.int32),
        n_levels=sizes - np.int32(1),
        level_start=np.cumsum([0, *sizes], dtype=np.int32),
        level_value=np.concatenate([np.empty(0), *with_gap_level]),
        codes=by_row,
        order=np.empty((0, len(by_row)), np.uint32),
    )


@kernel
def _code_few_values(
    column: Floats, distinct: Floats, table: Indices, codes: NDArray[np.uint16]
) -> int:
    """Write a column's distinct values in order, and each row's place among them.

    Returns how many there are, or -1 as soon as they outnumber `distinct`. `table` is space for
    a hash table of several times that size.
    """
    size, n_levels = len(table), 0
    table[:] = -1
    for row in range(len(column)):
        value = column[row] + 0.0  # no negative zero
        if value != value:
            codes[row] = len(distinct)
            continue
        bits = int(np.float64(value).view(np.int64))
        folded = (bits ^ (bits >> 31) ^ (bits >> 44)) & 0x7FFFFFFF
        at = ((folded * 0x9E3779B1) & 0xFFFFFFFF) * size >> 32
        while table[at] >= 0 and distinct[table[at]] != value:
            at = at + 1 if at + 1 < size else 0
        if table[at] < 0:
            if n_levels == len(distinct):
                return -1
            table[at], distinct[n_levels] = n_levels, value
            n_levels += 1
        codes[row] = table[at]

    rank, arrival = table[: len(distinct) + 1], table[len(distinct) + 1 :]
    for level in range(n_levels):  # insertion sort
        value, at = distinct[level], level
        while at > 0 and distinct[at - 1] > value:
            distinct[at], arrival[at] = distinct[at - 1], arrival[at - 1]
            at -= 1
        distinct[at], arrival[at] = value, level
    for level in range(n_levels):
        rank[arrival[level]] = level
    rank[len(distinct)] = n_levels
    for row in range(len(column)):
        codes[row] = rank[codes[row]]
    return n_levels


@kernel
def _transpose(codes: NDArray[np.uint16], by_row: NDArray[np.uint16]) -> None:
    for start in range(0, len(by_row), _ROWS_PER_TILE):
        tile = by_row[start : start + _ROWS_PER_TILE]
        for slot in range(by_row.shape[1]):
            line = codes[slot][start:]
            for row in range(len(tile)):
                tile[row, slot] = line[row]


@kernel
def _flag_entries(column: Floats, rows: NDArray[np.int64], entries: Entries) -> None:
    previous = -np.inf
    for at in range(len(rows)):
        value = column[rows[at]]
        entries[at] = rows[at] << SHIFT | (value > previous) | NO_VALUE * (value != value)
        previous = value
