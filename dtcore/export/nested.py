"""The tree as nested `{feature: {value: subtree}}`, with a prediction for each leaf."""

import json
from collections.abc import Iterator
from typing import Any

from dtcore.export.outline import DEEPEST_INDENT
from dtcore.export.printable import printable
from dtcore.export.wording import branches, prediction, requirement
from dtcore.model.boxes import Gaps, Range
from dtcore.model.features import Feature, Label, label_text
from dtcore.model.nodes import ROOT, children
from dtcore.model.tree import Tree


def as_dict(tree: Tree) -> Any:
    """Categories and classes keep their types. A tree of one leaf is just its prediction."""
    made: dict[int, Any] = {}
    for node in reversed(range(tree.n_nodes)):
        if below := children(tree.nodes, node):
            feature, ranges = branches(tree, node)
            subtrees = zip(_keys(feature, ranges), map(made.pop, below), strict=True)
            made[node] = {feature.name: dict(subtrees)}
        else:
            made[node] = prediction(tree, node)
    return made[ROOT]


def as_json(nested: Any) -> str:
    """Nested dicts as JSON. The libraries' writers recurse, and so refuse a deep tree."""
    if not isinstance(nested, dict):
        return _scalar(nested)
    parts = ["{"]
    stack: list[Iterator[tuple[Label, Any]]] = [iter(nested.items())]
    while stack:
        if (item := next(stack[-1], None)) is None:
            stack.pop()
            parts += [_new_line(len(stack)), "}"]
            continue
        key, value = item
        parts += ["," * (parts[-1] != "{"), _new_line(len(stack)), _scalar(label_text(key)), ": "]
        if isinstance(value, dict):
            parts.append("{")
            stack.append(iter(value.items()))
        else:
            parts.append(_scalar(value))
    return "".join(parts)


def _keys(feature: Feature, ranges: list[Range]) -> list[Label]:
    """The categories themselves if each branch takes just one, and otherwise conditions."""
    if all(len(r.levels or ()) == 1 and r.gaps is Gaps.NEVER for r in ranges):
        return [feature.categories[level] for r in ranges for level in r.levels or ()]
    return [requirement(feature, values) for values in ranges]


def _scalar(value: Label) -> str:
    """Readable in any script, unless it holds something that could steer a terminal."""
    text = json.dumps(value, ensure_ascii=False)
    return text if printable(text) == text else json.dumps(value)


def _new_line(depth: int) -> str:
    return "\n" + "  " * min(depth, DEEPEST_INDENT)
