"""What the tree is to minimise: a number's deviance, or a mix of errors and log loss."""

from dataclasses import dataclass

import numpy as np

from dtcore.grow.rules import GINI, LEARNED_SIDE, SQUARED_ERROR, TWEEDIE, Rules
from dtcore.model.loss import Loss
from dtcore.model.nodes import Floats, Indices, Stats

_ERRORS, _BRIER, _DEVIANCE = 0.75, 0.125, 0.3
"""The weights of the three losses of a class. They make a leaf cost about the same under each."""
_LEAST_PROBABILITY = 1e-6
_RARE, _COMMON = 0.12, 0.38
"""Between these shares of the rows, what matters passes from a class's rate to the class itself."""
_HOPELESS = 0.85
"""From this `doubt` up, hardly a row's class can be told, and only its rate is worth knowing."""


@dataclass(frozen=True)
class Objective:
    """The loss of an answer: (n, n_classes) probabilities or (n, 1) numbers.

    Attributes:
        loss: That of numbers.
        rate_weight: For classes, from 0 for mostly errors to 1 for log loss alone.
        event: The class whose rate matters most, if any does.
    """

    n_classes: int
    loss: Loss
    rate_weight: float = 1.0
    event: int | None = None

    @property
    def rules(self) -> Rules:
        """How a greedy tree on binned columns chooses its splits."""
        if self.n_classes:
            return Rules(GINI, gaps=LEARNED_SIDE)
        if self.loss.power:
            return Rules(TWEEDIE, gaps=LEARNED_SIDE, power=self.loss.power)
        return Rules(SQUARED_ERROR, gaps=LEARNED_SIDE)

    @property
    def rates(self) -> float:
        """How far the answers are rates, of an event or under a deviance: from 0 to 1."""
        return self.rate_weight if self.n_classes else float(self.loss.power > 0)

    def mix(self, of_errors: float, of_deviance: float) -> float:
        """An amount of this loss, given what it would be under each of its two parts alone."""
        if not self.n_classes:
            return of_deviance
        return (1 - self.rate_weight) * of_errors + self.rate_weight * _DEVIANCE * of_deviance

    def risk_per_gain(self, mean: Floats) -> float:
        """About how much risk a unit of the splits' gain removes, where this is the mean answer."""
        return self.mix(1, 1 / max(1 - float(mean @ mean), 1e-12)) if self.n_classes else 1.0

    def risk(self, stats: Stats) -> Floats:
        """The loss of each node's rows, if it answers as they do."""
        if not self.n_classes:
            return stats.weight * stats.impurity
        return np.asarray(np.einsum("ij,ij->i", stats.counts, self._class_losses(stats.value)))

    def losses(self, y: Floats, answers: Floats, given: Indices) -> Floats:
        """The loss of each row, whose answer is `answers[given]`."""
        if not self.n_classes:
            return self.loss.of(y, answers[given, 0])
        return np.asarray(self._class_losses(answers)[given, y.astype(np.intp)])

    def _class_losses(self, shares: Floats) -> Floats:
        """(n, n_classes): the loss of each answer for a row of each class."""
        losses = np.zeros(shares.shape)
        if self.rate_weight < 1:
            losses += _BRIER * (np.einsum("ij,ij->i", shares, shares)[:, None] + 1 - 2 * shares)
            losses += _ERRORS * (shares.argmax(axis=1)[:, None] != np.arange(self.n_classes))
            losses *= 1 - self.rate_weight
        if self.rate_weight > 0:
            losses += self.rate_weight * _DEVIANCE * class_deviance(shares)
        return losses


def class_deviance(probability: Floats) -> Floats:
    """Twice the log loss of giving the true class this probability."""
    return np.asarray(-2 * np.log(probability.clip(min=_LEAST_PROBABILITY)))


def rate_weight(shares: Floats, event: int | None, doubt: float) -> float:
    """How much a table's rates matter beside its classes. It has no jumps, so trees have none.

    Args:
        shares: Of the classes.
        doubt: The teacher's errors as a share of those of always giving the commonest class.
    """
    rare_share = min(1 - shares.max(), 1 if event is None else shares[event])
    rare = np.interp(rare_share, (_RARE, _COMMON), (1, 0)) ** 2
    hopeless = np.interp(doubt, (_HOPELESS, 1), (0, 0.5))
    return float(1 - (1 - rare) * (1 - hopeless))
