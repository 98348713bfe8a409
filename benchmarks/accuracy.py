"""Cross-validated accuracy and size of the default tree, over a folder of tables.

FOLDER holds NAME.csv files and an index.json that gives each one's task, target and categorical
columns. Row i is in fold i % FOLDS, and each score is over all held-out answers pooled.
"""

import json
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any

import click
import numpy as np
import pandas as pd

import dtcore
from benchmarks.report import print_table
from dtcore.cpus import available_cpus
from dtcore.threads import spread

FEWEST_ROWS = 50
"""Smaller tables are textbook examples, on which a score means nothing."""


@dataclass(frozen=True)
class Result:
    score: float  # accuracy or R²
    leaves: float
    brier: float
    log_loss: float
    seconds: float


def read(folder: Path, name: str, about: dict[str, Any]) -> pd.DataFrame:
    text = [*about["categorical"], *[about["target"]] * (about["task"] == "classification")]
    path = folder / f"{name}.csv"
    return pd.read_csv(path, dtype=dict.fromkeys(text, str), keep_default_na=False, na_values=[""])


def cross_validate(
    frame: pd.DataFrame, about: dict[str, Any], n_folds: int, **options: Any
) -> Result:
    target, classify = about["target"], about["task"] == "classification"
    y = frame[target].to_numpy(object if classify else float)
    folds = np.arange(len(y)) % n_folds
    predicted, given, squares = np.empty_like(y), np.ones(len(y)), np.ones(len(y))

    def judge(fold: int) -> tuple[int, float]:
        rest, held_out, start = frame[folds != fold], frame[folds == fold], time.thread_time()
        model = dtcore.train(rest, target, task=about["task"], jobs=1, **options)
        seconds = time.thread_time() - start
        predicted[folds == fold] = model.predict(held_out)
        if classify:
            shares = model.predict_proba(held_out)
            is_true = y[folds == fold, None] == np.array(model.classes, object)
            given[folds == fold] = (shares * is_true).sum(axis=1)
            squares[folds == fold] = (shares**2).sum(axis=1)
        return model.n_leaves, seconds

    leaves, seconds = np.mean(spread(judge, range(n_folds), available_cpus()), axis=0)
    score = np.mean(predicted == y) if classify else 1 - np.mean((predicted - y) ** 2) / y.var()
    brier, log_loss = np.mean(squares - 2 * given + 1), -np.log(given.clip(1e-6)).mean()
    return Result(score, leaves, float(brier), log_loss, seconds)


def line(table: str, learner: str, results: list[Result], *, classify: bool) -> dict[str, str]:
    cells = {
        "table": table,
        "learner": learner,
        "accuracy" if classify else "R²": f"{fmean(r.score for r in results):.4f}",
        "leaves": f"{geometric_mean(r.leaves for r in results):.1f}",
    }
    if classify:
        cells["Brier"] = f"{fmean(r.brier for r in results):.4f}"
        cells["log loss"] = f"{fmean(r.log_loss for r in results):.4f}"
    return cells | {"CPU s a tree": f"{fmean(r.seconds for r in results):.2f}"}


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--algorithm", "algorithms", multiple=True, default=["auto", "cart"])
@click.option("--table", "tables", multiple=True, help="Only these.")
@click.option("--folds", "n_folds", default=10)
@click.option("--seed", default=0)
@click.option("--max-depth", type=int)
@click.option("--max-leaves", type=int)
@click.option("--min-samples-leaf", type=int)
@click.option("--each", is_flag=True, help="Print every table, not only the means.")
def main(
    folder: Path, algorithms: list[str], tables: list[str], n_folds: int, each: bool, **options: Any
) -> None:
    index = json.loads((folder / "index.json").read_text())
    for task in ("classification", "regression"):
        names = [name for name in tables or index if index[name]["task"] == task]
        frames = {name: read(folder, name, index[name]) for name in names}
        frames = {name: frame for name, frame in frames.items() if len(frame) >= FEWEST_ROWS}
        lines, classify = [], task == "classification"
        for algorithm in algorithms if frames else ():
            if algorithm in ("id3", "c45") and not classify:
                continue
            results = {
                name: cross_validate(frame, index[name], n_folds, algorithm=algorithm, **options)
                for name, frame in frames.items()
            }
            groups = {name: [result] for name, result in results.items() if each}
            groups[f"mean of {len(results)}"] = list(results.values())
            lines += [line(name, algorithm, of, classify=classify) for name, of in groups.items()]
        if lines:
            print_table(f"{task.capitalize()}, {n_folds}-fold cross-validation", lines)


if __name__ == "__main__":
    main()
