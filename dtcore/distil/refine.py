"""Improving a finished plan: each test is chosen again, with the rest of the tree held fixed.

A greedy split is chosen before the tree below it exists. Once it does, each row has a loss on
either side, and the best test for those losses is found exactly (Carreira-Perpiñán and Tavallali
2018).
"""

from collections import deque

import numpy as np

from dtcore.distil.kernels import Rows, add_by_bin
from dtcore.distil.objective import Objective
from dtcore.distil.plan import Lookup, Plan, Test
from dtcore.distil.sample import Sample
from dtcore.model.nodes import Floats, Indices

_MOST_PASSES, _MOST_TRIES = 3, 3
_CELLS_FOR_ONE_PASS = 5_000_000
_LEAST_SHARE = 0.01
"""A node with fewer of the rows keeps its test."""
_LEAST_SAVING = 0.05
"""Of the price of a leaf."""


def refine(
    plan: Plan, lesson: Sample, objective: Objective, n_real: int, min_rows: int, price: float
) -> None:
    """Change the plan's tests. Each leaf keeps `min_rows` of the lesson's first `n_real` rows."""
    for _ in range(_MOST_PASSES if lesson.codes.size < _CELLS_FOR_ONE_PASS else 1):
        if not _improve(plan, lesson, objective, n_real, min_rows, _LEAST_SAVING * price):
            break


def risk_of(plan: Plan, lesson: Sample, objective: Objective) -> float:
    lookup = Lookup(plan)
    leaves = lookup.leaves(lesson, np.arange(lesson.n_rows), plan)
    answers = _means(lesson, leaves, len(lookup.nodes))
    return float(lesson.weight @ objective.losses(lesson.y, answers, leaves))


def _improve(
    plan: Plan, lesson: Sample, objective: Objective, n_real: int, min_rows: int, margin: float
) -> bool:
    """One pass from the root down. Returns whether a test changed, which must save `margin`."""
    lookup, every_row = Lookup(plan), np.arange(lesson.n_rows)
    is_leaf = np.array([node.test is None for node in lookup.nodes])
    reached = lookup.leaves(lesson, every_row, plan)
    answers = _means(lesson, reached, len(is_leaf))
    n_held = np.bincount(reached[:n_real], minlength=len(is_leaf))
    queue, changed = deque([(plan, every_row)]), False
    while queue:
        node, rows = queue.popleft()
        if node.test is None or len(rows) < _LEAST_SHARE * lesson.n_rows:
            continue
        low, high = (lookup.leaves(lesson, rows, side) for side in node.sides)
        y = lesson.y[rows]
        extra = objective.losses(y, answers, high) - objective.losses(y, answers, low)
        extra *= lesson.weight[rows]
        now = extra @ node.test.right[lesson.codes[node.test.feature, rows]]
        real = rows[: np.searchsorted(rows, n_real)]
        for test in _better_tests(lesson, rows, extra, now - margin):
            right = test.right[lesson.codes[test.feature, real]]
            moved = np.where(right, high[: len(real)], low[: len(real)])
            n_after = n_held + np.bincount(moved, minlength=len(is_leaf))
            n_after -= np.bincount(reached[real], minlength=len(is_leaf))
            if n_after[is_leaf].min() >= min_rows:
                node.test, n_held, reached[real], changed = test, n_after, moved, True
                break
        queue += zip(node.sides, node.test.divide(lesson, rows), strict=True)
    return changed


def _means(lesson: Sample, leaves: Indices, n_nodes: int) -> Floats:
    """Each leaf's answer. An inner node gets the whole lesson's, which is never used."""
    width = len(lesson.mean)
    if lesson.n_classes:
        sums = np.bincount(
            leaves * width + lesson.y.astype(np.intp), lesson.weight, n_nodes * width
        )
    else:
        sums = np.bincount(leaves, lesson.weight * lesson.y, n_nodes)
    weight = np.bincount(leaves, lesson.weight, n_nodes)[:, None]
    means = np.tile(lesson.mean, (n_nodes, 1))
    return np.divide(sums.reshape(-1, width), weight, out=means, where=weight > 0)


def _better_tests(lesson: Sample, rows: Rows, extra: Floats, bar: float) -> list[Test]:
    """Each feature's test whose right side has the least `extra`, if below the bar; best first."""
    found = []
    for feature in np.flatnonzero(~lesson.many_valued).tolist():
        by_bin = np.zeros(len(lesson.bins[feature].high) + 1)
        add_by_bin(lesson.codes[feature], rows, extra, by_bin)
        right = by_bin < 0
        if not lesson.nominal[feature] and len(by_bin) > 1:
            below = by_bin[:-1].cumsum()
            sides = np.array([below[-1] - below, below])  # the high bins go right, or the low ones
            flipped, last = np.unravel_index(sides.argmin(), sides.shape)
            right[:-1] = (np.arange(len(below)) > last) != flipped
        if (total := by_bin @ right) < bar:
            found.append((total, Test(feature, right)))
    return [test for _, test in sorted(found, key=lambda pair: pair[0])[:_MOST_TRIES]]
