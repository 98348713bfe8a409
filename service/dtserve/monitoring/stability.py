"""How far the shares of a tree's leaves have moved from those in training."""

import numpy as np

from dtcore.model.nodes import Flags, Floats, Indices, Nodes, is_leaf, layers, parents
from dtcore.model.tree import Tree

# By chance alone, the index is about bins / rows.
_ROWS_PER_BIN = 40
_FEWEST_BINS = 4
_MOST_BINS = 100
_FINEST = 100  # pieces for each bin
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
    bins = _bins(_middles(tree.nodes, trained), trained > 0, n_bins)
    expected, found = np.bincount(bins, trained), np.bincount(bins, recent)
    used = expected + found > 0
    expected, found = expected[used].clip(min=_LEAST_TRAINED), found[used]
    before = expected / expected.sum()
    after = (found + _PRIOR_ROWS * before) / (found.sum() + _PRIOR_ROWS)
    return float((after - before) @ np.log(after / before))


def _bins(middles: Floats, filled: Flags, n_bins: int) -> Indices:
    """Each node's piece of the line, in the finest even cut that fills at most `n_bins` pieces.

    That pools small neighbours, while a large leaf keeps to itself and wastes no bins.
    """
    n_pieces, leaves = n_bins, middles[filled]
    for finer in np.geomspace(n_bins, n_bins * _FINEST).round():
        if len(np.unique(np.floor(leaves * finer))) > n_bins:
            break
        n_pieces = finer
    bins: Indices = np.minimum(middles * n_pieces, n_pieces - 1).astype(np.int32)
    return bins


def _middles(nodes: Nodes, trained: Floats) -> Floats:
    """Each node's middle on a line from 0 to 1 that holds the training rows, leaf after leaf."""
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
