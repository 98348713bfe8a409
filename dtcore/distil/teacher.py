"""The ensemble that labels made-up rows: a forest and boosted trees, mixed by held-out loss."""

from dataclasses import dataclass

import numpy as np

from dtcore import progress
from dtcore.distil.boosting import Boosted, boost
from dtcore.distil.evidence import Evidence, correlation, deviance, shows_skill
from dtcore.distil.forest import Forest
from dtcore.distil.sample import Sample
from dtcore.model.nodes import Floats

_FOREST_SHARES = (0.5, 0.2, 0.8)
"""Neither is ever dropped: held-out loss is noisy, and their mean mostly beats both."""
_CLEAN = 0.7
"""A table is clean if the forest can explain this share of its variance."""


@dataclass(frozen=True)
class Teacher:
    """The trained ensemble.

    Attributes:
        bounds: The least and the greatest answer.
        skilled: Whether it does better on unseen rows than luck would.
        importance: Of each feature; the sum is 1.
    """

    forest: Forest
    boosted: Boosted | None
    forest_share: float
    bounds: tuple[float, float]
    evidence: Evidence
    skilled: bool
    importance: Floats

    def __str__(self) -> str:
        return f"a forest of {len(self.forest)} and {len(self.boosted or ())} boosted trees"

    def answer(self, values: Floats) -> Floats:
        """(n_rows, n_classes) probabilities, or (n_rows, 1) numbers."""
        answers = self.forest.answer(values)
        if self.boosted is not None:
            answers = _mix(answers, self.boosted.answer(values), self.forest_share)
        return answers.clip(*self.bounds)


def train_teacher(sample: Sample, rng: np.random.Generator, jobs: int) -> Teacher:
    with progress.part(0.5):
        forest = Forest(sample, rng, jobs)
    answers, has_votes = forest.held_out()
    clarity = min(correlation(sample, answers) ** 2 / _CLEAN, 1)
    with progress.part(0.5):
        boosted = boost(sample, clarity, rng, jobs)
    # Before it is shrunk, the forest may give a rate of 0, whose deviance has no end.
    pilot = Evidence.of(
        sample, _mix(answers, sample.mean, 0.99) if boosted is None else boosted.held_out
    )
    forest.shrink(_smoothing(pilot, clarity))
    answers, share = forest.held_out()[0], 1.0
    if boosted is not None:
        answers[~has_votes] = boosted.held_out[~has_votes]
        mixes = {share: _mix(answers, boosted.held_out, share) for share in _FOREST_SHARES}
        share, answers = min(mixes.items(), key=lambda mix: deviance(sample, mix[1]))
    gains = forest.gains() + 1e-300
    bounds = (0.0, 1.0) if sample.n_classes else (sample.y.min(), sample.y.max())
    evidence, skilled = Evidence.of(sample, answers), shows_skill(sample, answers)
    return Teacher(forest, boosted, share, bounds, evidence, skilled, gains / gains.sum())


def _smoothing(evidence: Evidence, clarity: float) -> float:
    """How hard to shrink the forest, which would otherwise teach the noise."""
    of_errors = 20 * evidence.doubt**2 * evidence.inflation
    return 1e-3 + of_errors + 8 * min(evidence.noise_ratio, 300) * (1 - clarity)


def _mix(forest: Floats, boosted: Floats, forest_share: float) -> Floats:
    return forest_share * forest + (1 - forest_share) * boosted
