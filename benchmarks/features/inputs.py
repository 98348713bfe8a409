"""The tables and trees that the cases share."""

from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from typing import Any

import numpy as np
import polars as pl
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import dtcore
from benchmarks.datasets import Problem, generated
from dtcore import cli

N_FEATURES = 12
UNPRUNED: dict[str, Any] = {"algorithm": "cart", "prune": "none"}

Shape = Callable[[int], Problem]


def plain(n_rows: int) -> Problem:
    return generated(n_rows, N_FEATURES, n_classes=3)


def quantities(n_rows: int) -> Problem:
    return generated(n_rows, N_FEATURES, n_classes=0)


def categories(n_rows: int) -> Problem:
    return generated(n_rows, N_FEATURES, n_classes=3, n_levels=6)


def gaps(n_rows: int) -> Problem:
    return generated(n_rows, N_FEATURES, n_classes=3, missing=0.5)


def mixed(n_rows: int) -> Problem:
    """Numbers, and text in every third column."""
    numbers, nominal = plain(n_rows), np.arange(N_FEATURES) % 3 == 2
    values = np.where(nominal, categories(n_rows).values, numbers.values.round(4))
    return Problem(values, nominal, numbers.y)


def frame(problem: Problem) -> pl.DataFrame:
    """The features x0, x1, ..., with text for categories, and the target y."""
    table = pl.DataFrame(
        problem.values, [f"x{at}" for at in range(len(problem.nominal))], orient="row"
    )
    nominal = pl.nth(np.flatnonzero(problem.nominal).tolist()).cast(pl.Int64).cast(pl.String)
    return table.fill_nan(None).with_columns((nominal + "th").name.keep(), y=problem.y)


def trainer(problem: Problem, **options: Any) -> Callable[[], dtcore.Model]:
    table = frame(problem)
    task = "classification" if problem.n_classes else "regression"
    texts = table.select(pl.col(pl.String)).columns
    return lambda: dtcore.train(table, "y", task=task, categorical=texts, **options)


def peer_trainer(problem: Problem, **options: Any) -> Callable[[], Any]:
    """scikit-learn, on its fastest input. It takes categories as numbers, which is less work."""
    tree = DecisionTreeClassifier if problem.n_classes else DecisionTreeRegressor
    values = np.asfortranarray(problem.values, np.float32)
    return lambda: tree(random_state=0, **options).fit(values, problem.y)


def twins(problem: Problem, max_depth: int | None = None) -> tuple[dtcore.Model, Any]:
    """Our unpruned tree and scikit-learn's."""
    ours = trainer(problem, max_depth=max_depth, **UNPRUNED)
    return ours(), peer_trainer(problem, max_depth=max_depth)()


def twins_of_size(n_nodes: int) -> tuple[dtcore.Model, Any]:
    """Regression trees, which have a leaf for each row."""
    return twins(quantities(n_nodes // 2))


def command(*arguments: str) -> None:
    """Run `dtcore` in this process, so that starting Python does not hide the growth."""
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
        if cli.main(arguments, standalone_mode=False):
            raise RuntimeError(f"dtcore {arguments[0]} failed.")
