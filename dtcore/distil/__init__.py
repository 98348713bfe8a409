"""The `auto` method: an ensemble teaches one tree.

A greedy tree runs out of rows as it goes down, so its lower splits are mostly noise. An ensemble
grown on the same rows knows better, and labels as many made-up rows as the tree needs.

    bins, sample   the table in a few hundred bins a column
    chance         what the rows show beyond luck
    teacher        the ensemble
    lesson         made-up rows with its answers
    student        the search for the tree
    finish         its thresholds, and its statistics from the real rows
"""

from dataclasses import replace
from statistics import fmean

import numpy as np

from dtcore import progress
from dtcore.distil import chance
from dtcore.distil.bins import MANY_CLASSES, make_bins
from dtcore.distil.finish import finish
from dtcore.distil.lesson import make_lesson, make_up
from dtcore.distil.sample import Sample
from dtcore.distil.student import Limits, Student, total_impurity
from dtcore.distil.teacher import greedy_error, train_teacher
from dtcore.grow.builder import grow
from dtcore.grow.columns import prepare
from dtcore.grow.rules import GINI, MAJORITY, SQUARED_ERROR, UNLIMITED, Rules
from dtcore.grown import Grown
from dtcore.model.nodes import Nodes, Stats, is_leaf
from dtcore.options import Options
from dtcore.options.rules import rows_in
from dtcore.prune.ccp import Prunings
from dtcore.table.table import Table

_TEACHER_ROWS, _TEACHER_CELLS = 50_000, 10_000_000
_RULE_LEAVES, _RULE_ROWS, _OBVIOUS_LEAVES = 32, 3, 4

# Chosen on public tables with `benchmarks/accuracy.py`; the scores are flat around them.
_CLASS_PRICE, _CLASS_GROWTH = 0.2, 0.005
_NUMBER_PRICE, _NUMBER_GROWTH = 1.1, 0.018

_LEVEL_PRICE = 0.5
"""Placing one of many categories fits about as much noise as this part of a leaf does."""


def distil(table: Table, options: Options, jobs: int) -> Grown:
    """The best small tree that can be found in a time that suits the table."""
    limits = Limits(
        max_depth=UNLIMITED if options.max_depth is None else options.max_depth,
        max_leaves=options.max_leaves or UNLIMITED,
        min_rows=max(rows_in(options.min_samples_leaf, table.n_rows), 1),
    )
    grown = _search(table, limits, options.seed, jobs)
    # Pruning may go from too many leaves straight to one. A tree of this depth needs no such cut.
    depth = limits.max_leaves.bit_length() - 1
    if options.max_leaves and len(grown.nodes.share) == 1 and 0 < depth < limits.max_depth:
        return _search(table, limits._replace(max_depth=depth), options.seed, jobs)
    return grown


