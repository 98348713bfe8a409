"""Dealing rows to folds."""

import numpy as np
from numpy.typing import NDArray

from dtcore.model.nodes import Floats, Indices


def deal(y: Floats, n_folds: int, groups: Indices | None = None) -> NDArray[np.intp]:
    """Each row's fold: rows are sorted by target and dealt in turn, so folds are stratified.

    A group is dealt whole, among the groups of about its size and by its mean target. With fewer
    groups than folds, the last folds stay empty.
    """
    if groups is None:
        return _in_turn(np.argsort(y, kind="stable"), n_folds)
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    order = np.lexsort((np.bincount(group, y) / sizes, -np.floor(np.log2(sizes))))
    return _in_turn(order, n_folds)[group]


def _in_turn(order: NDArray[np.intp], n_folds: int) -> NDArray[np.intp]:
    fold = np.empty(len(order), np.intp)
    fold[order] = np.arange(len(order)) % n_folds
    return fold
