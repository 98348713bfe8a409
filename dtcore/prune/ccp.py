"""Cost-complexity pruning (Breiman et al. 1984, chapters 3 and 10).

T(α) is the smallest pruning that minimises its risk plus α for each leaf. The prunings are nested,
so one number for each node describes them all: the α from which it is no longer split.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from dtcore.jit import inline, kernel
from dtcore.model.loss import Loss
from dtcore.model.nodes import ROOT, TIE, Flags, Floats, Indices, Nodes, Stats, is_leaf, parents
from dtcore.model.tree import Tree
from dtcore.route import Losses

_NONE = -1


def price_unit(loss: Loss) -> float:
    """The impurity that 1 stands for in `ccp_alpha` and `min_impurity_decrease`.

    They mean what they do in scikit-learn, whose impurity is half of a deviance.
    """
    return 2.0 if loss.power else 1.0


def impurity_risk(stats: Stats) -> Floats:
    return np.asarray(stats.weight * stats.impurity / stats.weight[ROOT])


def misclassification_risk(stats: Stats) -> Floats:
    return np.asarray((stats.weight - stats.counts.max(axis=1)) / stats.weight[ROOT])


class Prunings:
    """Every T(α) of one tree.

    Attributes:
        alpha: For each node, the least α at which it is not split; 0 for a leaf. Never more than
            its parent's, and the same float for nodes that tie.
    """

    def __init__(self, nodes: Nodes, risk: Floats) -> None:
        n_nodes, self._inner = len(risk), ~is_leaf(nodes)
        self._parent, self._root_risk = parents(nodes), float(risk[ROOT])
        # What each node's own split brings: less risk, and more leaves that are not empty.
        self._saved = (risk - _sum_by(self._parent[1:], risk[1:], n_nodes)) * self._inner
        self._saved[self._saved <= TIE * risk] = 0.0
        self._added = _sum_by(self._parent[1:], nodes.share[1:] > 0, n_nodes) - self._inner

        self.alpha = np.zeros(n_nodes)
        links = np.full((3, n_nodes), _NONE, np.int32)
        _weakest_links(nodes.child_start, self._saved.copy(), self._added.copy(), links, self.alpha)
        order = np.argsort(self.alpha)
        rising = self.alpha[order]
        apart = np.diff(rising, prepend=0.0) > TIE * rising
        self.alpha[order] = np.maximum.accumulate(rising * apart)
        self._cut_with = np.zeros(n_nodes, np.int32)
        _inherit(self._parent, self.alpha, self._cut_with)

    @cached_property
    def steps(self) -> Floats:
        """The α at which each distinct T(α) begins, from 0 up."""
        return np.unique(self.alpha)

    def cuts(self, alpha: float) -> Flags:
        """The nodes that are not split in T(α)."""
        return self.alpha <= alpha * (1 + TIE)

    def path(self) -> dict[str, Floats]:
        """`alpha`, `leaves` and `risk` of the whole tree and after each cut, largest tie first."""
        tops = np.flatnonzero(self._inner & (self._cut_with == np.arange(len(self.alpha))))
        lost, saved = (_sum_by(self._cut_with, a, 0)[tops] for a in (self._added, self._saved))
        order = np.lexsort((-lost, self.alpha[tops]))

        def still_to_cut(amounts: Floats) -> Floats:
            return np.append(np.cumsum(amounts[order][::-1])[::-1], 0.0)

        return {
            "alpha": np.append(0.0, self.alpha[tops][order]),
            "leaves": 1 + still_to_cut(lost),
            "risk": (self._root_risk - still_to_cut(saved)).clip(min=0),
        }

    def losses_at(self, alphas: Floats, losses: Losses) -> Floats:
        """(len(alphas), 2): the sums of `losses` under each T(α), for rising α."""
        leaf_from = np.searchsorted(alphas * (1 + TIE), self.alpha)
        gone_from = leaf_from[self._parent]
        gone_from[ROOT] = size = len(alphas)
        blocks = np.zeros((2 * size, 2))
        _add_over_ranges(leaf_from, gone_from, losses.arriving, blocks)
        _add_over_ranges(np.zeros_like(leaf_from), leaf_from, losses.staying, blocks)
        sums, block = np.zeros((size, 2)), np.arange(size, 2 * size)
        while block.any():
            sums += blocks[block]
            block >>= 1
        return sums


@dataclass(frozen=True)
class Validation:
    """The cross-validated error of each step, and its standard error."""

    error: Floats
    se: Floats

    @classmethod
    def of(cls, losses: Iterable[Floats], total_weight: float, n_cases: float) -> "Validation":
        """From each fold's `losses_at` the `typical_alphas`. `n_cases` leaves out any exposure."""
        first, second = np.sum(list(losses), axis=0).clip(min=0).T
        spread = (second - first * first / n_cases).clip(min=0)
        return cls(first / total_weight, np.sqrt(spread) / total_weight)

    def best_step(self, *, one_se: bool) -> int:
        """The smallest tree with the lowest error, or with at most one standard error more."""
        lowest = self.error.min()
        slack = TIE * lowest + 1e-13 * self.error[-1]  # the second term is the leaves' rounding
        step = np.flatnonzero(self.error <= lowest + slack)[-1]
        return int(np.flatnonzero(self.error <= lowest + slack + one_se * self.se[step])[-1])


