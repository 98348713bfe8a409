"""Greedy trees with their cheapest prunings: what the student's search compares."""

from typing import NamedTuple

import numpy as np

from dtcore.distil.kernels import prune_at
from dtcore.distil.plan import Test
from dtcore.model.nodes import ROOT, Flags, Floats, Indices, Nodes


class Draft(NamedTuple):
    """A node of a greedy tree, and for all its nodes their cheapest pruning."""

    nodes: Nodes
    as_leaf: Floats  # what each node costs as a leaf
    split_cost: Floats  # what its split costs, apart from the leaves below it
    cost: Floats
    leaves: Indices
    is_split: Flags
    node: int = ROOT

    @classmethod
    def pruned(cls, nodes: Nodes, as_leaf: Floats, split_cost: Floats) -> "Draft":
        cost = as_leaf.copy()
        leaves, is_split = np.empty(len(cost), np.int32), np.empty(len(cost), np.bool_)
        prune_at(nodes.child_start, split_cost, cost, leaves, is_split)
        return cls(nodes, as_leaf, split_cost, cost, leaves, is_split)

    @property
    def sides(self) -> tuple["Draft", "Draft"]:
        first = int(self.nodes.child_start[self.node])
        return self._replace(node=first), self._replace(node=first + 1)


class Fork(NamedTuple):
    """A split, and the greedy trees below it."""

    test: Test
    sides: tuple[Draft, Draft]
    split_cost: float

    @property
    def cost(self) -> float:
        return self.split_cost + float(sum(side.cost[side.node] for side in self.sides))

    @property
    def leaves(self) -> int:
        return int(sum(side.leaves[side.node] for side in self.sides))

    def within(self, most_leaves: int) -> "Fork":
        """The cheapest pruning that keeps this split, and has at most so many leaves."""
        if self.leaves <= most_leaves:
            return self
        low, high = (_Sizes(side, most_leaves - 1) for side in self.sides)
        costs, n_low = _best_pairs(low.costs, high.costs, most_leaves)
        n_leaves = int(costs.argmin())
        return self._replace(sides=(low.cut(n_low[n_leaves]), high.cut(n_leaves - n_low[n_leaves])))


class _Sizes:
    """A draft's cheapest pruning for each number of leaves, by dynamic programming.

    No price gives some of these, as when a useless split opens the way to two good ones.
    """

    def __init__(self, draft: Draft, most_leaves: int) -> None:
        self._draft, first, kept = draft, draft.nodes.child_start, [draft.node]
        for node in kept:
            kept += (first[node], first[node] + 1) if draft.is_split[node] else ()
        self._costs: dict[int, Floats] = {}  # by node, then by the number of leaves
        self._n_low: dict[int, Indices] = {}  # how many of those its first child gets
        for node in reversed(kept):
            costs = np.full(2, np.inf)
            if draft.is_split[node]:
                below = self._costs[first[node]], self._costs[first[node] + 1]
                costs, self._n_low[node] = _best_pairs(*below, most_leaves)
                costs += draft.split_cost[node]
            costs[1] = draft.as_leaf[node]
            self._costs[node] = costs
        self.costs = self._costs[draft.node]

    def cut(self, n_leaves: int) -> Draft:
        draft, shares = self._draft, [(self._draft.node, n_leaves)]
        cost, leaves, is_split = draft.cost.copy(), draft.leaves.copy(), draft.is_split.copy()
        for node, share in shares:
            cost[node], leaves[node], is_split[node] = self._costs[node][share], share, share > 1
            if share > 1:
                first, n_low = draft.nodes.child_start[node], self._n_low[node][share]
                shares += (first, n_low), (first + 1, share - n_low)
        return draft._replace(cost=cost, leaves=leaves, is_split=is_split)


def _best_pairs(low: Floats, high: Floats, most_leaves: int) -> tuple[Floats, Indices]:
    """For each number of leaves, the least cost of two trees together, and the first's leaves."""
    size = min(len(low) + len(high) - 1, most_leaves + 1)
    costs, n_low = np.full(size, np.inf), np.zeros(size, np.int32)
    for n_leaves in range(1, min(len(low), size)):
        both = low[n_leaves] + high[: size - n_leaves]
        span = slice(n_leaves, n_leaves + len(both))
        n_low[span][both < costs[span]] = n_leaves
        costs[span] = np.minimum(costs[span], both)
    return costs, n_low
