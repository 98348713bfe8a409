"""Whole tables through a tree, by the compiled walk."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.model.nodes import Floats, Indices, Nodes, Stats
from dtcore.model.tree import Tree, likeliest
from dtcore.route.kernels import FORKED, Forks, add_losses, blend_rows, find_ends
from dtcore.threads import spread

_CELLS_PER_BLOCK = 1 << 18


@dataclass(frozen=True)
class Answers:
    """What a tree says of each row. Only rows that were blended need values of their own."""

    tree: Tree
    leaf: Indices  # the node that answers; the heaviest one in a blend
    blended: NDArray[np.intp]
    blended_value: Floats

    def values(self) -> Floats:
        """(n_rows, n_classes) probabilities, or (n_rows, 1) numbers."""
        values = self.tree.stats.value.take(self.leaf, axis=0)
        values[self.blended] = self.blended_value
        return values

    def classes(self) -> NDArray[np.intp]:
        """The index of each row's predicted class."""
        if len(self.leaf) < self.tree.n_nodes:
            return self.tree.choose_classes(self.values())
        classes = self.tree.choose_classes(self.tree.stats.value).take(self.leaf)
        classes[self.blended] = self.tree.choose_classes(self.blended_value)
        return classes

    def predictions(self) -> NDArray[np.generic]:
        """Numbers, or class labels in their own type; text is an array of objects."""
        if not self.tree.classes:
            return self.values()[:, 0]
        text = isinstance(self.tree.classes[0], str)
        return np.array(self.tree.classes, object if text else None).take(self.classes())


def answer(tree: Tree, columns: Sequence[Floats] | Floats, n_rows: int, jobs: int = 1) -> Answers:
    """Walk every row. `columns` has one encoded array for each of the tree's features."""
    nodes, leaf = tree.nodes, np.empty(n_rows, np.int32)
    used = np.flatnonzero(np.bincount(nodes.feature))
    # Rows go in blocks that fit the cache, and hold only the features that the tree reads.
    nodes = nodes._replace(feature=np.searchsorted(used, nodes.feature).astype(np.int32))
    size = max(_CELLS_PER_BLOCK // max(len(used), 1), 1024)

    def walk_block(start: int) -> tuple[NDArray[np.intp], Floats]:
        ends = leaf[start : start + size]
        block = np.empty((len(used), len(ends)))
        for line, feature in zip(block, used.tolist(), strict=True):
            line[:] = columns[feature][start : start + size]
        find_ends(nodes, block, ends)
        forked = np.flatnonzero(ends == FORKED)
        value = np.zeros((len(forked), tree.stats.value.shape[1]))
        if len(forked):
            blend_rows(nodes, tree.stats.value, block, forked, _new_forks(nodes), ends, value)
        return forked + start, value

    starts = range(0, max(n_rows, 1), size)
    blended, values = zip(*spread(walk_block, starts, min(jobs, len(starts))), strict=True)
    return Answers(tree, leaf, np.concatenate(blended), np.concatenate(values))


class Losses(NamedTuple):
    """For each node, the sums of weight * loss and weight * loss² under its own prediction."""

    arriving: Floats  # (n_nodes, 2), of all the rows that reach it
    staying: Floats  # (n_nodes, 2), of those that end there although it has children


def node_losses(
    nodes: Nodes, stats: Stats, values: Floats, y: Floats, weight: Floats, *, absolute: bool
) -> Losses:
    """Send down the rows that have weight. Each piece of a blended row is judged where it lands.

    A row's loss is 0 or 1 for a class, and otherwise its squared or absolute error.
    """
    classify = stats.counts.shape[1] > 0
    guess = likeliest(stats.value).astype(np.float64) if classify else stats.value[:, 0].copy()
    losses = Losses(np.zeros((len(guess), 2)), np.zeros((len(guess), 2)))
    power = 0 if classify else 1 if absolute else 2
    add_losses(nodes, guess, power, values, y, weight, _new_forks(nodes), *losses)
    return losses


def _new_forks(nodes: Nodes) -> Forks:
    return Forks(np.empty(len(nodes.share), np.int32), np.empty(len(nodes.share)))
