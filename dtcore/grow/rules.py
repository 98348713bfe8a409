"""The choices that make the one builder this algorithm or that."""

from typing import Final, NamedTuple

EPSILON: Final = 1e-6
"""C4.5's absolute tolerance, which is part of the algorithm."""
MAX_SURROGATES: Final = 5
MAX_EXHAUSTIVE: Final = 12
"""The most levels whose divisions are all tried, where no ordering is sure to hold the best."""
UNLIMITED: Final = 2**62

GINI, ENTROPY, SQUARED_ERROR, TWEEDIE, QUANTILE = range(5)
"""Criteria, which `criteria.py` defines.

TWEEDIE and QUANTILE take one output. TWEEDIE needs targets from 0 up, and above 0 if its power
is 2. QUANTILE takes neither FRACTIONS nor LEARNED_SIDE.
"""

TWO_GROUPS, LEVELS_AT_NODE, LEVELS_IN_TABLE = range(3)
"""Shapes of a nominal split: CART's two groups, or a branch for each level (ID3, C4.5)."""

SURROGATES, FRACTIONS, LEARNED_SIDE, MAJORITY = range(4)
"""Where a row goes without a value. LEARNED_SIDE needs every column to be counted."""


class Rules(NamedTuple):
    """How to split a node, and when to stop. The defaults are unpruned CART."""

    criterion: int = GINI
    shape: int = TWO_GROUPS
    gaps: int = SURROGATES
    gain_ratio: bool = False  # choose as C4.5 does, with `min_leaf_weight` as its M
    max_depth: int = UNLIMITED
    min_split_rows: int = 2
    min_leaf_rows: int = 1
    min_leaf_weight: float = 0.0
    min_gain: float = 0.0  # weight times impurity
    min_impurity: float = 0.0
    max_features: int = UNLIMITED
    random_splits: bool = False
    root_rank: int = 0  # the root passes over this many of its best features
    power: float = 1.0  # TWEEDIE's, from Poisson's 1 to the gamma's 2
    quantile: float = 0.5  # QUANTILE's; 0.5 is absolute error
