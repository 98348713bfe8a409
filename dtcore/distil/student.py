"""Growing the one tree, with a look ahead.

A greedy tree takes the split that is best by itself. Here each large node also tries a few other
splits, grows and prunes a greedy tree below each, and keeps the split whose tree costs least.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from dtcore import progress
from dtcore.distil.kernels import prune_at
from dtcore.distil.sample import Rows, Sample
from dtcore.grow.builder import grow
from dtcore.grow.rules import GINI, LEARNED_SIDE, SQUARED_ERROR, Rules
from dtcore.model.nodes import ROOT, TIE, Flags, Floats, Indices, Nodes, Stats, is_leaf
from dtcore.threads import spread

_RIVALS, _PROMOTED = 2, 2
_LEAST_SHARE = 0.02
"""A node with less of the weight keeps its greedy split."""
_SEARCH_STEPS = 1.5e9
"""The look ahead ends after about this many visits to cells."""


class Limits(NamedTuple):
    max_depth: int
    max_leaves: int
    min_rows: int  # real ones, in each leaf


class Test(NamedTuple):
    feature: int
    right: Flags  # for each bin, and last for a missing value


class Draft(NamedTuple):
    """A node of a greedy tree, and for all its nodes their cheapest pruning."""

    nodes: Nodes
    toll: Floats
    cost: Floats
    leaves: Indices
    is_split: Flags
    node: int = ROOT


class Fork(NamedTuple):
    """A split, and the greedy trees below it."""

    test: Test
    sides: tuple[Draft, Draft]
    toll: float

    @property
    def cost(self) -> float:
        return self.toll + float(sum(side.cost[side.node] for side in self.sides))

    @property
    def leaves(self) -> int:
        return int(sum(side.leaves[side.node] for side in self.sides))


def total_impurity(stats: Stats) -> Floats:
    """Each node's squared error, of its number or of its probabilities."""
    return stats.weight * stats.impurity


def mostly_errors(stats: Stats) -> Floats:
    """Squared error; or for classes mostly errors, and a little for knowing the odds."""
    impurity = total_impurity(stats)
    if not stats.counts.shape[1]:
        return impurity
    return np.asarray(0.75 * (stats.weight - stats.counts.max(axis=1)) + 0.125 * impurity)