def _search(table: Table, limits: Limits, seed: int, jobs: int) -> Grown:
    with progress.part(0.05):
        real = _binned(table, jobs)
    if chance.holds_counts(table):
        tree = _untaught(table, _sceptic(real, table.weight.sum(), limits, jobs))
        return Grown(*tree, {"teacher": "none; the rows are counts of cases"}, [])
    _blank_idle_columns(table, real)
    with progress.part(0.05):
        if rule := _exact_rule(table, real, limits, jobs):
            return Grown(*rule, {"teacher": "none; the tree fits every row"}, [])

    rng = np.random.default_rng(seed)
    n_taught = min(_TEACHER_ROWS, max(_TEACHER_CELLS // len(real.bins), 1_000))
    taught = real.take(rng.permutation(real.n_rows)[:n_taught]) if n_taught < real.n_rows else real
    with progress.part(0.35):
        teacher = train_teacher(taught, rng, jobs)
    # Random splits seldom find the narrow ranges of a great many classes.
    if real.n_classes > MANY_CLASSES and (noise := greedy_error(taught, rng)) < 0.8 * teacher.noise:
        student = Student(real, real.n_rows, limits, 1 + _noise_price(real, noise), jobs)
        return Grown(*_untaught(table, student), {"teacher": "none; one tree beat a forest"}, [])
    if not teacher.skilled:
        tree = _untaught(table, _sceptic(real, chance.effective_rows(real.weight), limits, jobs))
        return Grown(*tree, {"teacher": "none; a forest did no better than chance"}, [])
    with progress.part(0.15):
        made_up, answers = make_up(taught, teacher, rng, jobs)
    about = f"a forest of {len(teacher.forest)} and {len(teacher.boosted)} boosted trees"
    price, doubt = _noise_price(real, teacher.noise), teacher.doubt
    del teacher, taught  # the lesson needs the room
    lesson = make_lesson(real, made_up, answers)
    real = replace(real, codes=lesson.codes[:, : real.n_rows])  # which spares two copies
    student = Student(lesson, real.n_rows, limits, price, jobs, _LEVEL_PRICE * price)
    with progress.part(0.1):
        greedy = student.grow(np.arange(lesson.n_rows), 0)
        student = replace(student, price=max(fmean(_settled_prices(student, *greedy)), price))
    with progress.part(0.3):
        plan = student.plan(greedy)
    method = {"teacher": about, "made_up_rows": made_up.n_rows, "leaf_price": student.price}
    return Grown(*finish(table, real, plan, made_up, answers, doubt), method, [])


def _binned(table: Table, jobs: int) -> Sample:
    n_classes, nominal = len(table.target.categories), [f.nominal for f in table.features]
    depth = 30 if n_classes > MANY_CLASSES else 10
    rules = Rules(GINI if n_classes else SQUARED_ERROR, gaps=MAJORITY, max_depth=depth)
    columns = prepare(table.values, table.n_categories, jobs)
    exact, _ = grow(
        columns, table.y, table.weight, n_classes, rules, jobs=jobs, reuse_columns=False
    )
    bins, codes = make_bins(table, exact), np.empty(table.values.shape, np.uint16)
    for line, each, column in zip(codes, bins, table.values, strict=True):
        line[:] = each.codes(column)
    return Sample(bins, nominal, n_classes, codes, table.y, table.weight / table.weight.mean())


def _blank_idle_columns(table: Table, real: Sample) -> None:
    """Make each column of many categories constant, unless they bear on the target."""
    for feature in np.flatnonzero(real.many_valued):
        codes = real.codes[feature]
        if not chance.levels_matter(codes, table):
            codes[:] = 0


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
        student = replace(student, price=1e-9 * float(student.risk(stats)[~is_leaf(nodes)].min()))
    nodes, stats = _finish_alone(table, student, (nodes, stats))
    sizes = stats.samples[is_leaf(nodes)]
    if len(sizes) > min(limits.max_leaves, _RULE_LEAVES):
        return None
    return (nodes, stats) if len(sizes) <= _OBVIOUS_LEAVES or sizes.min() >= _RULE_ROWS else None


def _sceptic(real: Sample, n_cases: float, limits: Limits, jobs: int) -> Student:
    """A student of the real rows that wants splits which luck would not find in so many cases."""
    student = Student(real, real.n_rows, limits, 0.0, jobs, risk=total_impurity)
    _, root = student.grow(np.arange(real.n_rows), depth=limits.max_depth)  # so, one leaf
    whole = total_impurity(root).item()
    price = whole * chance.chance_share(n_cases, len(real.bins))
    return replace(student, price=price, level_price=whole / n_cases)


def _untaught(table: Table, student: Student) -> tuple[Nodes, Stats]:
    """The tree of a student that has only the real rows."""
    with progress.part(0.2):
        greedy = student.grow(np.arange(student.n_real), 0)
    least, _ = _settled_prices(student, *greedy)
    student = replace(student, price=max(least * (1 + 1e-6), student.price))
    with progress.part(0.3):
        return _finish_alone(table, student, greedy)


def _finish_alone(
    table: Table, student: Student, greedy: tuple[Nodes, Stats]
) -> tuple[Nodes, Stats]:
    nothing = student.lesson.take(np.empty(0, np.intp))
    return finish(table, student.lesson, student.plan(greedy), nothing, np.empty((0, 1)))


def _noise_price(real: Sample, noise: float) -> float:
    """What a leaf must save so as not to be fitting noise. More rows offer more ways to."""
    per_leaf = _CLASS_PRICE * (0.2 + 8 * noise) if real.n_classes else _NUMBER_PRICE * noise
    n_effective = chance.effective_rows(real.weight)
    return float(per_leaf * real.n_rows / n_effective * (n_effective / 1_000) ** 0.3)


def _settled_prices(student: Student, nodes: Nodes, stats: Stats) -> tuple[float, float]:
    """The range of prices at which the tree stops paying for its size.

    On top of the price of each leaf, every doubling of the leaves must bring a set gain in
    accuracy or R², since a reader feels a tree's size by its order of magnitude.
    """
    path = Prunings(nodes, student.risk(stats)).path()
    classify = student.lesson.n_classes > 0
    growth = _CLASS_GROWTH if classify else _NUMBER_GROWTH * stats.impurity[0]
    cost = path["risk"] + student.price * path["leaves"]
    cost += growth * student.n_real * np.log(path["leaves"])
    cost[path["leaves"] > student.limits.max_leaves] = np.inf
    alpha = path["alpha"][int(cost.argmin())]
    higher = path["alpha"][path["alpha"] > alpha]
    return float(alpha), float(higher[0] if len(higher) else 3 * alpha)
