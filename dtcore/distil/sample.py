"""Binned rows with their targets: what the teacher and the student are grown on."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from dtcore.distil.bins import MANY_CLASSES, Bins, make_bins
from dtcore.distil.kernels import Rows
from dtcore.grow.builder import grow
from dtcore.grow.columns import Columns, from_codes, prepare
from dtcore.grow.rules import GINI, MAJORITY, SQUARED_ERROR, Rules
from dtcore.model.loss import Loss
from dtcore.model.nodes import Flags, Floats, Indices
from dtcore.table.table import Table

_MANY_LEVELS = 50
_FEWEST_GROUPS = 6
"""Fewer cannot be held out in turn, so their rows count as independent."""


@dataclass(frozen=True, eq=False)
class Sample:
    bins: list[Bins]
    nominal: list[bool]
    n_classes: int
    loss: Loss  # of numbers
    codes: NDArray[np.uint16]  # (n_features, n_rows)
    y: Floats
    weight: Floats  # about 1 for a real row
    groups: Indices | None = None  # from 0 up; the rows of one are not independent

    @property
    def n_rows(self) -> int:
        return len(self.y)

    @property
    def many_valued(self) -> Flags:
        """The features with so many categories that some grouping of them fits any target."""
        sizes = np.array([len(each.low) for each in self.bins])
        return np.logical_and(self.nominal, sizes > _MANY_LEVELS)

    @cached_property
    def mean(self) -> Floats:
        """The answer of a tree of one leaf: the classes' shares, or one number."""
        if self.n_classes:
            totals = np.bincount(self.y.astype(np.intp), self.weight, self.n_classes)
            return np.asarray(totals / totals.sum())
        return np.array([weighted_mean(self.y, self.weight)])

    @property
    def outputs(self) -> Floats:
        """(n_rows, n_outputs): what a perfect answer to each row would be."""
        y = self.y[:, None]
        return 1.0 * (y == np.arange(self.n_classes)) if self.n_classes else y

    @cached_property
    def values(self) -> Floats:
        values = np.empty(self.codes.shape)
        for line, bins, codes in zip(values, self.bins, self.codes, strict=True):
            line[:] = bins.values(codes)
        return values

    @cached_property
    def columns(self) -> Columns:
        """All of them counted, as learning a side for missing values needs."""
        levels = [each.high for each in self.bins]
        has_gaps = self.codes.max(axis=1) == list(map(len, levels))
        return from_codes(self.codes, levels, self.nominal, has_gaps)

    def take(self, rows: Rows) -> "Sample":
        codes = self.codes.take(rows, axis=1)
        groups = None if self.groups is None else self.groups[rows]
        return replace(self, codes=codes, y=self.y[rows], weight=self.weight[rows], groups=groups)

    def thinned(self, n_rows: int, rng: np.random.Generator) -> "Sample":
        """About so many rows. Rare classes, or rows with a count, are kept first.

        The kinds of row that are thinned more weigh more, so every rate stays as it was.
        """
        if n_rows >= self.n_rows:
            return self
        is_zero = (self.y == 0) & (self.loss.power > 0)
        kind = (self.y if self.n_classes else is_zero).astype(np.intp)
        sizes = np.bincount(kind)
        rising = np.sort(sizes)
        # Small kinds are taken whole, and the others share what is left equally.
        quota = ((n_rows - rising.cumsum() + rising) / np.arange(len(sizes), 0, -1)).max()
        chance = np.minimum(quota / sizes.clip(min=1), 1)[kind]
        rows = np.flatnonzero(rng.random(self.n_rows) < chance)
        thinned = self.take(rows)
        return replace(thinned, weight=thinned.weight * chance.max() / chance[rows])

    def draw(self, rng: np.random.Generator) -> Floats:
        """A random number from 0 to 1 for each row, and the same for all rows of a group."""
        if self.groups is None:
            return rng.random(self.n_rows)
        return rng.random(int(self.groups.max()) + 1)[self.groups]


def weighted_mean(y: Floats, weight: Floats) -> float:
    """Taken about one of the numbers, so that equal ones have an exact mean."""
    return float(y[0] + weight @ (y - y[0]) / weight.sum())


def binned(table: Table, loss: Loss, jobs: int) -> Sample:
    """The table's rows, in bins that end wherever an exact tree cuts best."""
    n_classes, nominal = len(table.target.categories), [f.nominal for f in table.features]
    depth = 30 if n_classes > MANY_CLASSES else 10
    rules = Rules(GINI if n_classes else SQUARED_ERROR, gaps=MAJORITY, max_depth=depth)
    columns = prepare(table.values, table.n_categories, jobs)
    exact, _ = grow(
        columns, table.y, table.weight, n_classes, rules, jobs=jobs, reuse_columns=False
    )
    bins, codes = make_bins(table, exact), np.empty(table.values.shape, np.uint16)
    for line, each, column in zip(codes, bins, table.values, strict=True):
        line[:] = each.codes(column)
    weight, groups = table.weight / table.weight.mean(), table.groups
    if groups is not None and len(np.unique(groups)) < _FEWEST_GROUPS:
        groups = None
    return Sample(bins, nominal, n_classes, loss, codes, table.y, weight, groups)
