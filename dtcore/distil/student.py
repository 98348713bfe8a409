"""Growing the one tree, with a look ahead.

A greedy tree takes the split that is best by itself. Here each large node also tries a few other
splits, grows and prunes a greedy tree below each, and keeps the split whose tree costs least.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from dtcore import progress
from dtcore.distil.drafts import Draft, Fork
from dtcore.distil.kernels import Rows
from dtcore.distil.objective import Objective
from dtcore.distil.plan import Plan, Test
from dtcore.distil.refine import refine, risk_of
from dtcore.distil.sample import Sample
from dtcore.grow.builder import grow
from dtcore.grow.rules import ENTROPY, UNLIMITED
from dtcore.model.nodes import ROOT, TIE, Floats, Nodes, Stats, is_leaf
from dtcore.threads import spread

_RIVALS, _PROMOTED = 2, 2
_SMALL_TREE = 32
_WIDE_RIVALS, _WIDE_ENTROPY_RIVALS, _WIDE_ROOTS = 8, 4, 4
"""The wider search, for a tree that a limit keeps small. It is quick, and each split counts."""
_CLEAR_WIN = 0.015
"""The share of the tree's gain by which a root must beat the real rows' own greedy split."""
_LEAST_SHARE, _LEAST_SHARE_FOR_RATES = 0.02, 0.6
"""A node with less of the weight keeps its greedy split. Rates gain little by a look ahead."""
_SEARCH_STEPS = 1.5e9
"""The look ahead ends after about this many visits to cells."""
_ROOT_STEPS_FOR_RATES = 1.2e8
"""For rates there is none if the root alone would take more."""


class Limits(NamedTuple):
    max_depth: int
    max_leaves: int
    min_rows: int  # real ones, in each leaf


@dataclass(frozen=True)
class Student:
    """The search for one tree.

    Attributes:
        lesson: Its first `n_real` rows are real.
        price: What a leaf costs, in units of the objective.
        level_price: What a split costs for each category that it places, if its column has many.
    """

    lesson: Sample
    n_real: int
    objective: Objective
    limits: Limits
    price: float
    jobs: int
    level_price: float = 0.0

    def grow(self, rows: Rows, depth: int = 0, **changes: Any) -> tuple[Nodes, Stats]:
        """A greedy tree on some rows, with any changes to its rules."""
        weight = np.zeros(self.lesson.n_rows)
        weight[rows] = self.lesson.weight[rows]
        return self.grow_on(self.lesson.y, weight, depth, **changes)

    def grow_on(
        self, y: Floats, weight: Floats, depth: int = 0, **changes: Any
    ) -> tuple[Nodes, Stats]:
        """Likewise for any targets and weights of the lesson's rows."""
        lesson, limits = self.lesson, self.limits
        rules = self.objective.rules._replace(
            max_depth=min(limits.max_depth, limits.max_leaves - 1) - depth,
            min_leaf_rows=limits.min_rows,
        )
        if self._is_taught:
            rules = rules._replace(
                min_leaf_weight=max(limits.min_rows - 1, 0.5),
                min_gain=0.1 * self.price / self.objective.risk_per_gain(lesson.mean),
            )
        return grow(lesson.columns, y, weight, lesson.n_classes, rules._replace(**changes))

    def plan(self, greedy: tuple[Nodes, Stats]) -> Plan:
        """The best tree that is found, starting from a greedy one."""
        rows, most_leaves = np.arange(self.lesson.n_rows), self.limits.max_leaves
        draft = self._draft(*greedy)
        drafted = self._fork(draft)
        first = self._fed(drafted and drafted.within(most_leaves), rows)
        if first is None:
            return Plan()
        is_limited = min(self.limits.max_depth, most_leaves) < UNLIMITED
        wide = is_limited and first.leaves <= _SMALL_TREE
        rivals, rates = self._rivals(wide=wide), 0 if wide else self.objective.rates**4
        roots, steps, spent = [first], 0.0, self._steps(first, rows, rivals)
        if rates * spent < _ROOT_STEPS_FOR_RATES:
            roots = self._ranked(first, rows, 0, most_leaves, rivals)[: _WIDE_ROOTS if wide else 1]
            steps = (_SEARCH_STEPS - spent) / len(roots)
        if self._is_taught and not wide:
            roots = [self._steady_root(roots[0], draft.as_leaf[ROOT] - roots[0].cost, rows)]
        plans, least_share = [], _LEAST_SHARE + rates * _LEAST_SHARE_FOR_RATES
        for root in roots:
            with progress.part(1 / len(roots)):
                plans.append(self._complete(root, rivals, steps, least_share * self.n_real))
        return min(plans, key=self._cost) if len(plans) > 1 else plans[0]

    def _steady_root(self, best: Fork, gain: float, rows: Rows) -> Fork:
        """The real rows' greedy split, which no seed changes, unless `best` clearly beats it."""
        nodes, stats = self.grow(rows[: self.n_real], max_depth=1)
        risk = self.objective.risk(stats) * self.n_real / stats.weight[ROOT]
        if len(risk) == 1 or risk[ROOT] - risk[1:].sum() < _CLEAR_WIN * gain:
            return best
        steady = self._below(self._test(self._draft(nodes, stats)), rows, 0)
        steady = steady and steady.within(self.limits.max_leaves)
        return steady if steady and steady.cost < best.cost + _CLEAR_WIN * gain else best

    def _complete(
        self, root: Fork, rivals: list[dict[str, int]], steps: float, least_weight: float
    ) -> Plan:
        """The plan below a root, whose larger nodes try other splits while the steps last."""
        lesson, whole, n_leaves = self.lesson, Plan(), root.leaves
        all_rows = lesson.n_rows * np.log2(n_leaves)  # about, over all the layers
        queue = deque[tuple[Plan, Fork | None, Rows, int]]()
        queue.append((whole, root, np.arange(lesson.n_rows), 0))
        while queue:
            plan, drafted, rows, depth = queue.popleft()
            n_others = n_leaves - (drafted.leaves if drafted else 1)
            fork = self._fed(drafted, rows)
            is_large = depth > 0 and lesson.weight[rows].sum() > least_weight
            if fork and is_large and steps > 0:
                steps -= (spent := self._steps(fork, rows, rivals))
                progress.advance(max(spent / _SEARCH_STEPS, len(rows) / all_rows))
                fork = self._ranked(fork, rows, depth, self.limits.max_leaves - n_others, rivals)[0]
            n_leaves = n_others + (fork.leaves if fork else 1)
            if fork:
                plan.test, plan.sides = fork.test, (Plan(), Plan())
                below = map(self._fork, fork.sides), fork.test.divide(lesson, rows)
                queue += zip(plan.sides, *below, [depth + 1] * 2, strict=True)
        if self._is_taught:
            refine(whole, lesson, self.objective, self.n_real, self.limits.min_rows, self.price)
        return whole

    def _rivals(self, *, wide: bool) -> list[dict[str, int]]:
        """The changes to the rules by which a node grows other trees than its greedy one."""
        ranks = range(len(self.lesson.bins))[: 1 + (_WIDE_RIVALS if wide else _RIVALS)]
        rivals = [{"root_rank": rank} for rank in ranks[1:]]
        if wide and self.lesson.n_classes:  # Gini peels off one class at a time, and wastes depth
            rivals += [{"root_rank": r, "criterion": ENTROPY} for r in ranks[:_WIDE_ENTROPY_RIVALS]]
        return rivals

    def _ranked(
        self, fork: Fork, rows: Rows, depth: int, most_leaves: int, rivals: list[dict[str, int]]
    ) -> list[Fork]:
        """A node's fork and others with different tests, the cheapest first."""

        def rival(changes: dict[str, int]) -> Fork | None:
            found = self._fork(self._draft(*self.grow(rows, depth, **changes)))
            return found if found and self._feeds(found.test.divide(self.lesson, rows)) else None

        tries: list[Callable[[], Fork | None]] = [partial(rival, changes) for changes in rivals]
        tries += [partial(self._below, test, rows, depth) for test in self._strongest(fork)]
        found = spread(lambda attempt: attempt(), tries, self.jobs)
        forks = [fork, *(other.within(most_leaves) for other in found if other)]
        ranked = list[Fork]()
        for other in sorted(forks, key=lambda each: each.cost * (1 - TIE * (each is fork))):
            if not any(other.test.equals(each.test) for each in ranked):
                ranked.append(other)
        return ranked

    def _below(self, test: Test, rows: Rows, depth: int) -> Fork | None:
        """A given test, with greedy trees on its sides."""
        parts = test.divide(self.lesson, rows)
        if not self._feeds(parts):
            return None
        low, high = (self._draft(*self.grow(part, depth + 1)) for part in parts)
        n_levels = len(np.unique(self.lesson.codes[test.feature, rows]))
        return Fork(test, (low, high), self._level_prices[test.feature] * n_levels)

    def _strongest(self, fork: Fork) -> list[Test]:
        """The splits below a fork that gain most. Two that work only together show up there."""
        below, found = [side for side in fork.sides if side.is_split[side.node]], list[Test]()
        for draft in below:
            if len(below) < 64:
                below += [side for side in draft.sides if side.is_split[side.node]]
        for draft in sorted(below, key=lambda d: -d.nodes.merit[d.nodes.split_start[d.node]]):
            test = self._test(draft)
            if not any(t.feature == test.feature for t in found) and not test.equals(fork.test):
                found.append(test)
            if len(found) == _PROMOTED:
                break
        return found

    def _steps(self, fork: Fork, rows: Rows, rivals: list[dict[str, int]]) -> float:
        n_cells, n_layers = len(rows) * len(self.lesson.bins), 2 + np.log2(fork.leaves)
        return float((len(rivals) + _PROMOTED) * n_cells * n_layers)

    def _cost(self, plan: Plan) -> float:
        return risk_of(plan, self.lesson, self.objective) + self.price * plan.n_leaves

    @property
    def _is_taught(self) -> bool:
        return self.n_real < self.lesson.n_rows

    @cached_property
    def _level_prices(self) -> Floats:
        return np.where(self.lesson.many_valued, self.level_price, 0.0)

    def _draft(self, nodes: Nodes, stats: Stats) -> Draft:
        split_cost = np.zeros(len(stats.weight))
        split_cost[~is_leaf(nodes)] = self._level_prices[nodes.feature] * np.diff(nodes.level_start)
        return Draft.pruned(nodes, self.objective.risk(stats) + self.price, split_cost)

    def _fork(self, draft: Draft) -> Fork | None:
        if not draft.is_split[draft.node]:
            return None
        return Fork(self._test(draft), draft.sides, draft.split_cost[draft.node])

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

    def _feeds(self, parts: tuple[Rows, Rows]) -> bool:
        return all(np.searchsorted(part, self.n_real) >= self.limits.min_rows for part in parts)

    def _fed(self, fork: Fork | None, rows: Rows) -> Fork | None:
        """The fork, or if it leaves a side short of real rows, what its other side does."""
        while fork and not self._feeds(parts := fork.test.divide(self.lesson, rows)):
            low, high = (np.searchsorted(part, self.n_real) for part in parts)
            fork = self._fork(fork.sides[int(high > low)])
        return fork
