"""A short cut past `walk` in NumPy alone, for rows that each node's own split decides."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.model.blocks import Block, widen
from dtcore.model.nodes import BLEND, ROOT, Floats, is_leaf, parents
from dtcore.model.tree import Tree

Ends = NDArray[np.intp]

LEFT_OVER = -1
"""The end of a row that is not plain, or needs a surrogate, a fallback or an inner node."""

_LAYERS_BETWEEN_LOOKS = 10  # at whether all rows have arrived


class BlockWalk:
    """Moves all rows down one layer at a time.

    Its arrays have a last element for LEFT_OVER. There, and in a leaf, every value takes branch 0,
    which leads back to the same place.
    """

    def __init__(self, tree: Tree) -> None:
        nodes, size = tree.nodes, tree.n_nodes + 1
        inner = np.flatnonzero(~is_leaf(nodes))
        own = nodes.split_start[inner]
        self._depth = tree.depth
        self._inner = np.zeros(size, np.bool_)
        self._inner[inner] = True
        self._first_child = np.append(np.arange(tree.n_nodes), LEFT_OVER)
        self._first_child[inner] = nodes.child_start[inner]
        self._feature = np.zeros(size, np.intp)
        self._feature[inner] = nodes.feature[own]
        self._threshold = np.full(size, np.inf)
        self._threshold[inner] = nodes.threshold[own]

        unusable = (nodes.fallback[parents(nodes)] == BLEND) & (nodes.share <= 0)
        self._unusable = np.append(unusable, False) if unusable.any() else None

        n_levels = np.diff(nodes.level_start)
        self._nominal = np.zeros(size, np.bool_)
        self._nominal[inner] = n_levels[own] > 0
        self._any_nominal = bool(self._nominal.any())
        self._plain_root = tree.depth > 0 and not self._any_nominal
        # A level's key is its split's offset plus the level, so keys rise throughout.
        stride = max(len(feature.categories) for feature in tree.features)
        self._offset = np.zeros(size, np.int64)
        self._offset[inner] = own.astype(np.int64) * stride
        self._keys = np.repeat(np.arange(len(n_levels)) * stride, n_levels) + nodes.level
        self._branch = nodes.branch

    def ends(self, block: Block) -> Ends:
        """Each row's leaf, or LEFT_OVER."""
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
            if self._any_nominal:
                by_level = np.flatnonzero(self._nominal[at] & ~np.isnan(value))
                below[by_level] = self._child_by_level(at[by_level], value[by_level])
            if any_missing:
                below[self._inner[at] & np.isnan(value)] = LEFT_OVER
            if self._unusable is not None:
                below[self._unusable[below]] = LEFT_OVER
            at = below
        return np.asarray(at)

    def _child_by_level(self, at: Ends, levels: Floats) -> Ends:
        keys = self._offset[at] + levels.astype(np.int64)
        found = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        child = self._first_child[at] + self._branch[found]
        return np.where(self._keys[found] == keys, child, LEFT_OVER)

    @cached_property
    def _narrow_threshold(self) -> Floats:
        """The highest float32 that goes left once it is widened. That spares widening the rows."""
        with np.errstate(over="ignore"):
            nearest = self._threshold.astype(np.float32)
            lower = np.nextafter(nearest, np.float32(-np.inf))
        return np.where(widen(nearest) > self._threshold, lower, nearest).astype(np.float64)
