"""The student's plan as a tree that can be audited: every count in it is of real rows."""

from collections import deque
from typing import NamedTuple

import numpy as np

from dtcore.distil.evidence import Evidence
from dtcore.distil.kernels import Rows
from dtcore.distil.objective import Objective
from dtcore.distil.plan import Plan, Test
from dtcore.distil.sample import Sample, weighted_mean
from dtcore.model.nodes import PRESENCE, TIE, Flags, Floats, Nodes, Stats, is_leaf, parents
from dtcore.model.reshape import starts_of
from dtcore.table.table import Table


class Prior(NamedTuple):
    """Made-up rows with the teacher's answers, which count in any node as `rows` real ones."""

    made_up: Sample
    answers: Floats
    rows: float


def prior_rows(objective: Objective, evidence: Evidence) -> float:
    """How many real rows the teacher counts as. For a rare event, some 25 events' worth."""
    of_rates = 18 * evidence.noise_ratio
    if not objective.n_classes:
        return 2 + of_rates
    return 6 * (1 + 3 * evidence.doubt) * evidence.inflation + objective.rate_weight * of_rates


class _Split(NamedTuple):
    feature: int
    threshold: float
    level: Rows
    branch: Flags
    learned: bool
    fallback: bool


def finish(
    table: Table, real: Sample, plan: Plan, prior: Prior | None = None
) -> tuple[Nodes, Stats]:
    """Write out the plan. Each node answers as its real rows do, shrunk toward the teacher."""
    prior = prior or Prior(real.take(np.empty(0, np.intp)), np.empty((0, 1)), 0.0)
    made_up, splits, described, inner = prior.made_up, [], [], []
    queue = deque([(plan, np.arange(real.n_rows), np.arange(made_up.n_rows))])
    while queue:
        node, rows, others = queue.popleft()
        described.append(_describe(table, real, rows, prior, others))
        inner.append(node.test is not None)
        if test := node.test:
            codes, other_codes = real.codes[test.feature, rows], made_up.codes[test.feature, others]
            seen = np.bincount(np.append(codes, other_codes), minlength=len(test.right))[:-1] > 0
            sides = node.sides
            if test.right[seen.argmax()]:  # low values go left, and missing ones alone never do
                test, sides = Test(test.feature, ~test.right), sides[::-1]
            queue += zip(sides, test.divide(real, rows), test.divide(made_up, others), strict=True)
            lead = table.weight[rows] @ (2.0 * test.right[codes] - 1)
            has_gaps, heavier = (codes == len(seen)).any(), lead > TIE * table.weight[rows].sum()
            splits.append(_write(table, real, test, seen, bool(has_gaps), heavier))
    stats = Stats._make(np.array(column, np.float64) for column in zip(*described, strict=True))
    return _assemble(np.array(inner), splits, stats), stats


def _describe(
    table: Table, real: Sample, rows: Rows, prior: Prior, others: Rows
) -> tuple[int, float, float, Floats, Floats, float]:
    """One node's line of `Stats`."""
    y, weight = table.y[rows], table.weight[rows]
    total = weight.sum()
    if real.n_classes:
        counts = np.bincount(y.astype(np.intp), weight, real.n_classes).astype(np.float64)
        own = counts / counts.sum()
        impurity, std = max(1 - own @ own, 0.0), 0.0
    else:
        counts, mean = np.empty(0), weighted_mean(y, weight)
        std = (weight @ (y - mean) ** 2 / total) ** 0.5
        impurity = weight @ real.loss.of(y, mean) / total if std else 0.0
        own = np.array([weighted_mean(real.y[rows], real.weight[rows])])
    if len(others):
        weights = prior.made_up.weight[others]
        trust = prior.rows / (prior.rows + real.weight[rows].sum())
        own = (1 - trust) * own + trust * weights @ prior.answers[others] / weights.sum()
    return len(rows), total, max(impurity, 0.0), counts, own, std


def balanced(nodes: Nodes, stats: Stats, mean: Floats) -> Stats:
    """Scale the answers so that over the training rows they average `mean`."""
    shares, value = stats.weight * is_leaf(nodes) / stats.weight[0], stats.value
    if stats.counts.shape[1]:
        for _ in range(5):
            value = value * np.divide(mean, shares @ value, out=np.ones(len(mean)), where=mean > 0)
            value /= value.sum(axis=1, keepdims=True)
    elif value.min() >= 0 and mean[0] > 0:
        value = value * (mean / (shares @ value))
    else:
        value = value + (mean - shares @ value)
    return stats._replace(value=value)


def _write(
    table: Table, real: Sample, test: Test, seen: Flags, has_gaps: bool, heavier: bool
) -> _Split:
    """A test as a split. Of the bins, only those `seen` at its node matter."""
    feature, present = table.features[test.feature], np.flatnonzero(seen)
    sides = test.right[present]
    fallback = bool(test.right[-1] if has_gaps else heavier)
    split = _Split(test.feature, 0.0, present[:0], sides[:0], has_gaps, fallback)
    if not sides.any():
        return split._replace(threshold=PRESENCE)
    if feature.nominal:
        return split._replace(level=present, branch=sides)
    below = (present[~sides][-1] + present[sides][0] - 1) // 2
    return split._replace(threshold=real.bins[test.feature].threshold(below, feature.kind))


def _assemble(inner: Flags, splits: list[_Split], stats: Stats) -> Nodes:
    fallback, learned = np.zeros(len(inner), np.int32), np.zeros(len(inner), np.bool_)
    fallback[inner] = [split.fallback for split in splits]
    learned[inner] = [split.learned for split in splits]
    mass = stats.weight * stats.impurity
    nodes = Nodes(
        child_start=starts_of(2 * inner) + np.int32(1),
        split_start=starts_of(inner),
        fallback=fallback,
        learned=learned,
        share=stats.weight,
        feature=np.array([split.feature for split in splits], np.int32),
        threshold=np.array([split.threshold for split in splits], np.float64),
        flipped=np.zeros(len(splits), np.bool_),
        merit=(mass[inner] - mass[1::2] - mass[2::2]).clip(min=0),
        level_start=starts_of(np.array([len(split.level) for split in splits], int)),
        level=np.array([level for split in splits for level in split.level], np.int32),
        branch=np.array([branch for split in splits for branch in split.branch], np.int32),
    )
    return nodes._replace(share=np.minimum(stats.weight / stats.weight[parents(nodes)], 1.0))
