"""Training's scores, each from rows that the tree which answered them had never seen."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from dtcore import scoring
from dtcore.folds import deal
from dtcore.model.nodes import Flags
from dtcore.model.tree import Tree
from dtcore.route import answer
from dtcore.table.table import Table
from dtcore.threads import spread

Trainer = Callable[[Table, int], Tree]
"""The whole procedure, given its rows and its threads."""


class Validation(NamedTuple):
    """The members of `Provenance` of these names."""

    scores: scoring.Scores
    scoring: dict[str, Any]


def on_test_rows(tree: Tree, rows: Table, shaped_by: dict[str, Table | None]) -> Validation:
    """Score the tree itself. If the rows are among those that shaped it, the method says so."""
    uses = (
        use
        for use, other in shaped_by.items()
        if other is not None
        and np.array_equal(other.y, rows.y)
        and np.array_equal(other.values, rows.values, equal_nan=True)
    )
    how = {"method": next(uses, "test"), "rows": rows.n_rows}
    return Validation(_judge(tree, rows).scores(tree.event), how)


def out_of_time(tree: Tree, table: Table, latest: Flags, train: Trainer, jobs: int) -> Validation:
    """Repeat the procedure that made `tree` without the latest rows, and score it on them."""
    sums = _hold_out(tree, table, latest, train, jobs)
    how: dict[str, Any] = {
        "method": "time",
        "time": table.columns["time"],
        "from": table.latest_start,
    }
    how["rows"] = sums.n_rows
    if (groups := table.groups) is not None:
        n_seen = int(np.isin(groups[latest], groups[~latest]).sum())
        how |= {"group": table.columns.get("group"), "rows_of_earlier_groups": n_seen}
    return Validation(sums.scores(tree.event), how)


def cross_validate(tree: Tree, table: Table, n_folds: int, train: Trainer, jobs: int) -> Validation:
    """Repeat the procedure that made `tree` without each fold. No fold may be empty."""
    folds, each_jobs = deal(table.y, n_folds, table.groups), max(jobs // n_folds, 1)

    def judge(fold: int) -> scoring.Sums:
        return _hold_out(tree, table, folds == fold, train, each_jobs)

    sums = spread(judge, range(n_folds), jobs, share=1)
    how = {"method": "cross-validation", "folds": n_folds, "rows": table.n_rows}
    if table.groups is not None:
        how |= {"group": table.columns.get("group"), "groups": table.n_groups}
    return Validation(scoring.over_folds(sums, tree.event), how)


def _hold_out(tree: Tree, table: Table, held: Flags, train: Trainer, jobs: int) -> scoring.Sums:
    rest, rows = table.take(~held), table.take(held)
    if tree.loss.power and not rest.y.any():
        # Rows without any count teach a rate of 0, whose deviance is not defined.
        zero = np.zeros((1, 1)), np.zeros(rows.n_rows, np.intp)
        return scoring.sum_up(tree, zero, rows.y, rows.weight, baseline=[0.0])
    return _judge(train(rest, jobs), rows)


def _judge(tree: Tree, rows: Table) -> scoring.Sums:
    answers = answer(tree, rows.values, rows.n_rows).distinct()
    return scoring.sum_up(tree, answers, rows.y, rows.weight)
