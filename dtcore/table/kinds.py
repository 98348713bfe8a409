"""What kind of feature a column is, where the user has not said."""

from typing import TYPE_CHECKING, cast

import numpy as np

from dtcore.errors import quote
from dtcore.model.features import MISSING, Kind, fold
from dtcore.table.columns import CodedColumn, Column

if TYPE_CHECKING:
    from dtcore.table.cells import TextColumn

NUMERIC_PERCENT = 95
"""With this many numbers or dates among the known cells, the others are mistakes."""


def choose_kind(column: Column, notes: list[str]) -> Kind:
    """The kind that the source states, or else the one that the cells show. May add a note."""
    if column.kind is None:
        return _guess(cast("TextColumn", column), notes)
    if column.kind is Kind.CATEGORICAL and isinstance(column, CodedColumn):
        if len({isinstance(label, str) for label in column.labels().distinct}) < 2:
            return column.kind
        counts = column.counts
        n_texts = sum(n for label, n in counts.items() if isinstance(label, str))
        if n_texts and _nearly_all(sum(counts.values()) - n_texts, n_texts):
            return Kind.NUMERIC
    return column.kind


def _guess(column: "TextColumn", notes: list[str]) -> Kind:
    kind = None if column.nominal else _ordered_kind(column, notes)
    if kind is not None:
        return kind
    is_boolean = all(
        (word := fold(str(label))) in ("true", "false") or word in MISSING
        for label in column.labels().distinct
    )
    return Kind.BOOLEAN if is_boolean else Kind.CATEGORICAL


def _ordered_kind(column: "TextColumn", notes: list[str]) -> Kind | None:
    """Numeric or date, if the cells are. Only the user's pattern makes 20240131 a date."""
    numbers = column.numbers()
    n_numbers, n_others = int(np.sum(~np.isnan(numbers.values))), len(numbers.strays)
    may_be_dates = n_others > n_numbers or "%" in (column.style.date_format or "")
    n_dates, n_undated = column.count_dates() if may_be_dates else (0, 0)
    if n_dates and _nearly_all(n_dates, n_undated):
        return Kind.DATE
    if n_numbers and column.has_leading_zeros():
        return None
    if _nearly_all(n_numbers, n_others):
        if (row := column.first_percentage()) is not None and not np.isnan(numbers.values[row]):
            notes.append(
                f"Column {quote(column.name)} holds percentages, so callers must send "
                f"{quote(column.cell(row))} as {numbers.values[row]:g}."
            )
        return Kind.NUMERIC
    if n_numbers > n_others or n_dates > n_undated:
        most, found = ("numbers", numbers) if n_numbers > n_others else ("dates", column.dates())
        notes.append(
            f"Column {quote(column.name)} is read as text though most of it is {most}: "
            f"{column.holds(int(found.strays[0]))}. If that means no value, give it to --missing."
        )
    return None


def _nearly_all(n_fitting: int, n_others: int) -> bool:
    return 100 * n_fitting >= NUMERIC_PERCENT * (n_fitting + n_others)
