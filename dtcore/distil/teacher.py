"""The ensemble that labels made-up rows: extremely randomised trees and boosted trees, averaged.

The first are best on clean tables and the second on noisy ones, and their mean beats both.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dtcore import progress
from dtcore.distil.chance import shows_skill
from dtcore.distil.kernels import add_lines
from dtcore.distil.sample import Sample
from dtcore.grow.builder import grow
from dtcore.grow.rules import GINI, LEARNED_SIDE, SQUARED_ERROR, Rules
from dtcore.model.nodes import Floats, Indices, Nodes, Stats, layers, parents
from dtcore.route.kernels import find_ends
from dtcore.threads import spread

_IN_BAG = 0.85
_SHRINKING, _SLOWING = 20, 0.8
"""How much doubt smooths the forest and slows the boosting, or they would teach the noise."""
_NUMBERS_PER_TREE = 1_000_000
_MOST_ROUNDS, _FEWEST_ROUNDS = 100, 25
_BOOSTING_STEPS = 2.5e9
"""Rounds are cut to about this many additions; below the fewest there is no boosting."""


class _Member(NamedTuple):
    nodes: Nodes
    value: Floats  # (n_nodes, n_outputs)

    def add_to(self, total: Floats, values: Floats) -> None:
        add_lines(
            total, np.arange(len(total), dtype=np.int32), self.value, _ends(self.nodes, values)
        )


def _ends(nodes: Nodes, values: Floats) -> Indices:
    ends = np.empty(values.shape[1], np.int32)
    find_ends(nodes, values, ends)
    return ends


@dataclass(frozen=True)
class Teacher:
    """The trained ensemble.

    Attributes:
        noise: The forest's error rate, or mean squared error, on rows that its trees did not see.
        doubt: That as a share of the error of always giving one answer; at most 1.
        skilled: Whether it does better on those rows than luck would.
        importance: Of each feature; the sum is 1.
    """

    n_classes: int
    forest: list[_Member]
    boosted: list[_Member]
    noise: float
    doubt: float
    skilled: bool
    importance: Floats

    def answer(self, values: Floats) -> Floats:
        """(n_rows, n_classes) probabilities, or (n_rows, 1) numbers."""
        votes = _total(self.forest, values) / len(self.forest)
        if not self.boosted:
            return votes
        return (votes + _link(_total(self.boosted, values), self.n_classes)) / 2


def greedy_error(sample: Sample, rng: np.random.Generator) -> float:
    """The error rate of one greedy tree on rows that it did not see, to set beside `noise`."""
    bag = rng.permutation(sample.n_rows) < max(int(_IN_BAG * sample.n_rows), 1)
    rules = Rules(GINI, gaps=LEARNED_SIDE)
    nodes, stats = grow(sample.columns, sample.y, sample.weight * bag, sample.n_classes, rules)
    wrong = stats.value.argmax(axis=1)[_ends(nodes, sample.values)] != sample.y
    return float(wrong[~bag] @ sample.weight[~bag] / (sample.weight[~bag].sum() or 1.0))


def _total(members: list[_Member], values: Floats) -> Floats:
    total = np.zeros((values.shape[1], members[0].value.shape[1]))
    for member in members:
        member.add_to(total, values)
    return total


def train_teacher(sample: Sample, rng: np.random.Generator, jobs: int) -> Teacher:
    n_trees = 30 if sample.n_rows < 5_000 else 16
    boosting, *bagging = rng.spawn(1 + n_trees)
    bags = [each.random(sample.n_rows) < _IN_BAG for each in bagging]
    seeds = [int(each.integers(2**32)) for each in bagging]
    sample.columns  # noqa: B018 - made once, before the threads share it

    def train(at: int) -> tuple[Nodes, Stats]:
        return _random_tree(sample, sample.weight * (bags[at] | ~bags[at].any()), seeds[at])

    trees = spread(train, range(n_trees), jobs, share=0.5)
    gains = np.full(len(sample.bins), 1e-300)
    total, n_votes = np.zeros((sample.n_rows, sample.n_classes or 1)), np.zeros(sample.n_rows)
    for (nodes, stats), bag in zip(trees, bags, strict=True):
        gains += np.bincount(nodes.feature, nodes.merit, len(gains))
        unseen = np.flatnonzero(~bag).astype(np.int32)
        add_lines(total, unseen, stats.value, _ends(nodes, sample.values.take(unseen, axis=1)))
        n_votes += ~bag
    total /= n_votes.clip(min=1)[:, None]
    judged = sample.weight * (n_votes > 0)
    noise, doubt = _errors(sample, total, judged / (judged.sum() or 1.0))
    skilled = shows_skill(total, sample.y, judged, sample.n_classes)
    forest = [_shrunk(*tree, _SHRINKING * doubt**2) for tree in trees]
    del trees
    with progress.part(0.5):
        boosted = _boost(sample, boosting, 1 - _SLOWING * doubt, jobs) if skilled else []
    return Teacher(sample.n_classes, forest, boosted, noise, doubt, skilled, gains / gains.sum())


def _errors(sample: Sample, guesses: Floats, shares: Floats) -> tuple[float, float]:
    """The `noise` and the `doubt` of (n_rows, n_outputs) guesses."""
    y = sample.y
    if sample.n_classes:
        noise = shares @ (guesses.argmax(axis=1) != y)
        blind = 1 - np.bincount(y.astype(np.intp), shares).max()
    else:
        noise, blind = shares @ (guesses[:, 0] - y) ** 2, shares @ (y - shares @ y) ** 2
    return float(noise), float(noise / blind) if noise < blind else 1.0


def _shrunk(nodes: Nodes, stats: Stats, strength: float) -> _Member:
    """Damp each split's effect, the more the fewer rows it had (Agarwal et al. 2022).

    That is done in place. A split of `strength` rows keeps half.
    """
    parent, value = parents(nodes), stats.value
    effect = (value - value[parent]) / (1 + strength / stats.weight[parent])[:, None]
    for layer in layers(nodes)[1:]:
        value[layer] = value[parent[layer]] + effect[layer]
    return _Member(nodes, value)


def _random_tree(sample: Sample, weight: Floats, seed: int) -> tuple[Nodes, Stats]:
    n_features, n_rows = sample.codes.shape
    smooth = 3 if n_rows >= 5_000 and not sample.n_classes else 1
    rules = Rules(
        criterion=GINI if sample.n_classes else SQUARED_ERROR,
        gaps=LEARNED_SIDE,
        min_leaf_rows=max(smooth, math.ceil(n_rows * sample.n_classes / _NUMBERS_PER_TREE)),
        max_features=math.ceil(n_features / 2) if sample.n_classes else n_features,
        random_splits=True,
    )
    return grow(sample.columns, sample.y, weight, sample.n_classes, rules, seed=seed)


def _boost(sample: Sample, rng: np.random.Generator, pace: float, jobs: int) -> list[_Member]:
    """Stochastic gradient boosting (Friedman 2002), with one tree a round for all the classes."""
    (n_features, n_rows), n_classes = sample.codes.shape, sample.n_classes
    rules = Rules(
        criterion=SQUARED_ERROR,
        gaps=LEARNED_SIDE,
        max_depth=min(max(int(math.log2(n_rows) / 2), 3), 8) + 2 * (n_classes > 5),
        min_leaf_rows=2 if n_rows < 1_000 else 10,
        max_features=math.ceil(n_features / 2),
    )
    steps = n_rows * rules.max_features * rules.max_depth * max(n_classes, 1)
    n_rounds = min(int(_BOOSTING_STEPS / steps), _MOST_ROUNDS)
    if n_rounds < _FEWEST_ROUNDS:
        return []
    rate = pace * (0.15 if n_rows < 3_000 else 0.25)
    wanted = 1.0 * (sample.y[:, None] == np.arange(n_classes)) if n_classes else sample.y[:, None]
    start = np.average(wanted, axis=0, weights=sample.weight)
    start = np.log(start + 1e-6) if n_classes else start
    scores, members = np.tile(start, (n_rows, 1)), list[_Member]()
    rows = np.arange(n_rows, dtype=np.int32)
    for _ in range(n_rounds):
        guess = _link(scores, n_classes)
        residual, bag = wanted - guess, np.less(rng.random(n_rows), 0.7)
        weight = sample.weight * (bag | ~bag.any())
        with progress.part(1 / n_rounds):
            targets = residual[:, 1] if n_classes == 2 else residual
            nodes, _ = grow(
                sample.columns, targets, weight, 0, rules, seed=int(rng.integers(2**32)), jobs=jobs
            )
        # A damped Newton step in each leaf. Two classes move apart, so each goes half the way.
        ends, shape = _ends(nodes, sample.values), (len(nodes.share), len(start))
        gradient, curvature = np.zeros(shape), np.ones(shape)
        add_lines(gradient, ends, residual * weight[:, None], rows)
        add_lines(
            curvature, ends, (guess * (1 - guess) if n_classes else 1.0) * weight[:, None], rows
        )
        step = rate / (2 if n_classes == 2 else 1) * gradient / curvature
        add_lines(scores, rows, step, ends)
        members.append(_Member(nodes, step if members else step + start))
    return members


def _link(scores: Floats, n_classes: int) -> Floats:
    """Boosted scores as probabilities, or as they are in regression."""
    if not n_classes:
        return scores
    odds = np.exp(scores.clip(-300, 300))
    return np.asarray(odds / np.einsum("ij->i", odds)[:, None])
