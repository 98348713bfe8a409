"""A tree's tests and answers in its users' words, for every export that people read."""

import json
import math
import re

from dtcore.model.boxes import Gaps, Range, stated_ranges, tested_feature
from dtcore.model.features import Feature, Label, label_text
from dtcore.model.nodes import children
from dtcore.model.tree import Tree

_LIKE_SYNTAX = re.compile(r'[,{}]|^"|^$|\*$| or missing$')


def number(value: float) -> str:
    """An estimate, to about four significant digits."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def branches(tree: Tree, node: int) -> tuple[Feature, list[Range]]:
    """An inner node's feature, and what training saw go down each branch."""
    nodes = tree.nodes
    ranges = stated_ranges(nodes, nodes.split_start[node], len(children(nodes, node)))
    if nodes.learned[node]:
        ranges[nodes.fallback[node]] = ranges[nodes.fallback[node]]._replace(gaps=Gaps.ALWAYS)
    return tree.features[tested_feature(nodes, node)], ranges


def category(label: Label) -> str:
    """A category for a list. One that could be taken for the list's punctuation is quoted."""
    text = label_text(label)
    return json.dumps(text, ensure_ascii=False) if _LIKE_SYNTAX.search(text) else text


def categories(feature: Feature, levels: frozenset[int]) -> list[str]:
    return [category(feature.categories[level]) for level in sorted(levels)]


def requirement(feature: Feature, values: Range) -> str:
    """What is true of the values in a range, such as "> 3 and <= 5 or missing"."""
    if values.empty:
        return "is missing"
    if values.levels is not None:
        labels = categories(feature, values.levels)
        test = f"= {labels[0]}" if len(labels) == 1 else f"in {{{', '.join(labels)}}}"
    else:
        # In full: any rounding would make the condition false of the values that it passes over.
        bounds = ((">", values.low), ("<=", values.high))
        test = " and ".join(f"{op} {feature.decode(at)}" for op, at in bounds if math.isfinite(at))
    return (test or "is present") + " or missing" * (values.gaps is Gaps.ALWAYS)


def condition(feature: Feature, values: Range) -> str:
    """What is true of the rows in a range, such as "income <= 41000"."""
    return f"{feature.name} {requirement(feature, values)}"


def prediction(tree: Tree, node: int) -> Label:
    """The class or the number that a node answers."""
    value = tree.stats.value[node]
    return tree.classes[tree.choose_classes(value[None])[0]] if tree.classes else float(value[0])
