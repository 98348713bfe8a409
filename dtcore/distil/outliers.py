"""Capping the few targets that lie so far out that they would decide the whole tree."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dtcore.table.table import Table

_ROWS_PER_OUTLIER, _MOST_OUTLIERS = 20, 4
_CAP, _WILD = 2.5, 12.0
"""Distances from the median, as multiples of that of the farthest target that is no outlier."""
_WILD_WEIGHT = 1e-6
_MOST_SPREAD = 0.1
"""In standard deviations of the target."""


class Capped(NamedTuple):
    """The table to learn from.

    Attributes:
        n_rows: How many were capped.
        spread: What is to be added to their mean, for the amounts that were cut off.
    """

    table: Table
    n_rows: int = 0
    spread: float = 0.0


def cap(table: Table) -> Capped:
    """Pull in the targets that are too few for a leaf of their own, and far beyond the others.

    What a large but credible amount loses is spread over all leaves, as insurers do with large
    losses. A wild one is all but left out: it is more likely a slip, or a code for no value.
    """
    if table.target.nominal:
        return Capped(table)
    exposure = 1.0 if table.exposure is None else table.exposure
    amounts = table.y * exposure
    median = np.median(amounts)
    distance = np.abs(amounts - median)
    at = -1 - min(table.n_rows // _ROWS_PER_OUTLIER, _MOST_OUTLIERS)
    reach = np.partition(distance, at)[at]
    beyond = distance > _CAP * reach
    if not (reach and beyond.any()):
        return Capped(table)
    pulled_in = amounts.clip(median - _CAP * reach, median + _CAP * reach) / exposure
    y = np.where(beyond, pulled_in, table.y)
    is_wild = distance > _WILD * reach
    weight = table.weight * np.where(is_wild, _WILD_WEIGHT, 1)
    shares = weight / weight.sum()
    excess = shares @ ((table.y - y) * ~is_wild)
    most = _MOST_SPREAD * np.sqrt(shares @ (y - shares @ y) ** 2)
    spread = float(np.clip(excess, -most, most))
    return Capped(replace(table, y=y, weight=weight), int(beyond.sum()), spread)
