"""Whole tables through a tree: from Python, and by `predict`, `evaluate` and `compare`."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

import joblib
import pandas as pd
import polars as pl
from sklearn import metrics

from benchmarks.datasets import Problem
from benchmarks.features.case import Case, Pair, Prepare
from benchmarks.features.inputs import Shape, command, frame, gaps, plain, twins
from benchmarks.features.learning import many_classes, wide

_PEER = "Polars + scikit-learn"
_DEPTH = 10


def _in_memory(shape: Shape) -> Prepare:
    def prepare(n_rows: int, _: ExitStack) -> Pair:
        (model, peer), values = twins(shape(10_000), _DEPTH), shape(n_rows).values
        return Pair(partial(model.predict, values), partial(peer.predict, values))

    return prepare


def _from_file(shape: Shape, arguments: str, script: Callable[..., object]) -> Prepare:
    def prepare(size: int, _: ExitStack) -> Pair:
        problem = shape(size)
        known = Problem(problem.values[:10_000], problem.nominal, problem.y[:10_000])
        (first, peer), (second, other_peer) = twins(known, _DEPTH), twins(known, _DEPTH - 2)
        first.save("first.json")
        second.save("second.json")
        joblib.dump(peer, "first.joblib")
        joblib.dump(other_peer, "second.joblib")
        frame(problem).write_csv("table.csv", float_precision=4)

        models = [name for name in ("first", "second") if name in arguments]

        def theirs() -> None:
            table = pl.read_csv("table.csv")
            trees = [joblib.load(f"{name}.joblib") for name in models]
            script(table, table.drop("y").to_numpy(), *trees)

        return Pair(partial(command, *arguments.split()), theirs)

    return prepare


def _predict(table: pl.DataFrame, values: Any, tree: Any) -> None:
    shares = tree.predict_proba(values)
    added = {
        "prediction": shares.argmax(1),
        "probability": shares.max(1),
        "leaf": tree.apply(values),
    }
    table.with_columns(**added).write_csv("out.csv")


def _evaluate(table: pl.DataFrame, values: Any, tree: Any) -> None:
    y, shares = table["y"].to_numpy(), tree.predict_proba(values)
    metrics.precision_recall_fscore_support(y, shares.argmax(1), zero_division=0)
    metrics.confusion_matrix(y, shares.argmax(1))
    metrics.log_loss(y, shares)
    metrics.brier_score_loss(y, shares)
    metrics.roc_auc_score(y, shares, multi_class="ovr")


def _compare(table: pl.DataFrame, values: Any, *trees: Any) -> None:
    for tree in trees:
        _evaluate(table, values, tree)
    changed = trees[0].predict(values) != trees[1].predict(values)
    pd.DataFrame(dict(enumerate(tree.apply(values) for tree in trees)))[changed].value_counts()


_PREDICT = partial(
    _from_file, arguments="predict first.json table.csv --output out.csv", script=_predict
)
_EVALUATE = partial(_from_file, arguments="evaluate first.json table.csv", script=_evaluate)
_COMPARE = partial(
    _from_file, arguments="compare first.json second.json table.csv", script=_compare
)

CASES = [
    Case("Model.predict", 1_000_000, "rows", "scikit-learn", _in_memory(plain)),
    Case("dtcore predict", 500_000, "rows", _PEER, _PREDICT(plain)),
    Case("dtcore evaluate", 500_000, "rows", _PEER, _EVALUATE(plain)),
    Case("dtcore compare", 500_000, "rows", _PEER, _COMPARE(plain)),
]

AWKWARD = [
    Case("wide: dtcore predict", 2_000, "columns", _PEER, _PREDICT(wide)),
    Case("classes: dtcore evaluate", 500, "classes", _PEER, _EVALUATE(many_classes)),
    Case("50% missing: Model.predict", 1_000_000, "rows", "scikit-learn", _in_memory(gaps)),
]
