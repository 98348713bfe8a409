"""The rows that reach a node, as one range of values for each feature tested on the way there.

A box is exact for the values that decide a test by themselves. A value that leaves the choice to
a surrogate or to a blend is in no range.
"""

import math
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from dtcore.model.nodes import BLEND, PRESENCE, ROOT, Nodes, children
from dtcore.model.tree import Tree


class Gaps(IntEnum):
    """Whether a missing value passes. Of several tests, the lowest holds."""

    NEVER = 0
    MAYBE = 1  # surrogates decide, or a part of the row passes
    ALWAYS = 2


class Range(NamedTuple):
    """The values of one feature with `low < value <= high`, and among `levels` if it has any."""

    low: float = -math.inf
    high: float = math.inf
    levels: frozenset[int] | None = None
    gaps: Gaps = Gaps.ALWAYS

    def __and__(self, other: "Range") -> "Range":
        levels = other.levels if self.levels is None else self.levels
        if levels is not None and other.levels is not None:
            levels &= other.levels
        low, high = max(self.low, other.low), min(self.high, other.high)
        return Range(low, high, levels, min(self.gaps, other.gaps))

    @property
    def empty(self) -> bool:
        """Whether no known value lies in it."""
        return self.low >= self.high or self.levels == frozenset()

    def holds(self, value: float) -> bool:
        """Whether an encoded value, NaN included, is sure to pass."""
        if math.isnan(value):
            return self.gaps is Gaps.ALWAYS
        return self.low < value <= self.high and (self.levels is None or value in self.levels)


Box = dict[int, Range]
"""Ranges by feature index, in the order in which the path first tests them."""


def stated_ranges(nodes: Nodes, split: int, n_branches: int) -> list[Range]:
    """For each branch, the values that a split itself sends there."""
    listed = slice(nodes.level_start[split], nodes.level_start[split + 1])
    if listed.start == listed.stop:
        threshold = float(nodes.threshold[split])
        sides = [Range(high=threshold, gaps=Gaps.NEVER), Range(low=threshold, gaps=Gaps.NEVER)]
        return sides[::-1] if nodes.flipped[split] else sides
    groups: list[list[int]] = [[] for _ in range(n_branches)]
    for level, branch in zip(nodes.level[listed], nodes.branch[listed], strict=True):
        groups[branch].append(int(level))
    return [Range(levels=frozenset(group), gaps=Gaps.NEVER) for group in groups]


def tested_feature(nodes: Nodes, node: int) -> int:
    """The feature of an inner node's own split."""
    return int(nodes.feature[nodes.split_start[node]])


def unlisted(tree: Tree, node: int) -> frozenset[int]:
    """The levels that an inner node's own split gives no branch."""
    nodes, split = tree.nodes, tree.nodes.split_start[node]
    listed = nodes.level[nodes.level_start[split] : nodes.level_start[split + 1]].tolist()
    n_levels = len(tree.features[nodes.feature[split]].categories) if listed else 0
    return frozenset(range(n_levels)).difference(listed)


def branch_ranges(tree: Tree, node: int) -> list[Range]:
    """For each branch of an inner node, the values that take it, by its split or its fallback."""
    nodes, split, below = tree.nodes, tree.nodes.split_start[node], children(tree.nodes, node)
    ranges, fallback = stated_ranges(nodes, split, len(below)), nodes.fallback[node]
    if fallback == BLEND:
        return [
            stated._replace(gaps=Gaps.MAYBE) if nodes.share[child] else stated
            for stated, child in zip(ranges, below, strict=True)
        ]
    if nodes.split_start[node + 1] > split + 1 and nodes.threshold[split] != PRESENCE:
        return [stated._replace(gaps=Gaps.MAYBE) for stated in ranges]
    low, high, levels, _ = ranges[fallback]
    ranges[fallback] = Range(low, high, None if levels is None else levels | unlisted(tree, node))
    return ranges


def narrowed(box: Box, feature: int, to: Range) -> Box:
    """A box after one more test."""
    return box | {feature: box.get(feature, Range()) & to}


def boxes(tree: Tree) -> Iterator[tuple[int, Box]]:
    """Every node with its box, depth first and in the order of the branches."""
    stack: list[tuple[int, Box]] = [(ROOT, {})]
    while stack:
        node, box = stack.pop()
        yield node, box
        if below := children(tree.nodes, node):
            feature = tested_feature(tree.nodes, node)
            branches = zip(below, branch_ranges(tree, node), strict=True)
            stack += reversed([(child, narrowed(box, feature, to)) for child, to in branches])
