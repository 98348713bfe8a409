"""What drift counts of the rows that were sent to one version."""

import math
from collections import Counter
from typing import NamedTuple, Self

import numpy as np

from dtcore.model.blocks import Block
from dtcore.model.nodes import Flags, Floats
from dtcore.model.rows import Row
from dtcore.model.tree import Tree
from dtserve.observers import Answered, repeats
from dtserve.served import Served


class Counts(NamedTuple):
    """The parts of one array, which is how a window keeps them.

    Attributes:
        sent: One number: the rows, answered or refused.
        ends: For each node, the answered rows that ended there. A blended row counts in parts.
        missing: For each feature, the answered rows without a value.
        unseen: For each feature, the rows sent with a category that training never saw.
    """

    sent: Floats
    ends: Floats
    missing: Floats
    unseen: Floats

    @staticmethod
    def size(tree: Tree) -> int:
        return 1 + tree.n_nodes + 2 * len(tree.features)

    @classmethod
    def within(cls, array: Floats, tree: Tree) -> Self:
        return cls(*np.split(array, np.cumsum([1, tree.n_nodes, len(tree.features)])))


class Traffic:
    """Counts that are yet to reach the window. The usual row costs one item in a list."""

    def __init__(self, served: Served) -> None:
        self._served = served
        self._array = np.zeros(Counts.size(served.tree))
        self._counts = Counts.within(self._array, served.tree)
        self._n_sent = 0
        self._leaves: list[int] = []
        self._rejected: Counter[str | None] = Counter()

    def add_answered(self, request: Answered) -> None:
        self.add_sent(request)
        self._leaves += request.alone_leaves
        for leaves in request.short_cuts:
            np.add.at(self._counts.ends, leaves, 1.0)
        counted = self._add_gaps_of_blocks(request.blocks) if request.blocks else ()
        with_gaps = []
        for (index, row), leaf in zip(request.alone.items(), request.alone_leaves, strict=True):
            if row.warnings or None in row.shown:
                if index >= len(counted) or not counted[index]:
                    with_gaps.append(row)
                if index not in request.blends:
                    self._spread(row, leaf)
        if with_gaps:
            for row, n_rows in repeats(with_gaps):
                self._add_gaps(row, n_rows)
        if request.blended_weight is not None:
            np.subtract.at(self._counts.ends, [mean.leaf for mean in request.blends.values()], 1.0)
            self._counts.ends[:] += request.blended_weight

    def add_sent(self, request: Answered) -> None:
        """Count only the rows, and the categories that any were refused for."""
        self._n_sent += len(request.sent)
        if request.rejected:
            self._rejected.update(request.rejected)

    def array(self) -> Floats:
        """All the counts. Call it once."""
        tree, (sent, ends, _, unseen) = self._served.tree, self._counts
        sent += self._n_sent
        ends += np.bincount(np.array(self._leaves, np.intp), minlength=tree.n_nodes)
        unseen += [self._rejected[feature.name] for feature in tree.features]
        return self._array

    def _add_gaps_of_blocks(self, blocks: list[Block]) -> Flags:
        """Count those of the plain rows, and return which rows these are."""
        for block in blocks:
            if not block.complete:
                self._counts.missing[:] += (np.isnan(block.values) & block.plain).sum(axis=1)
        return np.concatenate([block.plain for block in blocks])

    def _add_gaps(self, row: Row, n_rows: int) -> None:
        _, _, missing, unseen = self._counts
        for feature, value in enumerate(row.values):
            if math.isnan(value):
                (missing if row.shown[feature] is None else unseen)[feature] += n_rows

    def _spread(self, row: Row, leaf: int) -> None:
        """Divide a row as training did. All of it in its heaviest leaf would look like drift."""
        if self._served.blends:
            ends = self._counts.ends
            ends[leaf] -= 1
            for node, weight in self._served.ends(row):
                ends[node] += weight
