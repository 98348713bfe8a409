"""A file's batches through a tree: in NumPy at first, since most files end before Numba pays."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from dtcore.cpus import available_cpus
from dtcore.model.block_walk import LEFT_OVER, BlockWalk
from dtcore.model.blocks import Block
from dtcore.model.nodes import Floats
from dtcore.model.tree import Tree
from dtcore.route import Answers, answer, plain

_MOST_NUMPY_STEPS = 50_000_000
"""Cells copied and layers walked in about the time that loading Numba takes."""


class BatchWalker:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._n_steps = 0

    def answer(self, columns: Sequence[Floats], n_rows: int) -> Answers:
        """What `route.answer` gives. Any columns after the tree's features are not read."""
        tree, jobs, n_features = self._tree, available_cpus(), len(self._tree.features)
        self._n_steps += n_rows * (n_features + tree.depth)
        if not tree.depth or self._n_steps > _MOST_NUMPY_STEPS or plain.is_compiled_walk_loaded():
            return answer(tree, columns, n_rows, jobs)
        values = np.array(columns[:n_features], np.float64)
        leaf = self._walk.ends(Block.of(values)).astype(np.int32)
        left = np.flatnonzero(leaf == LEFT_OVER)
        rest = answer(tree, list(values[:, left]), len(left), jobs)
        leaf[left] = rest.leaf
        return replace(rest, leaf=leaf, blended=left[rest.blended])

    @cached_property
    def _walk(self) -> BlockWalk:
        return BlockWalk(self._tree)
