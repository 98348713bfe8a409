"""How well the default tree ranks and prices risk, beside a tuned scikit-learn tree.

FOLDER holds NAME.csv files, whose outcome is `target` and which may have an `exposure`, and an
index.json that gives each one's `kind`: event, count or amount. Row i is in fold i % 3, and a
table's score is the mean over its folds. D² is against the training rows' mean.
"""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any, NamedTuple

import click
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import metrics
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import dtcore
from benchmarks.report import print_table

N_FOLDS = 3
LEAST_PROBABILITY = 1e-4
GRID = {"max_leaf_nodes": [2, 4, 8, 16, 32, 64], "min_samples_leaf": [20, 100]}

Floats = NDArray[np.float64]
Learner = Callable[[str, pd.DataFrame, pd.DataFrame, int], tuple[Floats, int]]
"""From the kind, training rows, further rows and a seed to their predictions and the leaves."""


class Outcomes(NamedTuple):
    """Events as 1 and others as 0, counts per unit of exposure, or amounts."""

    y: Floats
    weight: Floats


@dataclass(frozen=True)
class Result:
    auc: float
    d2: float
    leaves: float
    seconds: float


def read(folder: Path, name: str, kind: str) -> pd.DataFrame:
    frame = pd.read_csv(folder / f"{name}.csv", keep_default_na=False, na_values=[""])
    if kind == "event":
        frame["target"] = frame["target"] == frame["target"].value_counts().idxmin()
    return frame


def outcomes(rows: pd.DataFrame) -> Outcomes:
    weight = rows["exposure"].to_numpy(float) if "exposure" in rows else np.ones(len(rows))
    return Outcomes(rows["target"].to_numpy(float) / weight, weight)


def deviance(kind: str, y: Floats, predicted: Floats, sample_weight: Floats) -> float:
    if kind == "event":
        predicted = predicted.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
        return float(metrics.log_loss(y, predicted, labels=[0, 1]))
    measure = metrics.mean_poisson_deviance if kind == "count" else metrics.mean_squared_error
    return float(measure(y, predicted, sample_weight=sample_weight))


def by_dtcore(kind: str, rows: pd.DataFrame, others: pd.DataFrame, seed: int) -> tuple[Floats, int]:
    """No option but those that say what the target is."""
    options: dict[str, Any] = {"task": "classification" if kind == "event" else "regression"}
    if kind == "count":
        options = {"exposure": "exposure"} if "exposure" in rows else {"criterion": "poisson"}
    model = dtcore.train(rows, "target", jobs=1, seed=seed, **options)
    predicted = model.predict_proba(others)[:, 1] if kind == "event" else model.predict(others)
    return predicted, model.n_leaves


def by_scikit_learn(
    kind: str, rows: pd.DataFrame, others: pd.DataFrame, seed: int
) -> tuple[Floats, int]:
    """Size and smallest leaf by five-fold cross-validated deviance, with categories one-hot."""

    def predict(tree: Any, values: Floats) -> Floats:
        return np.asarray(
            tree.predict_proba(values)[:, 1] if kind == "event" else tree.predict(values)
        )

    def score(tree: Any, values: Floats, y: Floats, sample_weight: Floats) -> float:
        return -deviance(kind, y, predict(tree, values), sample_weight)

    features = pd.concat([rows, others]).drop(columns=["target", "exposure"], errors="ignore")
    values, (y, weight) = pd.get_dummies(features).to_numpy(float), outcomes(rows)
    criterion = {"event": "log_loss", "count": "poisson", "amount": "squared_error"}[kind]
    learner = DecisionTreeClassifier if kind == "event" else DecisionTreeRegressor
    folds = KFold(5, shuffle=True, random_state=seed)
    search = GridSearchCV(
        learner(criterion=criterion, random_state=seed), GRID, scoring=score, cv=folds
    )
    tree = search.fit(values[: len(rows)], y, sample_weight=weight).best_estimator_
    return predict(tree, values[len(rows) :]), tree.get_n_leaves()


LEARNERS: dict[str, Learner] = {"dtcore": by_dtcore, "scikit-learn": by_scikit_learn}


def cross_validate(frame: pd.DataFrame, kind: str, learner: Learner, seed: int) -> Result:
    folds, figures = np.arange(len(frame)) % N_FOLDS, []
    for fold in range(N_FOLDS):
        rows, held_out, start = frame[folds != fold], frame[folds == fold], time.process_time()
        predicted, n_leaves = learner(kind, rows, held_out, seed)
        seconds, (y, weight), known = (
            time.process_time() - start,
            outcomes(held_out),
            outcomes(rows),
        )
        blind = np.full(len(y), np.average(known.y, weights=known.weight))
        d2 = 1 - deviance(kind, y, predicted, weight) / deviance(kind, y, blind, weight)
        auc = metrics.roc_auc_score(y, predicted) if kind == "event" else np.nan
        figures.append((auc, d2, n_leaves, seconds))
    return Result(*np.mean(figures, axis=0))


def line(table: str, learner: str, results: list[Result]) -> dict[str, str]:
    auc = fmean(r.auc for r in results)
    return {
        "tables": table,
        "learner": learner,
        "AUC": "" if np.isnan(auc) else f"{auc:.4f}",
        "D²": f"{fmean(r.d2 for r in results):.4f}",
        "worst D²": f"{min(r.d2 for r in results):.4f}",
        "leaves": f"{geometric_mean(r.leaves for r in results):.1f}",
        "CPU s a tree": f"{fmean(r.seconds for r in results):.2f}",
    }


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--learner", "learners", multiple=True, default=list(LEARNERS))
@click.option("--table", "tables", multiple=True, help="Only these.")
@click.option("--seed", default=0)
@click.option("--each", is_flag=True, help="Print every table, not only the means.")
def main(folder: Path, learners: list[str], tables: list[str], seed: int, each: bool) -> None:
    index, lines = json.loads((folder / "index.json").read_text()), []
    dtcore.train({"x": range(200), "y": np.arange(200) % 7 / 2}, "y")  # loads the compiled code
    for kind in ("event", "count", "amount"):
        names = [name for name in tables or index if index[name]["kind"] == kind]
        frames = {name: read(folder, name, kind) for name in names}
        for learner in learners if frames else ():
            results = {
                name: cross_validate(frame, kind, LEARNERS[learner], seed)
                for name, frame in frames.items()
            }
            groups = {name: [result] for name, result in results.items() if each}
            groups[f"{len(results)} of {kind}s"] = list(results.values())
            lines += [line(name, learner, of) for name, of in groups.items()]
    print_table(f"Risk tables, {N_FOLDS}-fold cross-validation", lines)


if __name__ == "__main__":
    main()
