"""Numeric columns reduced to a few hundred bins, so that every tree of the method is quick."""

import math
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray

from dtcore.model.features import Kind
from dtcore.model.nodes import Floats, Nodes
from dtcore.table.table import Table

_SPACED_CUTS, _CHOSEN_CUTS = 216, 40
MANY_CLASSES = 64
"""With more, a column gets further bins, as each class may have its own range of it."""
_DATE_UNITS = (86_400.0, 3_600.0, 60.0, 1.0)


@dataclass(frozen=True)
class Bins:
    """One column's bins, each a run of its distinct real values. A category is its own bin."""

    low: Floats
    high: Floats

    def codes(self, values: Floats) -> NDArray[np.uint16]:
        """The nearest bin of each value. A missing value gets the number of bins."""
        edges = np.append(self.high[:-1] / 2 + self.low[1:] / 2, np.inf)
        edges[:-1] = np.where(edges[:-1] < self.low[1:], edges[:-1], self.high[:-1])
        return np.searchsorted(edges[: len(self.low)], values).astype(np.uint16)

    def values(self, codes: NDArray[np.uint16]) -> Floats:
        """The real value that stands for each bin."""
        return np.append(self.high, np.nan)[codes]

    def threshold(self, below: int, kind: Kind) -> float:
        """The plainest value between a bin and the next."""
        low, high = float(self.high[below]), float(self.low[below + 1])
        middle = low / 2 + high / 2
        if kind in (Kind.DATE, Kind.TIME):  # a whole day or hour reads best
            rounded = (middle // unit * unit for unit in _DATE_UNITS)
            return next((moment for moment in rounded if low <= moment < high), low)
        if low < 0 < high:
            return 0.0
        first = -math.floor(math.log10(max(-low, high)))
        shortest = (round(middle, digits) for digits, _ in zip(count(first), range(18)))
        return next((value for value in shortest if low < value < high), low)


def make_bins(table: Table, exact: Nodes) -> list[Bins]:
    """Bins that hold like numbers of rows or of values, and end wherever `exact` cuts best."""
    n_classes, bins = len(table.target.categories), []
    n_chosen = min(2 * n_classes, 2_000) if n_classes > MANY_CLASSES else _CHOSEN_CUTS
    for at, (feature, column) in enumerate(zip(table.features, table.values, strict=True)):
        if feature.nominal:
            levels = np.arange(len(feature.categories), dtype=np.float64)
            bins.append(Bins(levels, levels))
            continue
        known = np.sort(column[~np.isnan(column)])
        distinct = known[np.diff(known, append=np.inf) > 0]
        last = np.arange(len(distinct))
        if len(distinct) > _SPACED_CUTS + n_chosen:
            splits = np.flatnonzero(exact.feature == at)
            chosen = splits[np.argsort(-exact.merit[splits], kind="stable")[:n_chosen]]
            shares = np.linspace(0, 1, _SPACED_CUTS // 2)
            spaced = [each[(shares * (len(each) - 1)).astype(int)] for each in (known, distinct)]
            cuts = np.concatenate([*spaced, exact.threshold[chosen]])
            last = np.unique(np.searchsorted(distinct, cuts, "right") - 1)
        bins.append(Bins(distinct[np.append(0, last + 1)[:-1]], distinct[last]))
    return bins
