"""The columns that give the target away, such as one filled in after the outcome was known."""

import numpy as np

from dtcore.errors import quote
from dtcore.model.nodes import Floats
from dtcore.table.table import Table

_SAMPLE_ROWS = 5_000
_FEWEST_ROWS = 30
_FEWEST_CHANGES = 10
_LEFT_UNEXPLAINED = 0.01


def leak_warnings(table: Table) -> list[str]:
    """A sentence for each feature that alone all but settles the target.

    Sorted by such a feature, neighbouring rows have nearly the same target. That holds however
    the two are related, and never for a column that merely differs in every row.
    """
    if table.n_rows < _FEWEST_ROWS or len(table.features) < 2:
        return []
    rows = np.random.default_rng(0).permutation(table.n_rows)[:_SAMPLE_ROWS]
    classes, y = np.unique(table.y[rows], return_inverse=True)
    if np.count_nonzero(np.diff(y)) < _FEWEST_CHANGES:
        return []

    def steps(order: slice | np.ndarray) -> Floats:
        change = np.diff(y[order]).astype(np.float64)
        return np.minimum(abs(change), 1) if table.target.nominal else change**2

    def gives_away(values: Floats, nominal: bool) -> bool:
        order = np.argsort(values, kind="stable")
        found = steps(order)
        if nominal:
            found = found[np.diff(np.nan_to_num(values[order], nan=-1)) == 0]
        # Even a perfect number must pass from each class to the next.
        owed = len(classes) - 1 if table.target.nominal and not nominal else 0
        enough = len(found) - owed > len(y) / 2
        return enough and bool(found.sum() - owed <= _LEFT_UNEXPLAINED * chance * len(found))

    chance = steps(slice(None)).mean()
    return [
        f"Warning: column {quote(feature.name)} alone all but gives the target away. If it is not "
        "known when a prediction is needed, leave it out with --ignore."
        for feature, values in zip(table.features, table.values, strict=True)
        if gives_away(values[rows], feature.nominal)
    ]
