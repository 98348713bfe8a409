"""The order in which a tree is read: from the root down each branch in turn."""

from collections.abc import Iterator
from typing import NamedTuple

from dtcore.export.wording import branches
from dtcore.model.boxes import Range
from dtcore.model.features import Feature
from dtcore.model.nodes import ROOT, children
from dtcore.model.tree import Tree

DEEPEST_INDENT = 40
"""Lines are indented no further, or a text would grow with the square of the depth."""


class Entry(NamedTuple):
    """A node, and the test that leads to it from its parent."""

    node: int
    parent: int
    depth: int
    test: tuple[Feature, Range] | None  # None at the root
    expanded: bool  # its children follow
    folded: bool  # it has children, but they are left out


def outline(tree: Tree, max_depth: int | None) -> Iterator[Entry]:
    """The nodes down to `max_depth`, depth first."""
    stack: list[tuple[int, int, int, tuple[Feature, Range] | None]] = [(ROOT, ROOT, 0, None)]
    while stack:
        node, parent, depth, test = stack.pop()
        below = children(tree.nodes, node)
        expanded = bool(below) and depth != max_depth
        yield Entry(node, parent, depth, test, expanded, bool(below) and not expanded)
        if expanded:
            feature, ranges = branches(tree, node)
            ways = zip(below, ranges, strict=True)
            stack += reversed([(child, node, depth + 1, (feature, to)) for child, to in ways])
