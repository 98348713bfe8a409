"""Each algorithm, criterion and pruner, and tables of awkward shapes."""

from contextlib import ExitStack
from typing import Any

from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier

from benchmarks.datasets import Problem, generated
from benchmarks.features.case import Case, Pair, Prepare
from benchmarks.features.inputs import (
    UNPRUNED,
    Shape,
    categories,
    gaps,
    peer_trainer,
    plain,
    quantities,
    trainer,
)

_PEER, _BASELINE = "scikit-learn", "(scikit-learn, unpruned)"


def _training(shape: Shape, criterion: str | None = None, **options: Any) -> Prepare:
    def prepare(size: int, _: ExitStack) -> Pair:
        problem, shared = shape(size), {"criterion": criterion} if criterion else {}
        ours = trainer(problem, **shared, **(options or UNPRUNED))
        return Pair(ours, peer_trainer(problem, **shared))

    return prepare


def _cross_validated(n_rows: int, _: ExitStack) -> Pair:
    """We try every price on ten folds. The peer grows a tree for each, so it tries only two."""
    problem = plain(n_rows)
    search = GridSearchCV(DecisionTreeClassifier(), {"ccp_alpha": [1e-4, 1e-3]}, cv=10)
    return Pair(trainer(problem, algorithm="cart"), lambda: search.fit(problem.values, problem.y))


def _pruner(name: str) -> Case:
    prepare = _training(plain, algorithm="cart", prune=name)
    return Case(f"prune {name}", 50_000, "rows", _BASELINE, prepare)


def wide(n_columns: int) -> Problem:
    return generated(2_000, max(n_columns, 4))


def many_classes(n_classes: int) -> Problem:
    return generated(10_000, 12, max(n_classes, 2))


def many_categories(n_levels: int) -> Problem:
    return generated(50_000, 4, n_levels=n_levels)


CASES = [
    Case("train auto", 100_000, "rows", _BASELINE, _training(plain, algorithm="auto")),
    Case("train id3", 100_000, "rows", _BASELINE, _training(categories, algorithm="id3")),
    Case("train c45", 50_000, "rows", _BASELINE, _training(plain, algorithm="c45")),
    Case("train gini", 100_000, "rows", _PEER, _training(plain, "gini")),
    Case("train entropy", 100_000, "rows", _PEER, _training(plain, "entropy")),
    Case("train squared_error", 100_000, "rows", _PEER, _training(quantities, "squared_error")),
    Case("train absolute_error", 50_000, "rows", _PEER, _training(quantities, "absolute_error")),
    Case("prune ccp", 10_000, "rows", "scikit-learn, 2 prices", _cross_validated),
    *map(_pruner, ("rep", "pep", "mep", "ebp")),
]

AWKWARD = [
    case
    for name, largest, unit, shape in [
        ("wide", 2_000, "columns", wide),
        ("classes", 500, "classes", many_classes),
        ("categories", 10_000, "categories", many_categories),
        ("50% missing", 50_000, "rows", gaps),
    ]
    for case in (
        Case(f"{name}: cart", largest, unit, _PEER, _training(shape)),
        Case(f"{name}: auto", largest, unit, _BASELINE, _training(shape, algorithm="auto")),
    )
]
