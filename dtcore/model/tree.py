"""A trained tree with everything needed to answer and to audit."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.model.features import Feature, Label, Task
from dtcore.model.loss import Loss
from dtcore.model.nodes import ROOT, TIE, Floats, Nodes, Stats, is_leaf, layers, parents


@dataclass(frozen=True)
class Provenance:
    """How a tree was made. It holds no time, so the same training gives the same file.

    Attributes:
        options: The training options that differ from their defaults.
        method: What the procedure chose for itself, such as `alpha`.
        ignored: `{name, reason}` for each column that was left out.
        scores: Metrics by name, such as `accuracy`, and NaN if undefined; empty if not scored.
        scoring: How they were measured: `{"method": "cross-validation", "folds", "rows"}`, with
            `group` and `groups` if rows were grouped; `{"method": "time", "time", "from", "rows"}`,
            with `group` and `rows_of_earlier_groups` if so; or `{"method": "test", "rows"}`.
        pruning_path: `{alpha, leaves, risk}`, with `error` and `se` if cross-validated, for the
            prunings that the tree was chosen from.
        baseline: The best answer that reads no feature: the class shares before any class
            weights, or the target's mean or quantile. Empty if it was not recorded.
    """

    algorithm: str
    prune: str
    criterion: str
    rows: int
    data_sha256: str
    options: dict[str, Any] = field(default_factory=dict)
    method: dict[str, Any] = field(default_factory=dict)
    ignored: list[dict[str, str]] = field(default_factory=list)
    scores: dict[str, float] = field(default_factory=dict)
    scoring: dict[str, Any] = field(default_factory=dict)
    pruning_path: list[dict[str, float]] = field(default_factory=list)
    baseline: list[float] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Tree:
    """Features, nodes and history. Nothing changes it once it is built.

    Attributes:
        target: Nominal in classification, where its categories are the classes.
        cutoff: A class, by index, and the probability from which it is predicted.
        fixed: Features that an explanation never suggests changing.
        event: The class whose rate matters, by index.
        exposure: The column that predictions are per unit of.
        row_id: The column that identifies a row.
        means: The target's mean in each node's training rows, if any node answers with another
            estimate of it.
    """

    features: tuple[Feature, ...]
    target: Feature
    nodes: Nodes
    stats: Stats
    provenance: Provenance
    cutoff: tuple[int, float] | None = None
    fixed: tuple[str, ...] = ()
    event: int | None = None
    exposure: str | None = None
    row_id: str | None = None
    means: Floats | None = None

    @property
    def loss(self) -> Loss:
        """What a regression tree minimises."""
        options = self.provenance.options
        return Loss.named(self.provenance.criterion, options.get("power"), options.get("quantile"))

    @property
    def baseline(self) -> list[float]:
        """What D² is measured against. If it is not recorded, the root shows it, or it is NaN."""
        if self.provenance.baseline:
            return self.provenance.baseline
        if not self.classes:
            return [float(self.stats.value[ROOT, 0])]
        if "class_weight" in self.provenance.options or not self.stats.weight[ROOT]:
            return [math.nan] * len(self.classes)
        return list(self.stats.counts[ROOT] / self.stats.weight[ROOT])

    @property
    def task(self) -> Task:
        return Task.CLASSIFICATION if self.target.nominal else Task.REGRESSION

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.target.categories

    @property
    def event_label(self) -> Label | None:
        return None if self.event is None else self.classes[self.event]

    @property
    def class_array(self) -> NDArray[np.generic]:
        """The classes in their own type. Text, or an integer past int64, makes them objects."""
        boxed = any(type(c) is str or (type(c) is int and c >= 2**63) for c in self.classes)
        return np.array(self.classes, object if boxed else None)

    @property
    def n_nodes(self) -> int:
        return len(self.nodes.share)

    @cached_property
    def n_leaves(self) -> int:
        return int(is_leaf(self.nodes).sum())

    @cached_property
    def depth(self) -> int:
        return len(layers(self.nodes)) - 1

    @cached_property
    def importances(self) -> dict[str, float]:
        """Each feature's share of the impurity that the tree's splits remove."""
        nodes, inner = self.nodes, ~is_leaf(self.nodes)
        mass = self.stats.weight * self.stats.impurity
        removed = mass - np.bincount(parents(nodes)[1:], mass[1:], self.n_nodes)
        tested = nodes.feature[nodes.split_start[:-1][inner]]
        credit = np.bincount(tested, removed[inner].clip(min=0), len(self.features))
        shares = credit / (credit.sum() or 1.0)
        return {f.name: float(share) for f, share in zip(self.features, shares, strict=True)}

    def choose_classes(self, probabilities: Floats) -> NDArray[np.intp]:
        """The predicted class of each row of probabilities.

        The cutoff's class is predicted from its probability up, and never below it.
        """
        if self.cutoff is not None:
            chosen, least = self.cutoff
            probabilities = probabilities.copy()
            probabilities[:, chosen] = np.where(probabilities[:, chosen] >= least - TIE, 2, -1)
        return likeliest(probabilities)


def with_nulls(scores: Mapping[str, float]) -> dict[str, Any]:
    """Scores as callers get them, with None for each that is not defined."""
    return {name: score if math.isfinite(score) else None for name, score in scores.items()}


def rarer(weights: Floats) -> int | None:
    """The default event, given each class's weight: the rarer of two, and the later on a tie."""
    return int(weights[1] <= weights[0] * (1 + TIE)) if len(weights) == 2 else None


def likeliest(probabilities: Floats) -> NDArray[np.intp]:
    """The likeliest class of each row, and the first on a tie."""
    tied = probabilities >= probabilities.max(axis=1, keepdims=True) - TIE
    return np.asarray(tied.argmax(axis=1))
