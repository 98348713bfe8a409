"""Columns that hold addresses of people or accounts, whatever their heading."""

import numpy as np

from dtcore.model.features import MISSING, Kind, fold
from dtcore.model.personal import are_addresses, are_long_codes
from dtcore.table.columns import Column
from dtcore.table.screening import named_like_amount

_FEWEST_ADDRESSES = 10
"""Fewer values sort the rows into kinds, as the mailboxes of three teams would."""
_SHORTEST_CODE = 10**8
_FIRST_ROWS = 1000


def holds_addresses(column: Column, kind: Kind) -> bool:
    """Whether the cells are e-mail addresses, UUIDs, or phone, bank or national numbers."""
    if kind is Kind.CATEGORICAL:
        labels = [
            int(label) if isinstance(label, float) and label.is_integer() else label
            for label in column.counts
            if fold(str(label)) not in MISSING
        ]
        return len(labels) >= _FEWEST_ADDRESSES and are_addresses(labels)
    # Nothing but the heading tells amounts that all have nine digits from national numbers.
    if kind is not Kind.NUMERIC or named_like_amount(column.name):
        return False
    values = column.numbers().values
    first = values[:_FIRST_ROWS]
    if 2 * np.count_nonzero(first < _SHORTEST_CODE) > _FIRST_ROWS:  # spares most columns a sort
        return False
    distinct = np.unique(values[np.isfinite(values)])
    return bool((distinct == np.floor(distinct)).all()) and are_long_codes(distinct.tolist())
