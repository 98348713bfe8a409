"""What kind of feature a column is, where the user has not said."""

from typing import TYPE_CHECKING, cast

import numpy as np

from dtcore.errors import quote
from dtcore.model.features import Kind, fold
from dtcore.table.columns import CodedColumn, Column
from dtcore.table.tokens import MISSING

if TYPE_CHECKING:
    from dtcore.table.cells import TextColumn

NUMERIC_PERCENT = 95
"""With this many numbers among the known cells, the others are mistakes and not categories."""


def choose_kind(column: Column, notes: list[str]) -> Kind:
    """The kind that the source states, or else the one that the cells show. May add a note."""
    if column.kind is None:
        return _guess(cast("TextColumn", column), notes)
    if column.kind is Kind.CATEGORICAL and isinstance(column, CodedColumn):
        counts = column.labels().counts()
        n_texts = sum(n for label, n in counts.items() if isinstance(label, str))
        if n_texts and _mostly_numbers(sum(counts.values()) - n_texts, n_texts):
            return Kind.NUMERIC
    return column.kind


def _guess(column: "TextColumn", notes: list[str]) -> Kind:
    numbers = column.numbers()
    n_numbers, n_others = int(np.sum(~np.isnan(numbers.values))), len(numbers.strays)
    if n_numbers and column.has_leading_zeros():
        return Kind.CATEGORICAL
    if _mostly_numbers(n_numbers, n_others):
        return Kind.NUMERIC
    if n_numbers > n_others:
        notes.append(
            f"Column {quote(column.name)} is read as text though most of it is numbers: "
            f"{column.holds(int(numbers.strays[0]))}."
        )
    is_boolean = all(
        (word := fold(str(label))) in ("true", "false") or word in MISSING
        for label in column.labels().distinct
    )
    return Kind.BOOLEAN if is_boolean else Kind.CATEGORICAL


def _mostly_numbers(n_numbers: int, n_others: int) -> bool:
    return 100 * n_numbers >= NUMERIC_PERCENT * (n_numbers + n_others)
