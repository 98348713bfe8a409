"""Rows that are copies of one another, as a join or oversampling leaves them.

Rows can also be alike by chance, as the passengers of one class, sex and age group are. Those are
separate evidence, so a table has copies only if chance explains hardly any of its repeats.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.table.table import Table

_LEAST_SHARE = 0.1
"""Of the rows, that repeat an earlier one. Fewer hardly flatter a score."""
_FEWEST_VALUES = 20
"""In the numeric column with the most. Coarser tables repeat their rows as a matter of course."""
_MOST_BY_CHANCE = 0.1
_MOST_CONFLICTS = 0.02
_MIX = np.uint64(0x9E3779B97F4A7C15)  # the multiplier of Fibonacci hashing

Keys = NDArray[np.uint64]


def copy_keys(table: Table) -> Keys | None:
    """A key for each row that its copies share; None if the table shows no sign of copying."""
    ordered = [at for at, feature in enumerate(table.features) if not feature.nominal]
    if not ordered or len(table.features) < 2:
        return None
    features = _hashed(table.values, table.n_rows)
    keys = _hashed([features, table.y], table.n_rows)
    if _n_distinct(keys) > (1 - _LEAST_SHARE) * table.n_rows:
        return None
    _, originals, sizes = np.unique(keys, return_index=True, return_counts=True)
    n_repeated = np.count_nonzero(sizes > 1)
    # Rows that meet by chance often differ in their target. Copies never do.
    if len(originals) - _n_distinct(features) > _MOST_CONFLICTS * n_repeated:
        return None

    # By chance, far more pairs would agree in all but the finest column than in that one too.
    columns = [column[originals] for column in table.values]
    finest = columns.pop(max(ordered, key=lambda at: len(np.unique(columns[at]))))
    in_value = np.unique(finest, return_counts=True)[1]
    in_rest = np.unique(_hashed(columns, len(originals)), return_counts=True)[1]
    by_chance = _n_pairs(in_rest) * _n_pairs(in_value) / max(_n_pairs(in_value.sum()), 1)
    is_fine = len(in_value) >= _FEWEST_VALUES
    return keys if is_fine and by_chance <= _MOST_BY_CHANCE * n_repeated else None


def _hashed(columns: Iterable[NDArray[Any]], n_rows: int) -> Keys:
    """A hash of each row of 64-bit columns."""
    keys = np.zeros(n_rows, np.uint64)
    for column in columns:
        keys ^= column.view(np.uint64)
        keys ^= keys >> np.uint64(32)
        keys *= _MIX
    return keys


def _n_distinct(keys: Keys) -> int:
    return 1 + int(np.count_nonzero(np.diff(np.sort(keys))))


def _n_pairs(sizes: NDArray[np.intp]) -> float:
    return float(np.sum(sizes * (sizes - 1.0)) / 2)
