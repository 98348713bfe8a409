"""The `auto` method: an ensemble teaches one tree.

A greedy tree runs out of rows as it goes down, so its lower splits are mostly noise. An ensemble
grown on the same rows knows better, and labels as many made-up rows as the tree needs.

    outliers, bins, sample      the table, capped and in a few hundred bins a column
    teacher, forest, boosting   the ensemble
    evidence, chance            what the rows show beyond luck
    lesson                      made-up rows with the ensemble's answers
    objective, size             what the tree minimises, and what a leaf costs
    student, drafts, refine     the search for the tree, which gives a `plan`
    untaught                    trees for which no ensemble is of use
    finish                      thresholds, and statistics from the real rows
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from dtcore import progress, usage
from dtcore.distil import chance, outliers, size, untaught
from dtcore.distil.bins import MANY_CLASSES
from dtcore.distil.finish import Prior, balanced, finish, prior_rows
from dtcore.distil.forest import greedy_error
from dtcore.distil.lesson import make_lesson, make_up
from dtcore.distil.objective import Objective, rate_weight
from dtcore.distil.plan import Plan
from dtcore.distil.sample import Sample, binned
from dtcore.distil.student import Limits, Student
from dtcore.distil.teacher import train_teacher
from dtcore.grow.rules import UNLIMITED
from dtcore.grown import Grown
from dtcore.options import Options
from dtcore.options.rules import rows_in
from dtcore.table.table import Table

_TEACHER_ROWS, _TEACHER_CELLS = 50_000, 10_000_000
_LEAF_ROWS, _LEAF_SHARE = 5, 1 / 50
"""By default a leaf holds so many real rows, or in a small table this share of them."""
_LEVEL_PRICE = 0.5
"""Placing one of many categories fits about as much noise as this part of a leaf does."""


class _Found(NamedTuple):
    plan: Plan
    method: dict[str, Any]
    prior: Prior | None = None


def distil(table: Table, options: Options, jobs: int) -> Grown:
    """The best small tree that can be found in a time that suits the table."""
    limits = Limits(
        max_depth=UNLIMITED if options.max_depth is None else options.max_depth,
        max_leaves=options.max_leaves or UNLIMITED,
        min_rows=max(rows_in(options.min_samples_leaf, table.n_rows), 1),
    )
    capped = outliers.cap(table)
    with progress.part(0.05):
        real = binned(capped.table, options.loss, jobs)
    if chance.holds_counts(table):
        plan = untaught.of_counts(real, table.weight.sum(), limits, jobs)
        return Grown(*finish(table, real, plan), _no_teacher("the rows are counts of cases"), [])
    chance.blank_idle_columns(real)
    with progress.part(0.05):
        if rule := untaught.exact_rule(table, real, limits, jobs):
            return Grown(*rule, _no_teacher("the tree fits every row"), [])

    if options.min_samples_leaf is None:
        limits = limits._replace(min_rows=min(max(int(_LEAF_SHARE * table.n_rows), 1), _LEAF_ROWS))
    rng, event = np.random.default_rng(options.seed), usage.event(options.event, table)
    plan, method, prior = _search(real, event, limits, rng, jobs)
    nodes, stats = finish(table, real, plan, prior)
    if prior or capped.n_rows:
        stats = balanced(nodes, stats, real.mean + capped.spread)
    if capped.n_rows:
        method["capped_targets"] = capped.n_rows
    return Grown(nodes, stats, method, [])


def _search(
    real: Sample, event: int | None, limits: Limits, rng: np.random.Generator, jobs: int
) -> _Found:
    n_taught = min(_TEACHER_ROWS, max(_TEACHER_CELLS // len(real.bins), 1_000))
    taught = real.thinned(n_taught, rng)
    with progress.part(0.35):
        teacher = train_teacher(taught, rng, jobs)
    evidence = teacher.evidence
    # Random splits seldom find the narrow ranges of a great many classes.
    if (
        real.n_classes > MANY_CLASSES
        and (error := greedy_error(taught, rng)) < 0.8 * evidence.error
    ):
        objective = Objective(real.n_classes, real.loss, rate_weight=0.0)
        price = 1 + size.leaf_price(objective, replace(evidence, error=error), real.n_rows)
        plan = untaught.priced(Student(real, real.n_rows, objective, limits, price, jobs))
        return _Found(plan, _no_teacher("one tree beat a forest"))
    if not teacher.skilled:
        plan = untaught.significant(real, limits, rng, jobs)
        return _Found(plan, _no_teacher("an ensemble did no better than chance"))

    coverage = min(taught.weight.sum() / real.n_rows, 1) if taught is not real else 1.0
    with progress.part(0.15):
        made_up, answers = make_up(taught, teacher, coverage, rng, jobs)
    method: dict[str, Any] = {"teacher": str(teacher), "made_up_rows": made_up.n_rows}
    del teacher, taught  # the lesson needs the room
    rates = rate_weight(real.mean, event, evidence.doubt)
    objective = Objective(real.n_classes, real.loss, rates, event)
    lesson = make_lesson(real, made_up, answers, rates)
    # Rows that the teacher did not see bring their noise into the lesson undiluted.
    price = size.leaf_price(objective, evidence, real.n_rows) / coverage**0.4
    student = Student(lesson, real.n_rows, objective, limits, price, jobs, _LEVEL_PRICE * price)
    with progress.part(0.1):
        greedy = student.grow(np.arange(lesson.n_rows))
        student = replace(student, price=size.settled_price(student, *greedy))
    with progress.part(0.3):
        plan = student.plan(greedy)
    prior = Prior(made_up, answers, prior_rows(objective, evidence))
    return _Found(plan, method | {"leaf_price": student.price}, prior)


def _no_teacher(reason: str) -> dict[str, Any]:
    return {"teacher": f"none; {reason}"}
