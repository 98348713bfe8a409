"""Gradient boosting (Friedman 2001) on the table's own loss, the best teacher of noisy tables.

Each of a few runs leaves out one fold. All stop when the loss of those folds does not fall.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from dtcore.distil.ensemble import Member, add_answers, leaves_of
from dtcore.distil.evidence import deviance, dispersion
from dtcore.distil.kernels import Rows, add_lines
from dtcore.distil.sample import Sample
from dtcore.folds import deal
from dtcore.grow.builder import grow
from dtcore.grow.rules import LEARNED_SIDE, SQUARED_ERROR, Rules
from dtcore.model.nodes import Flags, Floats, Indices
from dtcore.threads import spread

_N_RUNS = 3
_ROUNDS_PER_CHECK, _PATIENCE = 3, 2
_MOST_ROUNDS, _FEWEST_ROUNDS = 48, 12
_MOST_STEPS = 2.5e9
"""Rounds are cut to about this many additions; below the fewest there is no boosting."""
_LONGEST_STEP = 5.0
"""Of a logarithm. Newton's step overshoots where a prediction is far too low."""


@dataclass(frozen=True)
class Boosted:
    """The runs' trees, and each row's answer from the run that did not see it."""

    link: "_Link"
    runs: list[list[Member]]
    held_out: Floats

    def __len__(self) -> int:
        return sum(map(len, self.runs))

    def answer(self, values: Floats) -> Floats:
        scores = (add_answers(run, values, self.link.start(values.shape[1])) for run in self.runs)
        return np.asarray(sum(map(self.link.answers, scores)) / len(self.runs))


def boost(sample: Sample, clarity: float, rng: np.random.Generator, jobs: int) -> Boosted | None:
    """None if it would take too long. Trees are deeper and bolder as `clarity` goes from 0 to 1."""
    link, rules, n_rows = _Link(sample), _rules(sample, clarity), sample.n_rows
    steps = (_N_RUNS - 1) * n_rows * rules.max_features * rules.max_depth * link.width
    n_rounds, folds = min(int(_MOST_STEPS / steps), _MOST_ROUNDS), _folds(sample, rng)
    if n_rounds < _FEWEST_ROUNDS or folds.max() < _N_RUNS - 1:
        return None
    runs = [
        _Run(sample, link, rules, 0.18 + 0.15 * clarity, folds == fold, draws, link.start(n_rows))
        for fold, draws in enumerate(rng.spawn(_N_RUNS))
    ]
    scores = link.start(n_rows)
    best = link.answers(scores.copy())
    least, n_kept = deviance(sample, best), 0
    for n_done in range(_ROUNDS_PER_CHECK, n_rounds + 1, _ROUNDS_PER_CHECK):
        spread(_Run.advance, runs, jobs, share=_ROUNDS_PER_CHECK / n_rounds)
        for run in runs:
            np.copyto(scores, run.scores, where=run.unseen[:, None])
        if (loss := deviance(sample, answers := link.answers(scores))) < least:
            best, least, n_kept = answers.copy(), loss, n_done
        elif n_done - n_kept >= _PATIENCE * _ROUNDS_PER_CHECK:
            break
    return Boosted(link, [run.members[:n_kept] for run in runs], best)


def _rules(sample: Sample, clarity: float) -> Rules:
    n_features, n_rows = sample.codes.shape
    deepest = min(max(int(math.log2(n_rows) / 2), 3), 8) + 2 * (sample.n_classes > 5)
    is_small_and_clean = n_rows < 1_000 and clarity > 0.5
    return Rules(
        criterion=SQUARED_ERROR,
        gaps=LEARNED_SIDE,
        max_depth=round(3 + clarity * (deepest - 3)),
        min_leaf_rows=2 if is_small_and_clean else max(10, round((1 - clarity) * n_rows / 600)),
        max_features=math.ceil(n_features / 2),
    )


def _folds(sample: Sample, rng: np.random.Generator) -> Rows:
    order, folds = rng.permutation(sample.n_rows), np.empty(sample.n_rows, np.intp)
    groups = None if sample.groups is None else sample.groups[order]
    folds[order] = deal(sample.y[order], _N_RUNS, groups)
    return folds


