"""Pessimistic-error pruning (Quinlan 1987): each leaf is charged half an error."""

import numpy as np

from dtcore.model.nodes import TIE, Flags, Nodes, Stats
from dtcore.prune.sums import errors, over_leaves


def cuts(nodes: Nodes, stats: Stats) -> Flags:
    """The nodes that as a leaf come within one standard error of their whole subtree."""
    filled = stats.weight > 0
    as_leaf = errors(stats) + 0.5 * filled
    as_tree = over_leaves(nodes, as_leaf)
    variance = as_tree * (stats.weight - as_tree) / np.where(filled, stats.weight, 1)
    return np.asarray(as_leaf <= (as_tree + np.sqrt(variance.clip(min=0))) * (1 + TIE))
