"""The two passes from the leaves up that the pruners share."""

import numpy as np

from dtcore.jit import kernel
from dtcore.model.nodes import TIE, Flags, Floats, Indices, Nodes, Stats, is_leaf


def errors(stats: Stats) -> Floats:
    """For each node, the weight of its training rows that are not of its commonest class."""
    return np.asarray(stats.weight - stats.counts.max(axis=1)).clip(min=0)


def over_leaves(nodes: Nodes, amounts: Floats) -> Floats:
    """For each node, the sum of `amounts` over the leaves of its subtree."""
    sums = np.where(is_leaf(nodes), amounts, 0.0)
    _add_up(nodes.child_start, sums)
    return sums


def cheaper_as_leaf(
    nodes: Nodes, as_leaf: Floats, *, as_split: Floats | float = 0.0, slack: float = 0.0
) -> Flags:
    """From the bottom up, the nodes that cost no more as a leaf than as a pruned subtree.

    Args:
        as_split: What an inner node costs beyond its children.
        slack: By how much a leaf may cost more and still be chosen.
    """
    cost, cuts = np.zeros(len(as_leaf)) + as_split, is_leaf(nodes)
    _choose(nodes.child_start, np.ascontiguousarray(as_leaf), slack, cost, cuts)
    return cuts


@kernel
def _add_up(child_start: Indices, sums: Floats) -> None:
    for node in range(len(sums) - 1, -1, -1):
        for child in range(child_start[node], child_start[node + 1]):
            sums[node] += sums[child]


@kernel
def _choose(child_start: Indices, as_leaf: Floats, slack: float, cost: Floats, cuts: Flags) -> None:
    for node in range(len(cost) - 1, -1, -1):
        for child in range(child_start[node], child_start[node + 1]):
            cost[node] += cost[child]
        if cuts[node] or as_leaf[node] <= cost[node] * (1 + TIE) + slack:
            cost[node], cuts[node] = as_leaf[node], True
