"""Exact path-dependent Shapley values (Lundberg et al., 2020), for all leaves at once.

Given a set of known features, a node that tests one of them sends the row where the walk does, and
any other divides it as it did the training rows. For one leaf, let `taken` and `shared` be the
parts that pass a feature's tests in those two ways. The feature's Shapley value is the integral of

    value × (taken − shared) × Π over the other features of (t × taken + (1 − t) × shared)

for t from 0 to 1 (Owen, 1972). That is a polynomial, so Gauss–Legendre quadrature is exact. Leaves
share the terms of their common path, as in Linear TreeShap (Yu et al., 2022).
"""

import math

import numpy as np
from numpy.polynomial.legendre import leggauss
from numpy.typing import NDArray

from dtcore.explain.layout import Layout, along
from dtcore.model.nodes import BLEND, ROOT, Floats, is_leaf
from dtcore.model.tree import Tree
from dtcore.model.walk import STAY, as_views, choose_branch

_MOST_CELLS = 2**18


class Shapley:
    def __init__(self, tree: Tree, layout: Layout) -> None:
        self._tree, self._layout = tree, layout
        self._nodes = as_views(tree.nodes)
        self._inner = np.flatnonzero(~is_leaf(tree.nodes))
        own = tree.nodes.split_start[self._inner]
        self._feature, self._threshold = tree.nodes.feature[own], tree.nodes.threshold[own]
        nominal = np.diff(tree.nodes.level_start)[own] > 0
        self._needs_walk = nominal | (tree.nodes.fallback[self._inner] == BLEND)
        self._shared = along(layout.earlier, layout.share)
        self._reach = along(layout.parent, layout.share) * layout.is_end
        is_first = (layout.earlier == ROOT).astype(np.float64)
        is_first[ROOT] = 0
        degree = along(layout.parent, is_first, np.add).max()
        # n points miss by about exp(−2n² / degree), so a very long path needs fewer than half.
        points, weights = leggauss(int(min(degree / 2, math.sqrt(24 * degree))) + 1)
        n_blocks = min(len(points), len(points) * len(layout.node) // _MOST_CELLS + 1)
        self._quadrature = np.array_split(np.stack([points + 1, weights]) / 2, n_blocks, axis=1)

    def values(self, row: list[float], column: int) -> tuple[float, list[float]]:
        """The baseline and each feature's value, for one column of the nodes' `value`."""
        layout = self._layout
        value = self._tree.stats.value[layout.node, column]
        baseline = float((self._reach * value).sum())
        gain = ((value - baseline) * layout.is_end)[:, None]
        shared = self._shared[:, None]
        lead = along(layout.earlier, self._flow(row))[:, None] - shared
        credit = np.zeros(len(value))
        for points, weights in self._quadrature:
            factor = shared + lead * points
            # A feature's later test replaces the factor, and the term, of its earlier one.
            product = along(layout.parent, _ratio(factor, factor[layout.earlier]))
            term = _ratio(lead, factor)
            below = layout.sum_below(gain * product)
            credit += np.einsum("pt,pt,t->p", below, term - term[layout.earlier], weights)
        return baseline, np.bincount(layout.feature[1:], credit[1:], len(row)).astype(
            float
        ).tolist()

    def _flow(self, row: list[float]) -> Floats:
        """For each place, the part of the row that would go there from its parent."""
        layout, inner = self._layout, self._inner
        branch = self._branches(row)
        blends = np.zeros(len(layout.node), np.bool_)
        blends[layout.place[inner]] = branch == BLEND
        flow = layout.share * blends[layout.parent]
        flow[layout.place[(self._tree.nodes.child_start[inner] + branch)[branch >= 0]]] = 1
        flow[layout.place[inner[branch == STAY]] + 1] = 1
        flow[ROOT] = 1
        return flow

    def _branches(self, row: list[float]) -> NDArray[np.intp]:
        """The branch at each inner node. Only those that a threshold cannot decide are walked."""
        value = np.take(row, self._feature)
        branch = (value > self._threshold).astype(np.intp)
        others = np.flatnonzero(self._needs_walk | np.isnan(value))
        nodes = self._inner[others].tolist()
        branch[others] = [choose_branch(self._nodes, node, row)[0] for node in nodes]
        return branch


def _ratio(above: Floats, below: Floats) -> Floats:
    """The quotient, and 0 on a path that nothing takes."""
    return np.divide(above, below, out=np.zeros_like(below), where=below > 0)
