"""How good a tree's answers are."""

import numpy as np
from numpy.typing import NDArray

from dtcore.model.nodes import Floats
from dtcore.model.tree import Tree

LARGEST_TARGET = 1e50
"""Up to here, the squares and products that make a score do not overflow."""
LEAST_PROBABILITY = 1e-6
"""Log loss takes any smaller probability as this, since a pure leaf says 0."""


def row_losses(tree: Tree, values: Floats, line: NDArray[np.intp], y: Floats) -> dict[str, Floats]:
    """The terms that scores are averaged from, for each row.

    `values` and `line` are the tree's distinct answers, and `y` holds numbers or levels.
    """
    if not tree.classes:
        return {"error": values[line, 0] - y}
    # A level past the last is a class that the tree does not know.
    seen = y < values.shape[1]
    given = values[line, (y * seen).astype(np.intp)] * seen
    return {
        "accuracy": 1.0 * (tree.choose_classes(values)[line] == y),
        "brier": np.einsum("ij,ij->i", values, values)[line] - 2 * given + 1,
        "log_loss": -np.log(given.clip(min=LEAST_PROBABILITY)),
    }


def scores(
    losses: dict[str, Floats], y: Floats, weight: Floats, n_classes: int
) -> dict[str, float]:
    """Weighted scores from `row_losses`, which may be pooled from several trees."""

    def mean(terms: Floats) -> float:
        return float(np.average(terms, weights=weight))

    if n_classes:
        # The level past the last pools the unknown classes, so it is no answer to give always.
        commonest = np.bincount(y.astype(np.intp), weight)[:n_classes].max() / weight.sum()
        return {name: mean(terms) for name, terms in losses.items()} | {
            "baseline_accuracy": float(commonest)
        }
    squared, variance = mean(losses["error"] ** 2), mean((y - mean(y)) ** 2)
    return {
        "r2": r2(squared, variance),
        "rmse": squared**0.5,
        "mae": mean(np.abs(losses["error"])),
        "baseline_rmse": variance**0.5,
    }


def r2(squared: float, variance: float) -> float:
    """The share of the target's variance that answers with this mean squared error explain."""
    return 1 - squared / variance if variance else float(squared == 0)
