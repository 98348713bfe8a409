"""A short cut past `walk` in NumPy alone, for rows that take one branch at every node."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.model.blocks import Block
from dtcore.model.float32 import narrow_thresholds
from dtcore.model.nodes import BLEND, ROOT, Flags, Floats, is_leaf, parents
from dtcore.model.tree import Tree
from dtcore.model.walk import NO_SPLIT

Ends = NDArray[np.intp]

LEFT_OVER = -1
"""The end of a row that the short cut does not answer."""

_LAYERS_BETWEEN_LOOKS = 10  # at whether all rows have arrived


class Detours(NamedTuple):
    """Steps that a node's own split did not decide."""

    row: Ends
    place: Ends  # in the row's path
    child: Ends  # that the step led to
    split: Ends  # the surrogate that decided, or NO_SPLIT for the fallback


class BlockWalk:
    """Moves all rows down one layer at a time.

    Its arrays of nodes have a last element for LEFT_OVER. There, and in a leaf, every value takes
    branch 0, which leads back to the same place.
    """

    def __init__(self, tree: Tree) -> None:
        self._nodes = nodes = tree.nodes
        self._depth = tree.depth
        self._inner = inner = np.append(~is_leaf(nodes), False)
        self._own = nodes.split_start[inner]
        self._first_child = np.append(np.arange(tree.n_nodes), LEFT_OVER)
        self._first_child[inner] = nodes.child_start[inner]
        self._feature = self._by_node(nodes.feature.astype(np.intp), 0)
        self._threshold = self._by_node(nodes.threshold, np.inf)

        unusable = (nodes.fallback[parents(nodes)] == BLEND) & (nodes.share <= 0)
        self._unusable = np.append(unusable, False) if unusable.any() else None

        n_levels = np.diff(nodes.level_start)
        self._lists_levels = n_levels > 0
        self._nominal = self._by_node(self._lists_levels, False)
        self._any_nominal = bool(self._nominal.any())
        self._plain_root = tree.depth > 0 and not self._any_nominal
        # A level's key is its split's number times the stride, plus the level, so keys rise.
        self._stride = max((len(feature.categories) for feature in tree.features), default=0)
        self._keys = np.repeat(np.arange(len(n_levels)) * self._stride, n_levels) + nodes.level

    def ends(self, block: Block, detours: list[Detours] | None = None) -> Ends:
        """Each row's leaf, or LEFT_OVER: if it is not plain, is blended or ends in an inner node.

        Args:
            detours: If given, those of each layer are added to it.
        """
        cells = block.values.ravel("K")
        feature_step, row_step = (stride // cells.itemsize for stride in block.values.strides)
        rows, column_start = np.arange(len(block.plain)) * row_step, self._feature * feature_step
        any_missing, threshold = not block.complete and np.isnan(cells).any(), self._threshold
        if (n_narrow := np.count_nonzero(block.narrow)) == len(block.narrow):
            threshold = self._narrow_threshold
        elif n_narrow:
            threshold = np.where(block.narrow[self._feature], self._narrow_threshold, threshold)
        # While all rows are at the root, its own column and threshold serve them all.
        at: Any = (
            ROOT if block.complete and self._plain_root else np.where(block.plain, ROOT, LEFT_OVER)
        )
        for depth in range(1, self._depth + 1):
            if depth % _LAYERS_BETWEEN_LOOKS == 0 and not self._inner[at].any():
                break
            value = cells.take(column_start.take(at) + rows)  # sooner done than by indexing
            below = self._first_child.take(at) + (value > threshold.take(at))
            if any_missing or self._any_nominal:
                undecided = self._inner.take(at) & np.isnan(value)
                if self._any_nominal:
                    asked = np.flatnonzero(self._nominal.take(at) & ~undecided)
                    node = at[asked]
                    branch, listed = self._by_level(self._nodes.split_start[node], value[asked])
                    below[asked], undecided[asked] = self._first_child[node] + branch, ~listed
                if len(left := np.flatnonzero(undecided)):
                    below[left], split = self._settle(block, left, at[left])
                    if detours is not None:
                        detours.append(
                            Detours(left, np.full(len(left), depth - 1), below[left], split)
                        )
            if self._unusable is not None:
                below[self._unusable[below]] = LEFT_OVER
            at = below
        return np.asarray(at)

    def branches(self, splits: NDArray[Any], values: Floats) -> tuple[Ends, Flags]:
        """The branch that each node's own split gives a value, or 0; and whether it gives one."""
        branch = (values > self._nodes.threshold.take(splits)).astype(np.intp)
        decided = ~np.isnan(values)
        if self._any_nominal:
            asked = np.flatnonzero(self._lists_levels.take(splits) & decided)
            branch[asked], decided[asked] = self._by_level(splits[asked], values[asked])
        return branch * decided, decided

    def _settle(self, block: Block, rows: Ends, at: Ends) -> tuple[Ends, Ends]:
        """The children that rows go to by surrogates or else fallbacks, and the deciding splits."""
        nodes = self._nodes
        branch, decider = nodes.fallback[at], np.full(len(rows), NO_SPLIT)
        places, split, end = np.arange(len(rows)), nodes.split_start[at], nodes.split_start[at + 1]
        still_open = np.ones(len(rows), np.bool_)
        while len(kept := np.flatnonzero(still_open & (split + 1 < end))):
            places, split, end = places[kept], split[kept] + 1, end[kept]
            feature = nodes.feature[split]
            value, threshold = block.values[feature, rows[places]], nodes.threshold[split]
            if block.narrow.any():
                threshold = np.where(block.narrow[feature], self._narrowed[split], threshold)
            side = ((value > threshold) != nodes.flipped[split]).astype(np.int32)
            still_open = np.isnan(value)
            if len(asked := np.flatnonzero(self._lists_levels[split] & ~still_open)):
                side[asked], listed = self._by_level(split[asked], value[asked])
                still_open[asked] = ~listed
            branch[places] = np.where(still_open, branch[places], side)
            decider[places] = np.where(still_open, NO_SPLIT, split)
        return np.where(branch == BLEND, LEFT_OVER, self._first_child[at] + branch), decider

    def _by_level(self, splits: NDArray[Any], levels: Floats) -> tuple[NDArray[Any], Flags]:
        """The branch that each nominal split gives a level, and whether it lists that at all."""
        keys = splits.astype(np.int64) * self._stride + levels.astype(np.int64)
        found = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        return self._nodes.branch[found], self._keys[found] == keys

    def _by_node(self, by_split: NDArray[Any], in_leaf: float) -> NDArray[Any]:
        found = np.full(len(self._inner), in_leaf, by_split.dtype)
        found[self._inner] = by_split[self._own]
        return found

    @cached_property
    def _narrowed(self) -> Floats:
        return narrow_thresholds(self._nodes.threshold)

    @cached_property
    def _narrow_threshold(self) -> Floats:
        return self._by_node(self._narrowed, np.inf)
