"""Telling what the rows show from what chance alone would."""

import math

import numpy as np
from numpy.typing import NDArray

from dtcore.distil.sample import Sample
from dtcore.model.nodes import TIE
from dtcore.table.table import Table

_SHUFFLES, _LEVEL_SIGMAS = 20, 4.0
_FALSE_SPLITS = 0.05


def holds_counts(table: Table) -> bool:
    """Whether the rows tally cases: most share their features, and then differ in class."""
    if not table.target.nominal or table.weight.mean() < 2:
        return False
    cell = np.zeros(table.n_rows, np.intp)
    for column in table.values:
        _, level = np.unique(column, return_inverse=True)
        _, cell, sizes = np.unique(
            cell * len(cell) + level, return_inverse=True, return_counts=True
        )
        if (sizes[cell] > 1).mean() < 0.5:
            return False
    return len(np.unique(cell * len(table.target.categories) + table.y)) == table.n_rows


def blank_idle_columns(real: Sample) -> None:
    """Make each column of many categories constant, unless they bear on the target."""
    for feature in np.flatnonzero(real.many_valued):
        if not _levels_matter(real.codes[feature], real):
            real.codes[feature] = 0


def _levels_matter(codes: NDArray[np.uint16], real: Sample) -> bool:
    """Whether a column's categories explain more of the target than they do when shuffled."""
    if real.groups is not None:  # one row of each, as the others would vouch for it
        rows = np.unique(real.groups, return_index=True)[1]
        if len(rows) > len(np.unique(codes)) / 2:
            codes, real = codes[rows], real.take(rows)
    weight, n_classes = real.weight / real.weight.max(), real.n_classes
    classes = real.y.astype(np.intp) if n_classes else 0
    amount = weight if n_classes else weight * (real.y - real.mean)
    width = max(n_classes, 1)

    def explained(levels: NDArray[np.intp]) -> float:
        cells, cell = np.unique(levels * width + classes, return_inverse=True)
        totals = np.bincount(levels, weight)[cells // width]
        return float((np.bincount(cell, amount) ** 2 / totals.clip(min=1e-300)).sum())

    rng, levels = np.random.default_rng(0), codes.astype(np.intp)
    shuffled = np.array([explained(rng.permutation(levels)) for _ in range(_SHUFFLES)])
    usual, scale = shuffled.mean(), shuffled.max() or 1.0
    return bool(
        explained(levels) > usual * (1 + TIE) + _LEVEL_SIGMAS * scale * (shuffled / scale).std()
    )


def significant_deviance(n_cases: float, n_features: int) -> float:
    """The deviance that the best split of counted cases seldom removes by luck.

    A likelihood-ratio test, with Bonferroni's allowance for the splits that were tried.
    """
    return 2 * math.log(max(n_features, 1) * math.log2(n_cases + 1) / _FALSE_SPLITS)
