"""A tree without the labels that it does not need, which may be people's."""

from dataclasses import replace

import numpy as np

from dtcore.model.features import Feature
from dtcore.model.nodes import Flags, Nodes, is_leaf
from dtcore.model.reshape import LEVEL_FIELDS, SPLIT_FIELDS, starts_of
from dtcore.model.tree import Tree

_MANY, _MANY_IF_RARE = 50, 20
_RARE = 5  # rows to a category


def is_many_valued(feature: Feature, n_rows: int) -> bool:
    """Whether a feature's categories may well name individuals, and not kinds of them."""
    n_categories = len(feature.categories)
    return n_categories > _MANY or n_categories > max(_MANY_IF_RARE, n_rows / _RARE)


def without_unused_labels(tree: Tree) -> Tree:
    """The tree in which each many-valued feature that no node tests is open, and no surrogate."""
    nodes = tree.nodes
    unused = np.array([is_many_valued(f, tree.provenance.rows) for f in tree.features], np.bool_)
    unused[nodes.feature[nodes.split_start[:-1][~is_leaf(nodes)]]] = False
    if not unused.any():
        return tree
    features = tuple(
        _opened(feature) if is_unused else feature
        for feature, is_unused in zip(tree.features, unused, strict=True)
    )
    return replace(tree, features=features, nodes=_with_splits(nodes, ~unused[nodes.feature]))


def _opened(feature: Feature) -> Feature:
    return replace(feature, categories=(), typical=None, open=True)


def _with_splits(nodes: Nodes, kept: Flags) -> Nodes:
    n_levels = np.diff(nodes.level_start)
    return nodes._replace(
        split_start=starts_of(kept)[nodes.split_start],
        level_start=starts_of(n_levels[kept]),
        **{name: getattr(nodes, name)[kept] for name in SPLIT_FIELDS},
        **{name: getattr(nodes, name)[kept.repeat(n_levels)] for name in LEVEL_FIELDS},
    )
