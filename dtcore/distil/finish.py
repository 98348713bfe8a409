"""The student's plan as a tree that can be audited: every count in it is of real rows."""

from collections import deque
from typing import NamedTuple

import numpy as np

from dtcore.distil.sample import Rows, Sample
from dtcore.distil.student import Test, total_impurity
from dtcore.model.nodes import PRESENCE, TIE, Flags, Floats, Nodes, Stats, parents
from dtcore.model.reshape import starts_of
from dtcore.table.table import Table

_CLASS_PRIOR, _NUMBER_PRIOR = 6.0, 2.0
"""In a node's answer, the teacher counts as so many real rows; four times that in doubt."""


class _Split(NamedTuple):
    feature: int
    threshold: float
    level: Rows
    branch: Flags
    learned: bool
    fallback: bool


def finish(
    table: Table,
    real: Sample,
    plan: list[Test | None],
    made_up: Sample,
    answers: Floats,
    doubt: float = 0.0,
) -> tuple[Nodes, Stats]:
    """Write out the plan. Each node answers as its real rows do, shrunk toward the teacher."""
    queue = deque([(np.arange(real.n_rows), np.arange(made_up.n_rows))])
    splits, described = [], []
    prior = (_CLASS_PRIOR if real.n_classes else _NUMBER_PRIOR) * (1 + 3 * doubt)
    for test in plan:
        rows, others = queue.popleft()
        described.append(
            _describe(table, real, rows, made_up.weight[others], answers[others], prior)
        )
        if test:
            codes, other_codes = real.codes[test.feature, rows], made_up.codes[test.feature, others]
            right, other_right = test.right[codes], test.right[other_codes]
            queue += (rows[~right], others[~other_right]), (rows[right], others[other_right])
            seen = np.bincount(np.append(codes, other_codes), minlength=len(test.right))[:-1] > 0
            has_gaps = bool((codes == len(seen)).any())
            heavier = table.weight[rows] @ (2.0 * right - 1) > TIE * table.weight[rows].sum()
            splits.append(_write(table, real, test, seen, has_gaps, heavier))
    stats = Stats._make(np.array(column, np.float64) for column in zip(*described, strict=True))
    return _assemble(np.array([test is not None for test in plan]), splits, stats), stats


def _describe(
    table: Table, real: Sample, rows: Rows, weights: Floats, answers: Floats, prior: float
) -> tuple[int, float, float, Floats, Floats, float]:
    """One node's line of `Stats`."""
    y, weight = table.y[rows], table.weight[rows]
    total = weight.sum()
    if real.n_classes:
        counts = np.bincount(y.astype(np.intp), weight, real.n_classes).astype(np.float64)
        own = counts / counts.sum()
        impurity, std = max(1 - own @ own, 0.0), 0.0
    else:
        counts, own = np.empty(0), y[:1] + weight @ (y - y[0]) / total
        impurity = weight @ (y - own) ** 2 / total
        std = impurity**0.5
    if len(weights):
        trust = prior / (prior + real.weight[rows].sum())
        own = (1 - trust) * own + trust * weights @ answers / weights.sum()
    return len(rows), total, impurity, counts, own, std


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
    mass = total_impurity(stats)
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
