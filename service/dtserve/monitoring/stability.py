"""How far the shares of a tree's leaves have moved from those in training."""

import numpy as np

from dtcore.model.nodes import Floats, Nodes, is_leaf, layers, parents
from dtcore.model.tree import Tree

# By chance alone, the index is about bins / rows.
_ROWS_PER_BIN = 40
_FEWEST_BINS = 4
_MOST_BINS = 100
_PRIOR_ROWS = 10
"""Rows like training's that are added to the traffic, so that no bin is empty."""
_LEAST_TRAINED = 0.5
"""The training rows that a bin without any is taken to have."""


def training_rows(tree: Tree) -> Floats:
    """For each node, the training rows that ended there. Rows, as traffic has no weights."""
    return np.where(is_leaf(tree.nodes), tree.stats.samples, 0.0)


def psi(tree: Tree, recent: Floats) -> float:
    """The population stability index of the rows that ended in each node. There must be some."""
    trained = training_rows(tree)
    n_bins = np.clip(min(recent.sum(), trained.sum()) // _ROWS_PER_BIN, _FEWEST_BINS, _MOST_BINS)
    bins = np.minimum(_middles(tree.nodes, trained) * n_bins, n_bins - 1).astype(np.intp)
    expected, found = np.bincount(bins, trained), np.bincount(bins, recent)
    used = expected + found > 0
    expected, found = expected[used].clip(min=_LEAST_TRAINED), found[used]
    expected /= expected.sum()
    found = (found + _PRIOR_ROWS * expected) / (found.sum() + _PRIOR_ROWS)
    return float((found - expected) @ np.log(found / expected))


def _middles(nodes: Nodes, trained: Floats) -> Floats:
    """Where each node's middle is if the training rows lie from 0 to 1 in the order of the leaves.

    Cutting that line into equal bins pools small neighbours, while a large leaf keeps to itself.
    """
    above, below_root, width = parents(nodes), layers(nodes)[1:], trained / (trained.sum() or 1)
    for layer in reversed(below_root):
        np.add.at(width, above[layer], width[layer].copy())
    running = width.cumsum() - width
    start = np.zeros(len(width))
    for layer in below_root:  # siblings adjoin, so the running sum gives a place in the parent
        parent = above[layer]
        start[layer] = start[parent] + running[layer] - running[nodes.child_start[parent]]
    middles: Floats = start + width / 2
    return middles
