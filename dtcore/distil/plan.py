"""A tree in the making: tests of binned columns, which can still be changed and cut."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dtcore.distil.kernels import FlatPlan, Rows, descend
from dtcore.distil.sample import Sample
from dtcore.model.nodes import Flags, Indices
from dtcore.model.reshape import starts_of


class Test(NamedTuple):
    feature: int
    right: Flags  # for each bin, and last for a missing value

    def equals(self, other: "Test") -> bool:
        return self.feature == other.feature and bool((self.right == other.right).all())

    def divide(self, sample: Sample, rows: Rows) -> tuple[Rows, Rows]:
        right = self.right[sample.codes[self.feature, rows]]
        return rows[~right], rows[right]


@dataclass(eq=False)
class Plan:
    """A leaf, or a test with the plans of its two sides."""

    test: Test | None = None
    sides: tuple["Plan", ...] = ()

    def nodes(self) -> list["Plan"]:
        """All of them, breadth first."""
        found = [self]
        for node in found:
            found += node.sides
        return found

    @property
    def n_leaves(self) -> int:
        return (len(self.nodes()) + 1) // 2


class Lookup:
    """The leaves that rows reach in a plan, as it was when this was made."""

    def __init__(self, plan: Plan) -> None:
        self.nodes = plan.nodes()
        self.number = {node: at for at, node in enumerate(self.nodes)}
        children = [
            node.test.right + np.int32(self.number[node.sides[0]]) if node.test else _NO_CHILDREN
            for node in self.nodes
        ]
        self._flat = FlatPlan(
            np.array([node.test.feature if node.test else -1 for node in self.nodes], np.int32),
            starts_of(np.array(list(map(len, children)))),
            np.concatenate(children),
        )

    def leaves(self, sample: Sample, rows: Rows, start: Plan) -> Indices:
        leaves = np.empty(len(rows), np.int32)
        descend(self._flat, sample.codes, rows, self.number[start], leaves)
        return leaves


_NO_CHILDREN = np.empty(0, np.int32)
