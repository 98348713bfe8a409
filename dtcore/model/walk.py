"""The one definition of which branch a row takes.

These functions keep to the subset of Python that Numba compiles. The service runs them as they
are, one row at a time, and `dtcore.route` compiles them for whole tables.
"""

from collections.abc import Sequence
from typing import Any

from dtcore.model.nodes import BLEND, Nodes

UNDECIDED = -2
"""The branch from a split that has no answer for a value."""
STAY = -3
"""The branch of a category that has none to take: the node itself answers (ID3, C4.5)."""
NO_SPLIT = -1
"""The deciding split of a row that followed the node's fallback."""


def split_branch(nodes: Nodes, split: int, value: float) -> int:
    """The branch that one split gives a value, or UNDECIDED."""
    if value != value:
        return UNDECIDED
    start, end = nodes.level_start[split], nodes.level_start[split + 1]
    if start == end:
        return 1 if (value > nodes.threshold[split]) != nodes.flipped[split] else 0
    # Levels are distinct and rising, so level v lies at most v places in; often exactly there.
    at = min(start + int(value), end - 1)
    while start < at and nodes.level[at] != value:
        middle = (start + at) // 2
        if nodes.level[middle] < value:
            start = middle + 1
        else:
            at = middle
    return int(nodes.branch[at]) if nodes.level[at] == value else UNDECIDED


def choose_branch(nodes: Nodes, node: int, row: Sequence[float] | Any) -> tuple[int, int]:
    """The branch that a row takes at an inner node (or BLEND, or STAY) and the deciding split."""
    fallback = int(nodes.fallback[node])
    for split in range(nodes.split_start[node], nodes.split_start[node + 1]):
        value = row[nodes.feature[split]]
        branch = split_branch(nodes, split, value)
        if fallback == BLEND and value == value:
            usable = branch != UNDECIDED and nodes.share[nodes.child_start[node] + branch] > 0
            return (branch if usable else STAY), split
        if branch != UNDECIDED:
            return branch, split
    return fallback, NO_SPLIT


def as_views(nodes: Nodes) -> Nodes:
    """The same memory behind memoryviews, which plain Python indexes far faster than arrays."""
    return Nodes._make(memoryview(array.data) for array in nodes)