class _Link:
    """Scores, which trees add up, and the answers that they stand for.

    They are the logarithms of odds or of a rate, and under squared error the answers themselves.
    Two classes need one score.
    """

    def __init__(self, sample: Sample) -> None:
        self._n_classes, self._power = sample.n_classes, sample.loss.power
        self.is_log = bool(self._n_classes or self._power)
        self._start = np.log(sample.mean + 1e-300) if self.is_log else sample.mean
        self._wanted = sample.outputs
        if self._n_classes == 2:
            self._start, self._wanted = np.diff(self._start), self._wanted[:, 1:].copy()
        self.width = len(self._start)
        blind = np.tile(sample.mean, (sample.n_rows, 1))
        # As if each leaf had one more event's worth of rows that need no step.
        self.damping = dispersion(sample, blind) if self._power else 1.0

    def start(self, n_rows: int) -> Floats:
        return np.tile(self._start, (n_rows, 1))

    def answers(self, scores: Floats) -> Floats:
        found = self._fitted(scores)
        return np.hstack([1 - found, found]) if self._n_classes == 2 else found

    def derivatives(self, scores: Floats) -> tuple[Floats, Floats]:
        """The slope of each row's log-likelihood, and its expected curvature."""
        fitted = self._fitted(scores)
        if self._n_classes:
            return self._wanted - fitted, fitted * (1 - fitted)
        if not self._power:
            return self._wanted - fitted, np.ones(fitted.shape)
        scale = fitted ** (1 - self._power)
        return (self._wanted - fitted) * scale, fitted * scale

    def _fitted(self, scores: Floats) -> Floats:
        if not self.is_log:
            return scores
        if self._n_classes == 2:
            return np.asarray(1 / (1 + np.exp(-scores.clip(-30, 30))))
        odds = np.exp(scores.clip(-300, 300))
        return np.asarray(odds / np.einsum("ij->i", odds)[:, None]) if self._n_classes else odds


@dataclass(frozen=True)
class _Run:
    """Boosting on the rows that are not `unseen`, with one tree a round for all the classes."""

    sample: Sample
    link: _Link
    rules: Rules
    rate: float
    unseen: Flags
    rng: np.random.Generator
    scores: Floats
    members: list[Member] = field(default_factory=list)

    def advance(self) -> None:
        rows = np.arange(self.sample.n_rows, dtype=np.int32)
        for _ in range(_ROUNDS_PER_CHECK):
            (nodes, step), leaves = self._newton_tree(rows)
            if self.link.is_log:
                step = step.clip(-_LONGEST_STEP, _LONGEST_STEP)
            self.members.append(Member(nodes, self.rate * step))
            add_lines(self.scores, rows, self.members[-1].value, leaves)

    def _newton_tree(self, rows: Indices) -> tuple[Member, Indices]:
        """A tree whose leaves hold a damped Newton step, and each row's leaf."""
        sample, damping = self.sample, self.link.damping
        slope, curvature = self.link.derivatives(self.scores)
        weight, seed = sample.weight * ~self.unseen, int(self.rng.integers(2**32))
        # Random thresholds smooth the steps, and the best ones find the sharp edges.
        rules = self.rules._replace(random_splits=len(self.members) % 2 == 0)
        if self.link.width == 1:  # a weighted mean is then the step itself
            steps, weight = slope / curvature, weight * curvature[:, 0]
            nodes, stats = grow(sample.columns, steps, weight, 0, rules, seed=seed)
            step = stats.value * (stats.weight / (stats.weight + damping))[:, None]
            return Member(nodes, step), leaves_of(nodes, sample.values)
        nodes, _ = grow(sample.columns, slope, weight, 0, rules, seed=seed)
        leaves = leaves_of(nodes, sample.values)
        slopes, curvatures = np.zeros((2, len(nodes.share), self.link.width))
        add_lines(slopes, leaves, slope * weight[:, None], rows)
        add_lines(curvatures, leaves, curvature * weight[:, None], rows)
        return Member(nodes, slopes / (curvatures + damping)), leaves
