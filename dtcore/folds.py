"""Dealing rows to folds."""

import numpy as np
from numpy.typing import NDArray

from dtcore.model.nodes import Floats


def deal(y: Floats, n_folds: int) -> NDArray[np.intp]:
    """Each row's fold: rows are sorted by target and dealt in turn, so folds are stratified."""
    fold = np.empty(len(y), np.intp)
    fold[np.argsort(y, kind="stable")] = np.arange(len(y)) % n_folds
    return fold
