"""A tree's answers, judged against the targets of further rows."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore import scoring
from dtcore.bulk.answering import Run
from dtcore.errors import DataError, OptionError, quote
from dtcore.model.features import Feature, Kind, Label, label_text
from dtcore.model.nodes import Floats
from dtcore.model.tree import Tree
from dtcore.route import Answers
from dtcore.table.rows import Rows


def columns_to_read(tree: Tree, weight: str | None) -> list[Feature]:
    """The columns that `evaluate` takes: the features, the target and any weights."""
    columns = [*tree.features, tree.target]
    if weight == tree.target.name:
        raise OptionError(f"--weight names the target, {quote(weight)}. Choose another column.")
    if weight is not None and weight not in (feature.name for feature in tree.features):
        columns.append(Feature(weight, Kind.NUMERIC))
    return columns


def evaluate(run: Run, batches: Iterable[Rows], weight: str | None) -> dict[str, Any]:
    """Score the rows that have a target and an answer. They hold `columns_to_read`."""
    tree, n_without_target = run.tree, 0
    unknown: Counter[Label] = Counter()
    answered, parts = [], []
    for rows in batches:
        _, answers, rejected = run.answer(rows)
        y, strangers = targets(tree, rows), rows.unseen.get(tree.target.name, {})
        unknown.update(label for row, label in strangers.items() if not rejected[row])
        n_without_target += int(np.isnan(y).sum())
        kept = ~np.isnan(y) & ~rejected
        answered.append(answers)
        parts.append((kept, y[kept], _weights(tree, rows, weight)[kept]))
    kept, y, weights = map(np.concatenate, zip(*parts, strict=True))
    _check(run, y, weights)
    values, line = Answers.joined(answered).distinct()
    line = line[kept]

    report: dict[str, Any] = {"task": tree.task.value, "rows": len(y)}
    report |= scoring.scores(
        scoring.row_losses(tree, values, line, y), y, weights, len(tree.classes)
    )
    if tree.classes:
        report |= _by_class(tree, values, line, y.astype(np.intp), weights)
        if weight is None:
            report["confusion"] = report["confusion"].astype(int)
        report["confusion"] = report["confusion"].tolist()
        report["unknown_classes"] = {label_text(label): n for label, n in unknown.most_common()}
    return report | {"rows_without_target": n_without_target} | run.counts()


def targets(tree: Tree, rows: Rows) -> Floats:
    """The column after the tree's features.

    A class that training never saw gets the level after the last, so every answer to it is wrong.
    """
    y = rows.columns[len(tree.features)].copy()
    y[list(rows.unseen.get(tree.target.name, {}))] = len(tree.classes)
    if (np.abs(y) > scoring.LARGEST_TARGET).any():
        raise DataError(
            f"The target {quote(tree.target.name)} holds a number beyond "
            f"±{scoring.LARGEST_TARGET:g}. Correct or empty its cell."
        )
    return y


def _weights(tree: Tree, rows: Rows, weight: str | None) -> Floats:
    if weight is None:
        return np.ones(rows.n_rows)
    columns = columns_to_read(tree, weight)
    at = [column.name for column in columns].index(weight)
    if columns[at].kind is not Kind.NUMERIC:
        raise OptionError(f"--weight needs numbers, but {quote(weight)} is {columns[at].kind}.")
    return rows.columns[at]


def _check(run: Run, y: Floats, weights: Floats) -> None:
    target = quote(run.tree.target.name)
    if not len(y):
        answered = " and only known categories" if run.rejects and run.surprises.n_unseen else ""
        raise DataError(f"No row has a value in the target {target}{answered}. Use other rows.")
    if not ((weights >= 0).all() and 0 < weights.sum() < np.inf):
        raise DataError("Each row's --weight must be a finite number from 0 up, and not all 0.")


def _by_class(
    tree: Tree, values: Floats, line: NDArray[np.intp], y: NDArray[np.intp], weights: Floats
) -> dict[str, Any]:
    """`confusion` has a row for each true class, and a last one if any is not the tree's."""
    n_classes = len(tree.classes)
    confusion = np.zeros((max(n_classes, y.max() + 1), n_classes))
    np.add.at(confusion, (y, tree.choose_classes(values)[line]), weights)
    n_rows, actual, predicted = np.bincount(y, None, n_classes), confusion.sum(1), confusion.sum(0)
    in_line = np.bincount(line, weights, len(values))
    members = np.split(np.argsort(y, kind="stable"), n_rows.cumsum())
    per_class = [
        {
            "class": label,
            "precision": _ratio(confusion[at, at], predicted[at]),
            "recall": _ratio(confusion[at, at], actual[at]),
            "f1": _ratio(2 * confusion[at, at], predicted[at] + actual[at]),
            "auc": auc(values[:, at], np.bincount(line[rows], weights[rows], len(values)), in_line),
            "rows": int(n_rows[at]),
        }
        for at, (label, rows) in enumerate(zip(tree.classes, members, strict=False))
    ]
    areas: list[Any] = [each["auc"] for each in per_class if each["auc"] is not None]
    return {
        "auc": _ratio(sum(areas), len(areas)),
        "classes": list(tree.classes),
        "per_class": per_class,
        "confusion": confusion,
    }


def auc(score: Floats, positive: NDArray[Any], total: NDArray[Any]) -> float | None:
    """The chance that a positive row scores above another row; a tie counts half.

    Each score comes with the weight of its positive rows, and of all its rows.
    """
    rank = np.searchsorted(np.unique(score), score)
    inside, outside = (np.bincount(rank, side) for side in (positive, total - positive))
    return _ratio(inside @ (outside.cumsum() - outside / 2), inside.sum() * outside.sum())


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
