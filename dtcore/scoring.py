"""How good a tree's answers are. Scores come from sums, which add up over batches and folds."""

import math
import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from dtcore.model.nodes import Floats
from dtcore.model.tree import Tree

LEAST_PROBABILITY = 1e-6
"""Log loss takes any smaller probability as this, since a pure leaf says 0."""

Scores = dict[str, float]
"""By name. One that is not defined is NaN."""


class Ranking(NamedTuple):
    """A class's distinct probabilities, rising, with the weight of its rows and of the others."""

    probability: Floats
    positive: Floats
    negative: Floats

    @classmethod
    def of(cls, probability: Floats, positive: Floats, negative: Floats) -> Self:
        distinct, rank = np.unique(probability, return_inverse=True)
        return cls(
            distinct, *(np.bincount(rank, side).astype(float) for side in (positive, negative))
        )

    def merged(self, other: Self) -> Self:
        return self.of(*map(np.concatenate, zip(self, other, strict=True)))

    def scores(self) -> Scores:
        """AUC, in which a tie counts half; Gini; and the Kolmogorov-Smirnov distance."""
        if not (self.positive.any() and self.negative.any()):
            return dict.fromkeys(("auc", "gini", "ks"), math.nan)
        positive, negative = (side / side.sum() for side in (self.positive, self.negative))
        auc = min(float(positive @ (negative.cumsum() - negative / 2)), 1.0)
        ks = min(float(np.abs((positive - negative).cumsum()).max()), 1.0)
        return {"auc": auc, "gini": 2 * auc - 1, "ks": ks}


@dataclass(frozen=True)
class Sums:
    """All that the scores need of some rows. Add two to get those of both.

    Attributes:
        totals: Weighted sums over the rows, by name: numbers, or arrays by class.
        mean, scatter: Of a numeric target: its mean, and its squared distances from that.
        rankings: By the level of a class.
    """

    n_rows: int
    weight: float
    totals: dict[str, Floats]
    mean: float = 0.0
    scatter: float = 0.0
    rankings: dict[int, Ranking] = field(default_factory=dict)

    def __add__(self, other: "Sums") -> "Sums":
        # Chan, Golub and LeVeque's update, which loses no digits to a large mean.
        weight, step = self.weight + other.weight, other.mean - self.mean
        share = other.weight / weight if weight else 0.0
        return Sums(
            self.n_rows + other.n_rows,
            weight,
            {name: total + other.totals[name] for name, total in self.totals.items()},
            self.mean + step * share,
            self.scatter + other.scatter + step**2 * self.weight * share,
            {level: each.merged(other.rankings[level]) for level, each in self.rankings.items()},
        )

    def scores(self, event: int | None) -> Scores:
        """Those of the event's ranking, D², and then the others."""
        means = {name: total / self.weight for name, total in self.totals.items()}
        d2 = _explained(float(means["deviance"]), float(means["null_deviance"]))
        if "classes" in means:
            return (self.rankings[event].scores() if event is not None else {}) | {
                "d2": d2,
                "accuracy": float(means["right"]),
                "brier": float(means["brier"]),
                "log_loss": float(means["deviance"]),
                "baseline_accuracy": float(means["classes"].max()),
            }
        squared, variance = float(means["squared"]), self.scatter / self.weight
        return {
            "d2": d2,
            "r2": 1 - squared / variance if variance else float(squared == 0),
            "rmse": squared**0.5,
            "mae": float(means["absolute"]),
            "baseline_rmse": variance**0.5,
        }


def sum_up(
    tree: Tree,
    answers: tuple[Floats, NDArray[np.intp]],
    y: Floats,
    weight: Floats,
    *,
    baseline: Sequence[float] | None = None,
    by_class: bool = False,
) -> Sums:
    """Judge answers against the targets of their rows.

    Args:
        answers: The distinct answers, and the index of each row's among them.
        y: Numbers or levels. The level past the last is a class that the tree does not know.
        baseline: What D² is measured against, if not the tree's own.
        by_class: Rank every class and not the event alone, and keep the confusion matrix.
    """
    values, line = answers
    null = np.array(tree.baseline if baseline is None else baseline)
    if not tree.classes:
        return _sum_numbers(tree, values[line, 0], null[0], y, weight)

    # The weight of each class under each answer. The last column is for unknown classes.
    width = len(tree.classes) + 1
    counted = np.bincount(line * width + y.astype(np.intp), weight, len(values) * width)
    cells = counted.reshape(-1, width).astype(float, copy=False)
    in_line, in_class, chosen = cells.sum(axis=1), cells.sum(axis=0), tree.choose_classes(values)
    totals = {
        "right": cells[range(len(cells)), chosen].sum(),
        "brier": in_line @ ((values**2).sum(axis=1) + 1) - 2 * (cells[:, :-1] * values).sum(),
        "deviance": _log_loss(cells, values),
        "null_deviance": _log_loss(in_class[None], null[None]),
        "classes": in_class[:-1],
    }
    ranked: Iterable[int] = [] if tree.event is None else [tree.event]
    if by_class:
        ranked, totals["confusion"] = range(width - 1), np.zeros((width, width - 1))
        np.add.at(totals["confusion"].T, chosen, cells)
        totals["class_rows"] = np.bincount(y.astype(np.intp), minlength=width)
    rankings = {
        at: Ranking.of(values[:, at], cells[:, at], in_line - cells[:, at]) for at in ranked
    }
    return Sums(len(y), float(in_class.sum()), totals, rankings=rankings)


def over_folds(folds: Sequence[Sums], event: int | None) -> Scores:
    """The scores of the pooled folds, except that those of the ranking are the folds' means.

    A fold with more events leaves fewer to its tree, so pooled answers rank below chance.
    """
    scores = reduce(operator.add, folds).scores(event)
    if event is not None:
        each = [fold.rankings[event].scores() for fold in folds]
        scores |= {name: mean_of_defined(fold[name] for fold in each) for name in each[0]}
    return scores


def mean_of_defined(scores: Iterable[float]) -> float:
    defined = [score for score in scores if not math.isnan(score)]
    return sum(defined) / len(defined) if defined else math.nan


def weighted_mean(y: Floats, weight: Floats) -> float:
    """Exact for a constant, where rounding would otherwise leave something to explain."""
    return float(np.clip(np.average(y, weights=weight), y.min(), y.max()))


def _sum_numbers(tree: Tree, predicted: Floats, null: float, y: Floats, weight: Floats) -> Sums:
    error, total = predicted - y, float(weight.sum())
    mean = weighted_mean(y, weight) if total else 0.0
    with np.errstate(all="ignore"):  # A deviance that is not defined leaves D² undefined.
        terms = {
            "squared": error**2,
            "absolute": np.abs(error),
            "deviance": tree.loss.of(y, predicted),
            "null_deviance": tree.loss.of(y, np.full(len(y), null)),
        }
        totals = {name: weight[weight > 0] @ each[weight > 0] for name, each in terms.items()}
    return Sums(len(y), total, totals, mean, float(weight @ (y - mean) ** 2))


def _log_loss(cells: Floats, probabilities: Floats) -> float:
    given = np.pad(probabilities, ((0, 0), (0, 1))).clip(min=LEAST_PROBABILITY)
    return float((cells * -np.log(given)).sum())


def _explained(deviance: float, null_deviance: float) -> float:
    defined = math.isfinite(deviance) and 0 < null_deviance < math.inf
    return 1 - deviance / null_deviance if defined else math.nan
