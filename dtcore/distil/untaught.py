"""The trees that are grown on the real rows alone, where a teacher cannot help."""

from dataclasses import replace

import numpy as np

from dtcore import progress
from dtcore.distil import chance
from dtcore.distil.evidence import design_effect
from dtcore.distil.finish import finish
from dtcore.distil.kernels import Rows
from dtcore.distil.objective import Objective
from dtcore.distil.plan import Plan
from dtcore.distil.sample import Sample
from dtcore.distil.size import settled_price
from dtcore.distil.student import Limits, Student
from dtcore.grow.rules import UNLIMITED
from dtcore.model.nodes import ROOT, Nodes, Stats, is_leaf
from dtcore.prune.ccp import Prunings
from dtcore.table.table import Table

_RULE_LEAVES, _RULE_ROWS, _OBVIOUS_LEAVES = 32, 3, 4
_FEWEST_ROWS_TO_DOUBT = 50
_TESTED_DEPTH, _SHUFFLES, _MARGIN = 3, 99, 1.2
"""Noise beats all the shuffles once in a hundred times, and by this factor far less often."""
_MANY_ROWS, _FEWEST_SHUFFLES, _CLEAR_MARGIN = 20_000, 15, 4
"""Shuffles of a large table are slow, so they end once its gain is clearly beyond them."""


def exact_rule(table: Table, real: Sample, limits: Limits, jobs: int) -> tuple[Nodes, Stats] | None:
    """A small tree that fits every row, unless it does so by singling rows out."""
    if real.y is not table.y:  # a rule may well give a few rows a huge target
        real = replace(real, y=table.y, weight=table.weight / table.weight.mean())
    reach = limits._replace(max_depth=min(limits.max_depth, 20), max_leaves=UNLIMITED)
    objective = Objective(real.n_classes, real.loss, rate_weight=0.0)
    student = Student(real, real.n_rows, objective, reach, 0.0, jobs)
    nodes, stats = student.grow(np.arange(real.n_rows))
    if len(nodes.share) > 1:
        if len(nodes.share) > 8 * _RULE_LEAVES or stats.impurity[is_leaf(nodes)].any():
            return None
        # The price only breaks ties between exact trees.
        student = replace(student, price=1e-9 * float(objective.risk(stats)[~is_leaf(nodes)].min()))
    nodes, stats = finish(table, real, student.plan((nodes, stats)))
    sizes = stats.samples[is_leaf(nodes)]
    if len(sizes) > min(limits.max_leaves, _RULE_LEAVES):
        return None
    if len(sizes) > _OBVIOUS_LEAVES and sizes.min() < _RULE_ROWS:
        return None
    return (nodes, stats) if _is_simpler_than_its_rows(real, nodes) else None


def _is_simpler_than_its_rows(real: Sample, nodes: Nodes) -> bool:
    """Whether naming an exact tree's splits takes far fewer bits than listing the targets."""
    if real.n_rows < _FEWEST_ROWS_TO_DOUBT or len(nodes.share) == 1:
        return True
    _, sizes = np.unique(real.y, return_counts=True)
    copies = 1.0 if real.groups is None else real.n_rows / len(np.unique(real.groups))
    targets = -sizes @ np.log2(sizes / real.n_rows) / copies
    n_bins = np.array([len(real.bins[feature].high) for feature in nodes.feature])
    choices = np.where(np.diff(nodes.level_start), np.diff(nodes.level_start), np.log2(n_bins))
    return bool((choices + np.log2(2 * len(real.bins))).sum() < targets * 2 / 3)


def of_counts(real: Sample, n_cases: float, limits: Limits, jobs: int) -> Plan:
    """The splits that luck would not find in so many cases."""
    objective = Objective(real.n_classes, real.loss)
    per_case = objective.mix(0, real.n_rows / n_cases)
    price = per_case * chance.significant_deviance(n_cases, len(real.bins))
    return priced(Student(real, real.n_rows, objective, limits, price, jobs, per_case))


def significant(real: Sample, limits: Limits, rng: np.random.Generator, jobs: int) -> Plan:
    """The splits that gain more than any do when the targets are shuffled.

    That is a permutation test, so it assumes nothing about the targets' shape.
    """
    limits = limits._replace(max_depth=min(limits.max_depth, _TESTED_DEPTH))
    student = Student(real, real.n_rows, Objective(real.n_classes, real.loss), limits, 0.0, jobs)

    def gain_per_leaf(order: Rows) -> float:
        nodes, stats = student.grow_on(real.y[order], real.weight[order])
        return float(Prunings(nodes, student.objective.risk(stats)).alpha[ROOT])

    found, luck = gain_per_leaf(np.arange(real.n_rows)), 0.0
    inflation = design_effect((real.outputs - real.mean) * real.weight[:, None], real.groups)
    for n_done in range(1, _SHUFFLES + 1):
        luck = max(luck, inflation * gain_per_leaf(rng.permutation(real.n_rows)))
        if luck * _MARGIN >= found:
            return Plan()
        if n_done >= _FEWEST_SHUFFLES and luck * _CLEAR_MARGIN < found and real.n_rows > _MANY_ROWS:
            break
    return priced(replace(student, price=luck))


def priced(student: Student) -> Plan:
    """The tree of a student that has only the real rows, and a least price."""
    with progress.part(0.2):
        greedy = student.grow(np.arange(student.n_real))
    with progress.part(0.3):
        return replace(student, price=settled_price(student, *greedy)).plan(greedy)
