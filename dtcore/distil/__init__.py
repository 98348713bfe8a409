"""The `auto` method: an ensemble teaches one tree.

A greedy tree runs out of rows as it goes down, so its lower splits are mostly noise. An ensemble
grown on the same rows knows better, and labels as many made-up rows as the tree needs.

    bins, sample   the table in a few hundred bins a column
    teacher        the ensemble
    lesson         made-up rows with its answers
    student        the search for the tree
    finish         its thresholds, and its statistics from the real rows
"""

import math
from dataclasses import replace

import numpy as np

from dtcore import progress
from dtcore.distil.bins import make_bins
from dtcore.distil.finish import finish
from dtcore.distil.lesson import make_lesson, make_up
from dtcore.distil.sample import Sample
from dtcore.distil.student import Limits, Student, risk
from dtcore.distil.teacher import train_teacher
from dtcore.grow.builder import grow
from dtcore.grow.columns import prepare
from dtcore.grow.rules import GINI, MAJORITY, SQUARED_ERROR, UNLIMITED, Rules
from dtcore.grown import Grown
from dtcore.model.nodes import Nodes, Stats, is_leaf
from dtcore.options import Options
from dtcore.prune.ccp import Prunings
from dtcore.table.table import Table

_TEACHER_ROWS, _TEACHER_CELLS = 50_000, 10_000_000
_RULE_LEAVES, _RULE_ROWS, _OBVIOUS_LEAVES = 32, 3, 4

# Chosen on public tables with `benchmarks/accuracy.py`; the scores are flat around them.
_CLASS_PRICE, _CLASS_GROWTH = 0.28, 0.005
_NUMBER_PRICE, _NUMBER_GROWTH = 1.2, 0.016


def distil(table: Table, options: Options, jobs: int) -> Grown:
    """The best small tree that can be found in a time that suits the table."""
    least = options.min_samples_leaf or 1
    limits = Limits(
        max_depth=UNLIMITED if options.max_depth is None else options.max_depth,
        max_leaves=options.max_leaves or UNLIMITED,
        min_rows=least if isinstance(least, int) else math.ceil(least * table.n_rows),
    )
    with progress.part(0.05):
        real = _binned(table, jobs)
        if rule := _exact_rule(table, real, limits, jobs):
            return Grown(*rule, {"teacher": "none; the tree fits every row"}, [])

    rng = np.random.default_rng(options.seed)
    n_taught = min(_TEACHER_ROWS, max(_TEACHER_CELLS // len(real.bins), 1_000))
    taught = real.take(rng.permutation(real.n_rows)[:n_taught]) if n_taught < real.n_rows else real
    with progress.part(0.35):
        teacher = train_teacher(taught, rng, jobs)
    with progress.part(0.2):
        made_up, answers = make_up(taught, teacher, rng, jobs)
    student = Student(make_lesson(real, made_up, answers), real.n_rows, limits, 0.0, jobs)
    with progress.part(0.1):
        student = replace(student, price=_noise_price(real, teacher.noise))
        greedy = student.grow(np.arange(student.lesson.n_rows), 0)
        student = replace(student, price=_settled_price(student, *greedy))
    with progress.part(0.3):
        plan = student.plan(greedy)
    method = {
        "teacher": f"a forest of {len(teacher.forest)} and {len(teacher.boosted)} boosted trees",
        "made_up_rows": made_up.n_rows,
        "leaf_price": student.price,
    }
    return Grown(*finish(table, real, plan, made_up, answers), method, [])


def _binned(table: Table, jobs: int) -> Sample:
    n_classes, nominal = len(table.target.categories), [f.nominal for f in table.features]
    sizes = [len(f.categories) if f.nominal else None for f in table.features]
    rules = Rules(GINI if n_classes else SQUARED_ERROR, gaps=MAJORITY, max_depth=10)
    columns = prepare(table.values, sizes, jobs)
    exact, _ = grow(
        columns, table.y, table.weight, n_classes, rules, jobs=jobs, reuse_columns=False
    )
    bins, codes = make_bins(table, exact), np.empty(table.values.shape, np.uint16)
    for line, each, column in zip(codes, bins, table.values, strict=True):
        line[:] = each.codes(column)
    return Sample(bins, nominal, n_classes, codes, table.y, table.weight / table.weight.mean())


def _exact_rule(
    table: Table, real: Sample, limits: Limits, jobs: int
) -> tuple[Nodes, Stats] | None:
    """A small tree that fits every row, unless it does so by singling rows out."""
    # The price only breaks ties between exact trees.
    reach = limits._replace(max_depth=min(limits.max_depth, 20))
    student = Student(real, real.n_rows, reach._replace(max_leaves=UNLIMITED), 0.0, jobs)
    nodes, stats = student.grow(np.arange(real.n_rows), 0)
    if len(nodes.share) > 1:
        if len(nodes.share) > 8 * _RULE_LEAVES or stats.impurity[is_leaf(nodes)].any():
            return None
        student = replace(student, price=1e-9 * float(risk(stats)[~is_leaf(nodes)].min()))
    nothing = real.take(np.empty(0, np.intp))
    nodes, stats = finish(table, real, student.plan((nodes, stats)), nothing, np.empty((0, 1)))
    sizes = stats.samples[is_leaf(nodes)]
    if len(sizes) > min(limits.max_leaves, _RULE_LEAVES):
        return None
    return (nodes, stats) if len(sizes) <= _OBVIOUS_LEAVES or sizes.min() >= _RULE_ROWS else None


def _noise_price(real: Sample, noise: float) -> float:
    """What a leaf must save so as not to be fitting noise. More rows offer more ways to."""
    per_leaf = _CLASS_PRICE * (0.2 + 8 * noise) if real.n_classes else _NUMBER_PRICE * noise
    return float(per_leaf * (real.n_rows / 1_000) ** 0.3)


def _settled_price(student: Student, nodes: Nodes, stats: Stats) -> float:
    """The price at which the tree stops paying for its size.

    On top of the price of each leaf, every doubling of the leaves must bring a set gain in
    accuracy or R², since a reader feels a tree's size by its order of magnitude.
    """
    path = Prunings(nodes, risk(stats)).path()
    classify = student.lesson.n_classes > 0
    growth = _CLASS_GROWTH if classify else _NUMBER_GROWTH * stats.impurity[0]
    cost = path["risk"] + student.price * path["leaves"]
    cost += growth * student.n_real * np.log(path["leaves"])
    cost[path["leaves"] > student.limits.max_leaves] = np.inf
    alpha = path["alpha"][int(cost.argmin())]
    higher = path["alpha"][path["alpha"] > alpha]
    return max(float(alpha + higher[0]) / 2 if len(higher) else 2 * alpha, student.price)
