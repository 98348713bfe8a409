"""The tree as indented text."""

from dtcore.export.printable import printable
from dtcore.export.wording import condition, outcome
from dtcore.model.nodes import ROOT, children
from dtcore.model.tree import Tree

_DEEPEST_INDENT = 40
"""Below this depth lines give their depth as a number, or the text would grow with its square."""


def as_text(tree: Tree, max_depth: int | None = None) -> str:
    """One line for each branch. A subtree below `max_depth` shows its own answer and "..."."""
    lines, stack = [], [(ROOT, ROOT, 0, 0)]
    while stack:
        node, parent, branch, depth = stack.pop()
        below = children(tree.nodes, node)
        expanded = bool(below) and depth != max_depth
        if node != ROOT or not expanded:
            test = condition(tree, parent, branch) if node != ROOT else "always"
            answer = "" if expanded else f": {outcome(tree, node)}{' ...' * bool(below)}"
            lines.append(_indent(depth) + printable(test + answer))
        if expanded:
            stack += reversed([(child, node, at, depth + 1) for at, child in enumerate(below)])
    return "\n".join(lines)


def _indent(depth: int) -> str:
    bars = "|   " * (min(depth, _DEEPEST_INDENT) - 1)
    return bars if depth <= _DEEPEST_INDENT else f"{bars}[{depth}] "
