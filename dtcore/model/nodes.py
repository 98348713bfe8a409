"""The one node layout that every algorithm, pruner and exporter shares: flat, n-way arrays.

Nodes are numbered breadth first. The root is 0, siblings are neighbours and a parent precedes its
children, so a forward loop goes top down and a backward loop bottom up. An array named `x_start`
has one more element than its owners: owner `i` has `x_start[i]` up to `x_start[i + 1]`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.int32]
Flags = NDArray[np.bool_]

TIE = 1e-10
"""Scores, and sums of weights, that are no more than this share apart are equal."""

ROOT = 0
BLEND = -1
"""The `fallback` of a node that sends a missing value down every branch (ID3, C4.5)."""
PRESENCE = np.inf
"""The `threshold` of a split that asks if there is a value: branch 0 if so, 1 if it is missing."""


class Nodes(NamedTuple):
    """The shape of a tree and its splits: all that the walk reads.

    An inner node's first split is its own; any others are its surrogates, best first. A split
    that lists levels is nominal. Any other sends a value up to its threshold to branch 0.
    """

    # For each node:
    child_start: Indices  # branch b leads to child_start[node] + b; a leaf has no children
    split_start: Indices  # a leaf has no splits
    fallback: Indices  # the branch of a row that no split decides, or BLEND; 0 in a leaf
    learned: Flags  # the fallback is where missing values went in training, not the majority
    share: Floats  # its part of the parent's known weight; 1 in the root, 0 in an empty leaf
    # For each split:
    feature: Indices
    threshold: Floats  # 0 in a nominal split
    flipped: Flags  # a surrogate that sends low values to branch 1
    merit: Floats  # the gain of a node's own split; the agreement of a surrogate
    level_start: Indices
    # For each level of a nominal split, in rising order:
    level: Indices
    branch: Indices


class Stats(NamedTuple):
    """What training saw at each node, inner nodes included."""

    samples: Floats  # training rows; a row that was divided among branches counts in part
    weight: Floats
    impurity: Floats
    counts: Floats  # (n_nodes, n_classes) weight of each class; no columns in regression
    value: Floats  # (n_nodes, n_classes) probabilities, or (n_nodes, 1) the predicted number
    std: Floats  # the spread of the target; 0 in classification


def is_leaf(nodes: Nodes) -> Flags:
    """For each node, whether it has no children."""
    return np.equal(nodes.child_start[1:], nodes.child_start[:-1])


def children(nodes: Nodes, node: int) -> range:
    """The children of a node, in the order of its branches."""
    return range(nodes.child_start[node], nodes.child_start[node + 1])


def parents(nodes: Nodes) -> Indices:
    """For each node, its parent. The root is its own."""
    owners = np.arange(len(nodes.share), dtype=np.int32)
    return np.concatenate([owners[:1], np.repeat(owners, np.diff(nodes.child_start))])


def layers(nodes: Nodes) -> list[slice]:
    """The nodes at each depth, from the root down."""
    found = [slice(ROOT, 1)]
    while (end := found[-1].stop) < len(nodes.share):
        found.append(slice(end, int(nodes.child_start[end])))
    return found


def with_probabilities(nodes: Nodes, stats: Stats) -> Stats:
    """Set each node's value to its class shares. An empty leaf takes its parent's."""
    empty = stats.weight == 0
    value = stats.counts / (stats.weight + empty)[:, None]
    if empty.any():
        value[empty] = value[parents(nodes)[empty]]
    return stats._replace(value=value)
