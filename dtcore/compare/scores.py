"""The scores that `evaluate` gives, kept as sums so that no row needs to be."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore import scoring
from dtcore.evaluation import auc
from dtcore.model.nodes import Floats
from dtcore.model.tree import Tree
from dtcore.route import Answers

_DECIMALS = 6
"""Of the probabilities that AUC ranks. Blends could otherwise give each row one of its own."""


class RunningScores:
    """One tree's scores over batches."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._n_rows = 0
        self._sums: dict[str, float] = defaultdict(float)
        self._mean = self._scatter = 0.0  # of a numeric target
        # For each class: the distinct scores, negated in rows of other classes, and their counts.
        self._ranks: list[tuple[Floats, Any]] = [(np.empty(0), np.empty(0)) for _ in tree.classes]

    def add(self, answers: Answers, y: Floats) -> None:
        """Count the answers against the targets, leaving out rows without one."""
        known = ~np.isnan(y)
        if not known.any():
            return
        values, line = answers.distinct()
        line, y = line[known], y[known]
        losses = scoring.row_losses(self._tree, values, line, y)
        if self._tree.classes:
            self._add_ranks(values, line, y)
        else:
            losses = {"squared": losses["error"] ** 2, "mae": np.abs(losses["error"])}
            self._add_scatter(y)
        for name, terms in losses.items():
            self._sums[name] += float(terms.sum())
        self._n_rows += len(y)

    def report(self) -> dict[str, Any] | None:
        """None if no row had a target."""
        if not self._n_rows:
            return None
        scores: dict[str, Any] = {name: total / self._n_rows for name, total in self._sums.items()}
        if self._tree.classes:
            areas = [auc(np.abs(marks), n * (marks > 0), n) for marks, n in self._ranks]
            known = [area for area in areas if area is not None]
            scores["auc"] = sum(known) / len(known) if known else None
        else:
            squared = scores.pop("squared")
            scores |= {
                "r2": scoring.r2(squared, self._scatter / self._n_rows),
                "rmse": squared**0.5,
            }
        return {"rows": self._n_rows} | scores

    def _add_ranks(self, values: Floats, line: NDArray[np.intp], y: Floats) -> None:
        in_line = np.bincount(line, minlength=len(values))
        for level, (marks, n_rows) in enumerate(self._ranks):
            score = 1 + values[:, level].round(_DECIMALS)  # so that none is 0, which has no sign
            inside = np.bincount(line[y == level], minlength=len(values))
            merged, places = np.unique(np.hstack([marks, score, -score]), return_inverse=True)
            counts = np.bincount(places, np.hstack([n_rows, inside, in_line - inside]))
            self._ranks[level] = merged[counts > 0], counts[counts > 0]

    def _add_scatter(self, y: Floats) -> None:
        """Chan, Golub and LeVeque's update, which loses no digits to a large mean."""
        step, part = float(y.mean()) - self._mean, len(y) / (self._n_rows + len(y))
        self._scatter += float(y.var()) * len(y) + step**2 * self._n_rows * part
        self._mean += step * part
