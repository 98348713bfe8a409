"""Telling what the rows show from what chance alone would."""

import math

import numpy as np
from numpy.typing import NDArray

from dtcore.model.nodes import TIE, Floats
from dtcore.table.table import Table

_SHUFFLES, _LEVEL_SIGMAS = 20, 4.0
_SKILL_SIGMAS = 2.5
_FALSE_SPLITS = 0.05


def effective_rows(weight: Floats) -> float:
    """The number of equal rows that tell as much as rows of these weights (Kish 1965)."""
    scaled = weight / weight.max()
    return float(scaled.sum() ** 2 / (scaled @ scaled))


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


def levels_matter(codes: NDArray[np.uint16], table: Table) -> bool:
    """Whether a column's categories explain more of the target than they do when shuffled."""
    weight, n_classes = table.weight / table.weight.max(), len(table.target.categories)
    classes = table.y.astype(np.intp) if n_classes else 0
    amount = weight if n_classes else weight * (table.y - np.average(table.y, weights=weight))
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


def shows_skill(guesses: Floats, y: Floats, weight: Floats, n_classes: int) -> bool:
    """Whether (n_rows, n_outputs) guesses at unseen rows follow their targets, by a t-test."""
    if np.count_nonzero(weight) < 3:
        return False
    shares = weight / weight.sum()
    guesses = guesses - shares @ guesses
    if n_classes:
        classes = y.astype(np.intp)
        prior = np.bincount(classes, shares)
        together, spread = shares @ guesses[np.arange(len(y)), classes], 1 - prior @ prior
    else:
        y = y - shares @ y
        together, spread = shares @ (guesses[:, 0] * y), shares @ y**2
    if together <= 0 or spread <= 0:
        return False
    fit = together / spread * together / (shares @ np.einsum("ij,ij->i", guesses, guesses))
    return bool(fit * (effective_rows(weight) - 2) > _SKILL_SIGMAS**2 * (1 - fit))


def chance_share(n_cases: float, n_features: int) -> float:
    """The share of the impurity that the best split seldom removes by luck.

    A likelihood-ratio test, with Bonferroni's allowance for the splits that were tried.
    """
    n_tried = max(n_features, 1) * math.log2(n_cases + 1)
    return -math.expm1(-2 * math.log(n_tried / _FALSE_SPLITS) / n_cases)