@dataclass(frozen=True)
class Student:
    """The search for one tree.

    Attributes:
        lesson: Its first `n_real` rows are real.
        price: What a leaf costs, in units of `risk`.
        level_price: What a split costs for each category that it places, if its column has many.
    """

    lesson: Sample
    n_real: int
    limits: Limits
    price: float
    jobs: int
    level_price: float = 0.0
    risk: Callable[[Stats], Floats] = mostly_errors

    def grow(self, rows: Rows, depth: int, rank: int = 0) -> tuple[Nodes, Stats]:
        """A greedy tree on some rows. Its root passes over its `rank` best features."""
        lesson, weight = self.lesson, np.zeros(self.lesson.n_rows)
        weight[rows] = lesson.weight[rows]
        taught = self.n_real < lesson.n_rows
        rules = Rules(
            criterion=GINI if lesson.n_classes else SQUARED_ERROR,
            gaps=LEARNED_SIDE,
            max_depth=self.limits.max_depth - depth,
            min_leaf_rows=self.limits.min_rows,
            min_leaf_weight=max(self.limits.min_rows - 1, 0.5) if taught else 0.0,
            min_gain=0.1 * self.price if taught else 0.0,
            root_rank=rank,
        )
        return grow(lesson.columns, lesson.y, weight, lesson.n_classes, rules)

    def plan(self, greedy: tuple[Nodes, Stats]) -> list[Test | None]:
        """The tree's tests breadth first, with None for a leaf, starting from a greedy tree."""
        lesson, root = self.lesson, self._draft(*greedy)
        spare_leaves = self.limits.max_leaves - int(root.leaves[ROOT])
        steps, tests = _SEARCH_STEPS, list[Test | None]()
        all_rows = lesson.n_rows * (1 + np.log2(root.leaves[ROOT]))  # about, over all the layers
        queue = deque([(root, np.arange(lesson.n_rows), 0)])
        while queue:
            draft, rows, depth = queue.popleft()
            fork = self._fed(self._fork(draft), rows)
            if fork and steps > 0 and lesson.weight[rows].sum() > _LEAST_SHARE * self.n_real:
                n_levels = 2 + np.log2(fork.leaves)
                spent = (_RIVALS + _PROMOTED) * len(rows) * len(lesson.bins) * n_levels
                steps -= spent
                progress.advance(max(spent / _SEARCH_STEPS, len(rows) / all_rows))
                better = self._improve(fork, rows, depth, fork.leaves + spare_leaves)
                spare_leaves -= better.leaves - fork.leaves
                fork = better
            tests.append(fork.test if fork else None)
            if fork:
                (feature, right), parts = fork.test, self._divide(fork.test, rows)
                below = [(fork.sides[side], parts[side], depth + 1) for side in (0, 1)]
                if lesson.codes[feature, parts[0]].min() == len(right) - 1:
                    tests[-1] = Test(feature, ~right)  # missing values alone go right, not left
                    below.reverse()
                queue += below
        return tests

    @cached_property
    def _level_prices(self) -> Floats:
        return np.where(self.lesson.many_valued, self.level_price, 0.0)

    def _improve(self, fork: Fork, rows: Rows, depth: int, most_leaves: int) -> Fork:
        def rival(rank: int) -> Fork | None:
            return self._fork(self._draft(*self.grow(rows, depth, rank)))

        def promoted(test: Test) -> Fork | None:
            parts = self._divide(test, rows)
            if not self._feeds(parts):
                return None
            low, high = (self._draft(*self.grow(part, depth + 1)) for part in parts)
            n_levels = len(np.unique(self.lesson.codes[test.feature, rows]))
            return Fork(test, (low, high), self._level_prices[test.feature] * n_levels)

        tries: list[Callable[[], Fork | None]] = [partial(rival, 1 + n) for n in range(_RIVALS)]
        tries += [partial(promoted, test) for test in self._strongest(fork)]
        for other in spread(lambda attempt: attempt(), tries, self.jobs):
            if (
                other
                and other.cost < fork.cost * (1 - TIE)
                and other.leaves <= most_leaves
                and self._feeds(self._divide(other.test, rows))
            ):
                fork = other
        return fork

    def _strongest(self, fork: Fork) -> list[Test]:
        """The splits below a fork that gain most. Two that work only together show up there."""
        below, found = [side for side in fork.sides if side.is_split[side.node]], list[Test]()
        for draft in below:
            first = int(draft.nodes.child_start[draft.node])
            if len(below) < 64:
                below += [draft._replace(node=n) for n in (first, first + 1) if draft.is_split[n]]
        for draft in sorted(below, key=lambda d: -d.nodes.merit[d.nodes.split_start[d.node]]):
            test = self._test(draft)
            if not any(t.feature == test.feature for t in found) and not _same(test, fork.test):
                found.append(test)
            if len(found) >= _PROMOTED:
                break
        return found[:_PROMOTED]

    def _draft(self, nodes: Nodes, stats: Stats) -> Draft:
        cost, toll = self.risk(stats) + self.price, np.zeros(len(stats.weight))
        toll[~is_leaf(nodes)] = self._level_prices[nodes.feature] * np.diff(nodes.level_start)
        leaves, is_split = np.empty(len(cost), np.int32), np.empty(len(cost), np.bool_)
        prune_at(nodes.child_start, toll, cost, leaves, is_split)
        return Draft(nodes, toll, cost, leaves, is_split)

    def _fork(self, draft: Draft) -> Fork | None:
        if not draft.is_split[draft.node]:
            return None
        first = int(draft.nodes.child_start[draft.node])
        sides = draft._replace(node=first), draft._replace(node=first + 1)
        return Fork(self._test(draft), sides, draft.toll[draft.node])

    def _test(self, draft: Draft) -> Test:
        nodes, split = draft.nodes, draft.nodes.split_start[draft.node]
        feature = int(nodes.feature[split])
        values = self.lesson.bins[feature].high
        right = np.full(len(values) + 1, bool(nodes.fallback[draft.node]))
        listed = slice(nodes.level_start[split], nodes.level_start[split + 1])
        if listed.start < listed.stop:
            right[nodes.level[listed]] = nodes.branch[listed]
        else:
            right[:-1] = values > nodes.threshold[split]
        return Test(feature, right)

    def _divide(self, test: Test, rows: Rows) -> tuple[Rows, Rows]:
        right = test.right[self.lesson.codes[test.feature, rows]]
        return rows[~right], rows[right]

    def _feeds(self, parts: tuple[Rows, Rows]) -> bool:
        return all(np.searchsorted(part, self.n_real) >= self.limits.min_rows for part in parts)

    def _fed(self, fork: Fork | None, rows: Rows) -> Fork | None:
        """The fork, or if it leaves a side short of real rows, what its other side does."""
        while fork and not self._feeds(parts := self._divide(fork.test, rows)):
            low, high = (np.searchsorted(part, self.n_real) for part in parts)
            fork = self._fork(fork.sides[int(high > low)])
        return fork


def _same(one: Test, other: Test) -> bool:
    return one.feature == other.feature and bool((one.right == other.right).all())
