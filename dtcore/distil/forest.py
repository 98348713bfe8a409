"""Extremely randomised trees (Geurts et al. 2006), the best teacher of clean tables."""

import math
from typing import NamedTuple

import numpy as np

from dtcore.distil.ensemble import Member, add_answers, leaves_of
from dtcore.distil.kernels import add_lines
from dtcore.distil.sample import Sample
from dtcore.grow.builder import grow
from dtcore.grow.rules import GINI, LEARNED_SIDE, SQUARED_ERROR, Rules
from dtcore.model.nodes import Flags, Floats, Indices, layers, parents
from dtcore.threads import spread

_IN_BAG = 0.85
_NUMBERS_PER_TREE = 1_000_000


class _Bagged(NamedTuple):
    member: Member
    weight: Floats  # of each node
    unseen: Indices  # the rows that it was not grown on
    leaves: Indices  # where those end


class Forest:
    """Trees on random parts of a sample, which also answer the rows that they did not see."""

    def __init__(self, sample: Sample, rng: np.random.Generator, jobs: int) -> None:
        sample.columns, sample.values  # noqa: B018 - made once, before the threads share them
        draws = rng.spawn(30 if sample.n_rows < 5_000 else 16)
        self._sample = sample
        self._trees = spread(lambda each: _random_tree(sample, each), draws, jobs, share=1)

    def __len__(self) -> int:
        return len(self._trees)

    def answer(self, values: Floats) -> Floats:
        total = np.zeros((values.shape[1], len(self._sample.mean)))
        return add_answers([tree.member for tree in self._trees], values, total) / len(self)

    def held_out(self) -> tuple[Floats, Flags]:
        """Each row's answer from the trees that did not see it, and whether there are any."""
        total = np.zeros((self._sample.n_rows, len(self._sample.mean)))
        n_votes = np.zeros(len(total))
        for tree in self._trees:
            add_lines(total, tree.unseen, tree.member.value, tree.leaves)
            n_votes[tree.unseen] += 1
        total[n_votes == 0] = self._sample.mean
        return total / n_votes.clip(min=1)[:, None], n_votes > 0

    def gains(self) -> Floats:
        """What the splits of each feature gain."""
        splits = [tree.member.nodes for tree in self._trees]
        n_features = len(self._sample.bins)
        return np.asarray(sum(np.bincount(n.feature, n.merit, n_features) for n in splits))

    def shrink(self, strength: float) -> None:
        """Damp each split's effect, the more the fewer rows it had (Agarwal et al. 2022).

        A split of `strength` rows keeps half.
        """
        for (nodes, value), weight, _, _ in self._trees:
            parent = parents(nodes)
            effect = (value - value[parent]) / (1 + strength / weight[parent])[:, None]
            for layer in layers(nodes)[1:]:
                value[layer] = value[parent[layer]] + effect[layer]


def greedy_error(sample: Sample, rng: np.random.Generator) -> float:
    """The error rate of one greedy tree on rows that it did not see."""
    tree = _bagged_tree(sample, Rules(GINI, gaps=LEARNED_SIDE), rng)
    wrong = tree.member.value.argmax(axis=1)[tree.leaves] != sample.y[tree.unseen]
    return float(wrong @ sample.weight[tree.unseen] / (sample.weight[tree.unseen].sum() or 1.0))


def _random_tree(sample: Sample, rng: np.random.Generator) -> _Bagged:
    n_features, n_rows = sample.codes.shape
    smooth = 3 if n_rows >= 5_000 and not sample.n_classes else 1
    rules = Rules(
        criterion=GINI if sample.n_classes else SQUARED_ERROR,
        gaps=LEARNED_SIDE,
        min_leaf_rows=max(smooth, math.ceil(n_rows * sample.n_classes / _NUMBERS_PER_TREE)),
        max_features=math.ceil(n_features / 2) if sample.n_classes else n_features,
        random_splits=True,
    )
    return _bagged_tree(sample, rules, rng)


def _bagged_tree(sample: Sample, rules: Rules, rng: np.random.Generator) -> _Bagged:
    drawn = sample.draw(rng)
    bag = drawn <= max(_IN_BAG, drawn.min())
    weight, seed = sample.weight * bag, int(rng.integers(2**32))
    nodes, stats = grow(sample.columns, sample.y, weight, sample.n_classes, rules, seed=seed)
    unseen = np.flatnonzero(~bag).astype(np.int32)
    leaves = leaves_of(nodes, sample.values.take(unseen, axis=1))
    return _Bagged(Member(nodes, stats.value), stats.weight, unseen, leaves)
