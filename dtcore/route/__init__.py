"""Whole tables through a tree, by the compiled walk, which is loaded only when it pays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from dtcore.model.float32 import narrow_thresholds
from dtcore.model.loss import Loss
from dtcore.model.nodes import Floats, Indices, Nodes, Stats
from dtcore.model.tree import Tree, likeliest
from dtcore.route import plain
from dtcore.threads import spread

_CELLS_PER_BLOCK = 1 << 17
_SMALL_TREE = 1024  # nodes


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

    def distinct(self) -> tuple[Floats, NDArray[np.intp]]:
        """`values` with one line for each node that answers or blend, and each row's line."""
        used = np.bincount(self.leaf) > 0
        line = (used.cumsum() - 1).take(self.leaf)
        line[self.blended] = used.sum() + np.arange(len(self.blended))
        return np.vstack([self.tree.stats.value[used.nonzero()], self.blended_value]), line

    def classes(self) -> NDArray[np.intp]:
        """The index of each row's predicted class."""
        if len(self.leaf) < self.tree.n_nodes:
            return self.tree.choose_classes(self.values())
        classes = self.tree.choose_classes(self.tree.stats.value).take(self.leaf)
        classes[self.blended] = self.tree.choose_classes(self.blended_value)
        return classes

    def probabilities_of(self, classes: NDArray[np.intp]) -> Floats:
        """The probability of one class for each row."""
        found = self.tree.stats.value[self.leaf, classes]
        found[self.blended] = self.blended_value[range(len(self.blended)), classes[self.blended]]
        return found

    def predictions(self) -> NDArray[np.generic]:
        """Numbers, or class labels in their own type; text is an array of objects."""
        if not self.tree.classes:
            return self.values()[:, 0]
        return self.tree.class_array.take(self.classes())

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """One tree's answers to several batches, as if they had been one."""
        starts = accumulate((len(part.leaf) for part in parts), initial=0)
        return cls(
            parts[0].tree,
            np.concatenate([part.leaf for part in parts]),
            np.concatenate([part.blended + at for part, at in zip(parts, starts, strict=False)]),
            np.concatenate([part.blended_value for part in parts]),
        )


def answer(tree: Tree, columns: Sequence[Floats] | Floats, n_rows: int, jobs: int = 1) -> Answers:
    """Walk every row. `columns` has one encoded array, float64 or float32, for each feature."""
    nodes, block_size, read_block = _blocks(_for_float32(tree.nodes, columns), columns)
    n_outputs = tree.stats.value.shape[1]
    if plain.is_cheaper(n_rows * (tree.depth + 1)):
        found = plain.find_ends(nodes, read_block(0, n_rows))
        if found is not None:
            unblended = np.empty(0, np.intp), np.empty((0, n_outputs))
            return Answers(tree, np.array(found, np.int32), *unblended)

    from dtcore.route.kernels import FORKED, blend_rows, find_ends, new_forks, short_cuts

    leaf, cuts = np.empty(n_rows, np.int32), short_cuts(nodes)

    def walk_block(start: int) -> tuple[NDArray[np.intp], Floats]:
        ends = leaf[start : start + block_size]
        block = read_block(start, start + len(ends))
        find_ends(nodes, block, ends, cuts)
        forked = np.flatnonzero(ends == FORKED)
        value = np.zeros((len(forked), n_outputs))
        if len(forked):
            blend_rows(nodes, tree.stats.value, block, forked, new_forks(nodes), ends, value)
        return forked + start, value

    starts = range(0, max(n_rows, 1), block_size)
    blended, values = zip(*spread(walk_block, starts, min(jobs, len(starts))), strict=True)
    return Answers(tree, leaf, np.concatenate(blended), np.concatenate(values))


def _for_float32(nodes: Nodes, columns: Sequence[Floats] | Floats) -> Nodes:
    """Nodes that send the values of any float32 columns where their decimals would go."""
    arrays = [columns] if isinstance(columns, np.ndarray) else columns
    narrow = np.array([array.dtype.type is np.float32 for array in arrays], np.bool_)
    if not narrow.any():
        return nodes
    narrow = np.broadcast_to(narrow, len(columns))[nodes.feature]
    threshold = np.where(narrow, narrow_thresholds(nodes.threshold), nodes.threshold)
    return nodes._replace(threshold=threshold)


def _blocks(
    nodes: Nodes, columns: Sequence[Floats] | Floats
) -> tuple[Nodes, int, Callable[[int, int], Floats]]:
    """Nodes that read blocks, the rows in one that fits the cache, and what reads a range."""
    if isinstance(columns, np.ndarray) and columns.flags.f_contiguous:
        # Each row's values lie together already. A large tree reads so many of them that a copy,
        # which brings them into the cache in order, pays. Kernels need a writable array too.
        copy = len(nodes.share) > _SMALL_TREE or not columns.flags.writeable
        n_lines = len(columns)

        def read_block(start: int, end: int) -> Floats:
            return np.array(columns[:, start:end], np.float64, copy=copy or None, order="F")
    else:
        used = np.flatnonzero(np.bincount(nodes.feature))
        nodes = nodes._replace(feature=np.searchsorted(used, nodes.feature).astype(np.int32))
        n_lines = len(used)

        def read_block(start: int, end: int) -> Floats:
            lines = [columns[feature][start:end] for feature in used.tolist()]
            return np.array(lines, np.float64).reshape(n_lines, end - start)

    return nodes, max(_CELLS_PER_BLOCK // max(n_lines, 1), 1024), read_block


class Losses(NamedTuple):
    """For each node, the sums of weight * loss and weight * loss² under its own prediction.

    The second sum is times any exposure, since a row is one observation however long it was seen.
    """

    arriving: Floats  # (n_nodes, 2), of all the rows that reach it
    staying: Floats  # (n_nodes, 2), of those that end there although it has children


def node_losses(
    nodes: Nodes,
    stats: Stats,
    values: Floats,
    y: Floats,
    weight: Floats,
    loss: Loss,
    exposure: Floats | None = None,
) -> Losses:
    """Send down the rows that have weight. Each piece of a blended row is judged where it lands.

    A row's loss is 0 or 1 for a class, and otherwise as `loss` has it.
    """
    from dtcore.route.kernels import add_losses, new_forks

    classify = stats.counts.shape[1] > 0
    guess = likeliest(stats.value).astype(np.float64) if classify else stats.value[:, 0].copy()
    losses = Losses(np.zeros((len(guess), 2)), np.zeros((len(guess), 2)))
    measure = classify, float(loss.power), loss.quantile or 0.0
    rows = values, y, weight, np.empty(0) if exposure is None else exposure
    add_losses(nodes, guess, *measure, *rows, new_forks(nodes), *losses)
    return losses
