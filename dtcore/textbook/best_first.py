"""Best-first growth up to a number of leaves.

A node's split does not depend on the order of growing. So a tree is grown to some depth as usual,
and its splits are then taken best first. It is grown deeper only if that might change the choice.
"""

import heapq
from collections.abc import Callable

import numpy as np

from dtcore import progress
from dtcore.model.nodes import ROOT, Flags, Nodes, Stats, children, is_leaf, layers
from dtcore.model.reshape import cut

_TIE_BITS = 33  # gains that agree in so many bits, or ten digits, are equal


def best_first(
    grow_to: Callable[[int], tuple[Nodes, Stats]], max_leaves: int, max_depth: int
) -> tuple[Nodes, Stats]:
    """The tree of at most `max_leaves`, given a way to grow a binary tree to any depth."""
    deepest = min(max_depth, max_leaves - 1)
    depth = min(max_leaves.bit_length() + 3, deepest)
    while True:
        with progress.part(0.6):
            nodes, stats = grow_to(depth)
        nodes, stats = cut(nodes, stats, ~_best_splits(nodes, max_leaves - 1))
        if depth == deepest or len(layers(nodes)) <= depth:
            return nodes, stats
        depth = min(2 * depth, deepest)


def _best_splits(nodes: Nodes, n_splits: int) -> Flags:
    """Split the leaf with the largest gain, the oldest on a tie, `n_splits` times."""
    inner = ~is_leaf(nodes)
    mantissa, exponent = np.frexp(nodes.merit)
    gain = np.ldexp(np.ldexp(mantissa, _TIE_BITS).round(), exponent - _TIE_BITS)
    taken = np.zeros(len(inner), np.bool_)
    waiting = [(0.0, 0, ROOT)] if inner[ROOT] else []
    for age in range(n_splits):
        if not waiting:
            break
        *_, node = heapq.heappop(waiting)
        taken[node] = True
        for child in children(nodes, node):
            if inner[child]:
                heapq.heappush(waiting, (-float(gain[nodes.split_start[child]]), age, child))
    return taken