def _sum_by(groups: Indices, amounts: Floats | Flags, n_groups: int) -> Floats:
    return np.bincount(groups, amounts, n_groups).astype(np.float64, copy=False)


def entries(path: dict[str, Floats]) -> list[dict[str, float]]:
    """A path row by row, in plain numbers."""
    columns = [column.astype(int if name == "leaves" else float) for name, column in path.items()]
    rows = zip(*(column.tolist() for column in columns), strict=True)
    return [dict(zip(path, row, strict=True)) for row in rows]


def own_path(tree: Tree) -> list[dict[str, float]]:
    """A finished tree's prunings, as `ccp_alpha` prices them."""
    # An imported tree holds scikit-learn's impurities already.
    unit = 1.0 if tree.provenance.algorithm == "imported" else price_unit(tree.loss)
    return entries(Prunings(tree.nodes, impurity_risk(tree.stats) / unit).path())


def typical_alphas(steps: Floats) -> Floats:
    """The α that stands for each step in other folds' trees: the geometric middle of its range."""
    return np.append(np.sqrt(steps[:-1]) * np.sqrt(steps[1:]), np.inf)


@kernel
def _add_over_ranges(
    starts: NDArray[np.intp], ends: NDArray[np.intp], amounts: Floats, blocks: Floats
) -> None:
    """Add each pair of amounts to a range of places, in a segment tree.

    Place `at` is block `len(blocks) // 2 + at`, and block `b` is part of block `b // 2`. A running
    sum would have to take amounts off again, and a tiny leaf's huge loss would drown all the rest.
    """
    for at in range(len(starts)):
        start, end = len(blocks) // 2 + starts[at], len(blocks) // 2 + ends[at]
        while start < end and amounts[at, 0] != 0:
            for column in range(2):
                if start & 1:
                    blocks[start, column] += amounts[at, column]
                if end & 1:
                    blocks[end - 1, column] += amounts[at, column]
            start, end = (start + 1) // 2, end // 2


@kernel
def _weakest_links(
    child_start: Indices, saved: Floats, added: Floats, links: Indices, alpha: Floats
) -> None:
    """Find the α at which each node would be cut if none above it were, in O(n log n).

    A split is worth keeping for its own saving per leaf, or for that of the stronger splits below
    it. So each node absorbs the strongest of them for as long as that raises its own. The others
    wait for an ancestor in a skew heap: `links` holds the left, the right, and each subtree's top.
    """
    left, right, top = links[0], links[1], links[2]
    for node in range(len(alpha) - 1, -1, -1):
        if child_start[node] == child_start[node + 1]:
            continue
        heap = _NONE
        for child in range(child_start[node], child_start[node + 1]):
            heap = _merge(alpha, left, right, heap, int(top[child]))
        while heap != _NONE and alpha[heap] * added[node] >= saved[node]:
            saved[node] += saved[heap]
            added[node] += added[heap]
            heap = _merge(alpha, left, right, int(left[heap]), int(right[heap]))
        alpha[node] = saved[node] / max(added[node], 1.0)
        left[node], top[node] = heap, node


@inline
def _merge(key: Floats, left: Indices, right: Indices, one: int, other: int) -> int:
    """Merge two skew heaps, largest key on top."""
    top = last = _NONE
    while one != _NONE or other != _NONE:
        if one == _NONE or (other != _NONE and key[other] > key[one]):
            one, other = other, one
        if last == _NONE:
            top = one
        else:
            left[last] = one
        if other == _NONE:
            break
        last, one = one, right[one]
        right[last] = left[last]
    return top


@kernel
def _inherit(parent: Indices, alpha: Floats, cut_with: Indices) -> None:
    """A node goes no later than its parent. `cut_with` gets the highest node that goes with it."""
    for node in range(1, len(alpha)):
        if alpha[node] >= alpha[parent[node]]:
            alpha[node], cut_with[node] = alpha[parent[node]], cut_with[parent[node]]
        else:
            cut_with[node] = node
