"""A named algorithm and its options as the builder's rules."""

import math

from dtcore.grow.rules import (
    ENTROPY,
    FRACTIONS,
    GINI,
    LEVELS_AT_NODE,
    LEVELS_IN_TABLE,
    QUANTILE,
    SQUARED_ERROR,
    TWEEDIE,
    UNLIMITED,
    Rules,
)
from dtcore.model.nodes import Floats
from dtcore.options import Options
from dtcore.options.rules import rows_in
from dtcore.prune.ccp import price_unit

_CRITERIA = {
    "gini": GINI,
    "entropy": ENTROPY,
    "log_loss": ENTROPY,
    "squared_error": SQUARED_ERROR,
    "friedman_mse": SQUARED_ERROR,  # Friedman's score equals the fall in squared error
    **dict.fromkeys(("poisson", "gamma", "tweedie"), TWEEDIE),
    **dict.fromkeys(("absolute_error", "quantile"), QUANTILE),
}
_C45_LEAST_WEIGHT = 2


def rules_for(options: Options, weight: Floats, n_features: int) -> Rules:
    """The rules for growing on rows with these weights, which are all above 0."""
    n_rows, total = len(weight), float(weight.sum())

    common = Rules(
        criterion=_CRITERIA[str(options.criterion)],
        max_depth=UNLIMITED if options.max_depth is None else options.max_depth,
        min_impurity=options.min_impurity or 0.0,
        power=options.loss.power,
        quantile=options.loss.quantile or 0.5,
    )
    least = rows_in(options.min_samples_leaf, n_rows)
    if options.algorithm == "id3":
        # Asking for a whole row's weight stops the endless splitting of fractions of rows.
        unit = least or min(1.0, float(weight.min()))
        return common._replace(
            shape=LEVELS_AT_NODE, gaps=FRACTIONS, min_leaf_weight=unit * (1 - 1e-6)
        )
    if options.algorithm == "c45":
        return common._replace(
            shape=LEVELS_IN_TABLE,
            gaps=FRACTIONS,
            gain_ratio=True,
            min_leaf_weight=least or _C45_LEAST_WEIGHT,
        )
    return common._replace(
        min_split_rows=max(rows_in(options.min_samples_split, n_rows), 2),
        min_leaf_rows=min(max(least, 1), n_rows),
        min_leaf_weight=(options.min_weight_fraction_leaf or 0) * total,
        min_gain=(options.min_impurity_decrease or 0) * price_unit(options.loss) * total,
        max_features=_features_drawn(options.max_features, n_features),
        random_splits=options.splitter == "random",
    )


def _features_drawn(limit: float | str | None, n_features: int) -> int:
    if limit is None:
        return UNLIMITED
    if isinstance(limit, str):
        return max(int(math.sqrt(n_features) if limit == "sqrt" else math.log2(n_features or 1)), 1)
    return min(limit, UNLIMITED) if isinstance(limit, int) else max(int(limit * n_features), 1)
