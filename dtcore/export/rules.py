"""The tree as rules: one for each leaf, with one condition for each feature."""

from collections.abc import Iterator

import numpy as np

from dtcore.export.printable import printable
from dtcore.export.verdicts import Verdicts
from dtcore.export.wording import condition
from dtcore.model.boxes import (
    Box,
    Gaps,
    Range,
    boxes,
    narrowed,
    stated_ranges,
    tested_feature,
    unlisted,
)
from dtcore.model.nodes import BLEND, children, is_leaf
from dtcore.model.tree import Tree

_BLENDED = (
    "* A row without this value is divided among the rules, as the training rows were, "
    "and their answers are averaged."
)
_STOOD_IN = (
    "* Where this value is missing, or is a category that the test does not list, "
    "the first stand-in with a usable value decides:"
)


def as_rules(tree: Tree) -> str:
    """Rules that exclude each other, in any order, then how they treat missing values."""
    verdicts = Verdicts(tree)
    blocks = [_rule(tree, node, box, verdicts) for node, box in _ends(tree) if _reachable(box)]
    nodes = tree.nodes
    if (nodes.fallback == BLEND).any():
        blocks.append([_BLENDED])
    if with_surrogates := np.flatnonzero(np.diff(nodes.split_start) > 1).tolist():
        blocks.append([_STOOD_IN, *(_stand_ins(tree, node) for node in with_surrogates)])
    return "\n\n".join("\n".join(map(printable, lines)) for lines in blocks)


def _ends(tree: Tree) -> Iterator[tuple[int, Box]]:
    """The leaves, and the nodes that themselves answer for a category that has no branch."""
    leaves = is_leaf(tree.nodes)
    for node, box in boxes(tree):
        if leaves[node]:
            yield node, box
        elif tree.nodes.fallback[node] == BLEND and (levels := unlisted(tree, node)):
            staying = Range(levels=levels, gaps=Gaps.NEVER)
            yield node, narrowed(box, tested_feature(tree.nodes, node), staying)


def _reachable(box: Box) -> bool:
    return not any(values.empty and values.gaps is Gaps.NEVER for values in box.values())


def _rule(tree: Tree, node: int, box: Box, verdicts: Verdicts) -> list[str]:
    tests = [
        condition(tree.features[feature], values) + " *" * (values.gaps is Gaps.MAYBE)
        for feature, values in box.items()
    ]
    lines = [f"{'AND' if at else 'IF':<4} {test}" for at, test in enumerate(tests)]
    answer = f"{tree.target.name} = {verdicts.line(node)}"
    return [*lines, f"{'THEN' if tests else 'ALWAYS'} {answer} [node {node}]"]


def _stand_ins(tree: Tree, node: int) -> str:
    """What sends a row down a node's first branch."""
    nodes, n_branches = tree.nodes, len(children(tree.nodes, node))
    own, *surrogates = (
        condition(tree.features[nodes.feature[split]], stated_ranges(nodes, split, n_branches)[0])
        for split in range(nodes.split_start[node], nodes.split_start[node + 1])
    )
    last = "false" if nodes.fallback[node] else "true"
    return f"  For {own} [node {node}]: {'; '.join(surrogates)}; with none, it counts as {last}."
