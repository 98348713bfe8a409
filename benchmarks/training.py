"""Time the growing of a tree, beside scikit-learn. A further learner or case is one more entry."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from statistics import median
from typing import Any

import click
import numpy as np
from sklearn.tree import DecisionTreeClassifier

import dtcore
from benchmarks.datasets import Dataset, continuous
from benchmarks.report import print_table


@dataclass(frozen=True)
class Learner:
    """A way to grow a tree.

    Attributes:
        prepare: Puts the features in the form that the learner likes best; not timed.
        fit: Takes that form, the labels and the depth limit. Its result has `predict`.
    """

    name: str
    prepare: Callable[[Dataset], Any]
    fit: Callable[[Any, Any, int | None], Any]
    n_leaves: Callable[[Any], int]


@dataclass(frozen=True)
class Case:
    table: str
    generate: Callable[[int], Dataset]
    max_depth: int | None


def _ours(name: str, **options: Any) -> Learner:
    return Learner(
        name,
        Dataset.columns,
        lambda columns, _, depth: dtcore.train(columns, "y", max_depth=depth, **options),
        lambda model: model.n_leaves,
    )


BASELINE = Learner(
    "scikit-learn",
    lambda data: np.asfortranarray(data.values, np.float32),
    lambda x, y, depth: DecisionTreeClassifier(max_depth=depth, random_state=0).fit(x, y),
    lambda tree: tree.get_n_leaves(),
)
LEARNERS = [
    BASELINE,
    _ours("dtcore cart", algorithm="cart", prune="none"),
    _ours("dtcore cart, 1 thread", algorithm="cart", prune="none", jobs=1),
]
CASES = [
    Case("20 continuous", partial(continuous, n_features=20), 12),
    Case("20 continuous", partial(continuous, n_features=20), None),
]


def measure(case: Case, n_rows: int, n_rounds: int) -> Iterator[dict[str, str]]:
    """One line for each learner. They take turns, so that noise hits all alike."""
    small, data = case.generate(1_000), case.generate(n_rows)
    for learner in LEARNERS:  # imports and compilation are not timed
        learner.fit(learner.prepare(small), small.labels, case.max_depth)

    inputs = {learner: learner.prepare(data) for learner in LEARNERS}
    seconds: dict[Learner, list[float]] = {learner: [] for learner in LEARNERS}
    models = {}
    for learner in LEARNERS * n_rounds:
        start = time.perf_counter()
        models[learner] = learner.fit(inputs[learner], data.labels, case.max_depth)
        seconds[learner].append(time.perf_counter() - start)

    for learner, model in models.items():
        yield {
            "features": case.table,
            "depth": str(case.max_depth or "no limit"),
            "learner": learner.name,
            "seconds": f"{median(seconds[learner]):.2f}",
            "speed-up": f"{median(seconds[BASELINE]) / median(seconds[learner]):.1f}",
            "leaves": f"{learner.n_leaves(model):,}",
            "training accuracy": f"{np.mean(model.predict(inputs[learner]) == data.labels):.5f}",
        }


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--rows", "n_rows", default=200_000, type=click.IntRange(100))
@click.option("--rounds", "n_rounds", default=3, type=click.IntRange(1))
def main(n_rows: int, n_rounds: int) -> None:
    lines = [line for case in CASES for line in measure(case, n_rows, n_rounds)]
    print_table(f"Training on {n_rows:,} rows, median of {n_rounds}", lines)


if __name__ == "__main__":
    main()
