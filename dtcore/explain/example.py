"""A valid row to start from, which is never a training row."""

import math

import numpy as np

from dtcore.explain.values import Scale
from dtcore.model.answers import Json
from dtcore.model.boxes import Box, Range, branch_ranges, narrowed, tested_feature
from dtcore.model.nodes import ROOT, is_leaf, parents
from dtcore.model.tree import Tree


def example(tree: Tree) -> Json:
    """Each feature's typical value or, for an imported tree, a row of its heaviest leaf."""
    values = [feature.typical for feature in tree.features]
    if tree.provenance.algorithm == "imported":
        box = _heaviest_box(tree)
        values = [_plausible(tree, index, box.get(index, Range())) for index in range(len(values))]
    return {
        feature.name: None if value is None else feature.decode(value)
        for feature, value in zip(tree.features, values, strict=True)
    }


def _heaviest_box(tree: Tree) -> Box:
    nodes, above, box = tree.nodes, parents(tree.nodes), Box()
    node = int(np.argmax(tree.stats.weight * is_leaf(nodes)))
    while node != ROOT:
        parent = int(above[node])
        taken = branch_ranges(tree, parent)[node - nodes.child_start[parent]]
        node, box = parent, narrowed(box, tested_feature(nodes, parent), taken)
    return box


def _plausible(tree: Tree, index: int, within: Range) -> float | None:
    """A round value in the range, near the feature's middle threshold. None if only a gap fits."""
    cuts = tree.nodes.threshold[tree.nodes.feature == index]
    scale, finite = Scale(tree.features[index], cuts), cuts[np.isfinite(cuts)]
    middle = scale.nearest(-math.inf, Range(low=float(np.median(finite)))) if len(finite) else 0.0
    return middle if middle is None or within.holds(middle) else scale.nearest(middle, within)
