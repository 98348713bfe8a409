"""The tree as indented text."""

from dtcore.export.outline import DEEPEST_INDENT, outline
from dtcore.export.printable import printable
from dtcore.export.verdicts import Verdicts
from dtcore.export.wording import condition
from dtcore.model.tree import Tree


def as_text(tree: Tree, max_depth: int | None = None) -> str:
    """One line for each branch. A subtree below `max_depth` shows its own answer and "..."."""
    lines, verdicts = [], Verdicts(tree)
    for entry in outline(tree, max_depth):
        if entry.test or not entry.expanded:
            line = condition(*entry.test) if entry.test else "always"
            if not entry.expanded:
                line += f": {verdicts.line(entry.node)}{' ...' * entry.folded}"
            lines.append(_indent(entry.depth) + printable(line))
    return "\n".join(lines)


def _indent(depth: int) -> str:
    bars = "|   " * (min(depth, DEEPEST_INDENT) - 1)
    return bars if depth <= DEEPEST_INDENT else f"{bars}[{depth}] "
