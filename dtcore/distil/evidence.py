"""What answers to unseen rows say about a table: how much of it is signal, and how much noise.

`answers` are (n_rows, n_classes) probabilities or (n_rows, 1) numbers.
"""

from dataclasses import dataclass

import numpy as np

from dtcore.distil.objective import class_deviance
from dtcore.distil.sample import Sample
from dtcore.model.nodes import Floats, Indices

_SKILL_SIGMAS = 4.0
"""Held-out answers depend on each other's rows, so luck spreads about 1.4 times as far as usual."""
_MOST_NOISE_RATIO = 1e4


@dataclass(frozen=True)
class Evidence:
    """What a teacher's held-out answers show.

    Attributes:
        error: The error rate of its classes, or the deviance of its numbers.
        doubt: That as a share of the error of always giving one answer; at most 1.
        blind: The mean deviance of always giving one answer.
        explained: The share of that which the teacher explains (D²); at least 0.
        inflation: By how much groups and uneven weights widen the variance of a mean.
        dispersion: The deviance that a split of noise removes on average.
    """

    error: float
    doubt: float
    blind: float
    explained: float
    inflation: float
    dispersion: float

    @property
    def noise_ratio(self) -> float:
        """How many rows it takes for the signal to weigh as much as the noise."""
        signal = self.blind * self.explained
        return min(self.dispersion / signal, _MOST_NOISE_RATIO) if signal else _MOST_NOISE_RATIO

    @classmethod
    def of(cls, sample: Sample, answers: Floats) -> "Evidence":
        blind = deviance(sample, np.tile(sample.mean, (sample.n_rows, 1)))
        error, blind_error = (own := deviance(sample, answers)), blind
        residuals = (sample.outputs - answers) * sample.weight[:, None]
        clustering = design_effect(residuals, sample.groups)
        inflation = clustering * sample.n_rows / effective_rows(sample.weight)
        spread = clustering * dispersion(sample, answers)
        if sample.n_classes:
            error = float(np.average(answers.argmax(axis=1) != sample.y, weights=sample.weight))
            blind_error = 1 - sample.mean.max()
        doubt = error / blind_error if error < blind_error else 1.0
        return cls(error, doubt, blind, 1 - own / blind if own < blind else 0.0, inflation, spread)


def deviance(sample: Sample, answers: Floats) -> float:
    """The mean deviance: for classes, twice the log loss."""
    if sample.n_classes:
        losses = class_deviance(answers[np.arange(sample.n_rows), sample.y.astype(np.intp)])
    else:
        losses = sample.loss.of(sample.y, answers[:, 0])
    return float(losses @ sample.weight / sample.weight.sum())


def dispersion(sample: Sample, answers: Floats) -> float:
    """The variance of the weighted targets, over that which the loss takes them to have."""
    squares = ((sample.outputs - answers) ** 2).sum(axis=1)
    assumed = squares if sample.n_classes else answers[:, 0] ** sample.loss.power
    return float(sample.weight**2 @ squares / (sample.weight @ assumed or 1.0))


def effective_rows(weight: Floats) -> float:
    """The number of equal rows that tell as much as rows of these weights (Kish 1965)."""
    scaled = weight / weight.max()
    return float(scaled.sum() ** 2 / (scaled @ scaled))


def design_effect(terms: Floats, groups: Indices | None) -> float:
    """By how much groups widen the variance of the sums of (n_rows, k) terms. Six copies give 6."""
    if groups is None:
        return 1.0
    terms = terms - terms.mean(axis=0)
    if not terms.any():
        return 1.0
    terms = terms / np.abs(terms).max()
    together = sum((np.bincount(groups, column) ** 2).sum() for column in terms.T)
    return max(float(together / (terms**2).sum()), 1.0)


def correlation(sample: Sample, answers: Floats) -> float:
    """Of the answers with the targets; at least 0. It takes no notice of how bold they are."""
    shares = sample.weight / sample.weight.sum()
    answers, outputs = answers - shares @ answers, sample.outputs - sample.mean
    together, *apart = (
        shares @ np.einsum("ij,ij->i", *pair)
        for pair in ((answers, outputs), (answers, answers), (outputs, outputs))
    )
    return float(together / np.sqrt(apart).prod()) if together > 0 and min(apart) > 0 else 0.0


def skill(sample: Sample, answers: Floats) -> float:
    """By how many standard deviations the answers follow the targets.

    Answers count by their rank. Shuffled ranks have light tails whatever the targets' shape.
    """
    ranks = np.empty(answers.shape)
    for column, own in zip(answers.T, ranks.T, strict=True):
        _, place, sizes = np.unique(column, return_inverse=True, return_counts=True)
        own[:] = (sizes.cumsum() - sizes / 2)[place] - sample.n_rows / 2
    residuals = (sample.outputs - sample.mean) * sample.weight[:, None]
    residuals /= np.abs(residuals).max() or 1.0
    terms = np.einsum("ij,ij->i", ranks, residuals)
    variance = ((ranks.T @ ranks) * (residuals.T @ residuals)).sum() / sample.n_rows
    variance *= design_effect(terms[:, None], sample.groups)
    return float(terms.sum() / np.sqrt(variance)) if variance > 0 else 0.0


def shows_skill(sample: Sample, answers: Floats) -> bool:
    return skill(sample, answers) > _SKILL_SIGMAS
