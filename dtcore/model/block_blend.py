"""Many rows' blends at once, in NumPy: a short cut to what `Answerer` makes of each alone."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dtcore.model.block_walk import BlockWalk, Ends
from dtcore.model.nodes import BLEND, PRESENCE, ROOT, Flags, Floats, is_leaf, layers, parents
from dtcore.model.tree import Tree

_MOST_ITEMS = 500_000  # at once, if every row should visit every node


class Spread(NamedTuple):
    """The nodes that one row ends in, in `Answerer`'s order, and their weights."""

    ends: Ends
    weights: Floats


class BlockBlend:
    """Moves rows down one layer at a time, and divides each wherever it lacks the tested value."""

    def __init__(self, tree: Tree, walk: BlockWalk) -> None:
        self._nodes = nodes = tree.nodes
        self._walk = walk
        self._inner = inner = ~is_leaf(nodes)
        self._blends = nodes.fallback == BLEND
        self._n_children = np.diff(nodes.child_start).astype(np.intp)
        self._divides = self._blends & (np.diff(nodes.split_start) == 1)
        self._divides[inner] &= nodes.threshold[nodes.split_start[:-1][inner]] != PRESENCE
        self._rank = _last_branch_first(tree)
        self._rows_at_once = _MOST_ITEMS // tree.n_nodes + 1

    def spreads(self, values: Floats) -> Iterator[Spread | None]:
        """One for each row of `values`, or None if it needs no blend, or more than blends."""
        for start in range(0, len(values), self._rows_at_once):
            rows = values[start : start + self._rows_at_once]
            row, node, weight, answered = self._descend(rows)
            order = np.argsort(row * len(self._rank) + self._rank.take(node))
            node, weight = node.take(order), weight.take(order)
            stops = np.bincount(row, minlength=len(rows)).cumsum().tolist()
            for first, stop, is_answered in zip([0, *stops], stops, answered, strict=False):
                yield Spread(node[first:stop], weight[first:stop]) if is_answered else None

    def _descend(self, values: Floats) -> tuple[Ends, Ends, Floats, Flags]:
        """The row, node and weight of each item that has ended; and the rows that this answers."""
        nodes, (n_rows, n_features) = self._nodes, values.shape
        row, node, weight = np.arange(n_rows), np.full(n_rows, ROOT), np.ones(n_rows)
        blended, left_over = np.zeros((2, n_rows), np.bool_)
        ended = []
        while len(row):
            inner = self._inner.take(node)
            ended.append((row[~inner], node[~inner], weight[~inner]))
            row, node, weight = row[inner], node[inner], weight[inner]
            split, first_child = nodes.split_start.take(node), nodes.child_start.take(node)
            value = values.take(row * n_features + nodes.feature.take(split))
            branch, decided = self._walk.branches(split, value)
            missing, blends = np.isnan(value), self._blends.take(node)
            decided &= ~blends | (nodes.share.take(first_child + branch) > 0)
            divided, stays = missing & self._divides.take(node), blends & ~(missing | decided)
            ended.append((row[stays], node[stays], weight[stays]))
            blended[row[divided]] = True
            left_over[row[~(decided | divided | stays)]] = True

            n_below = np.where(divided, self._n_children.take(node), decided)
            item = np.repeat(np.arange(len(row)), n_below)
            node = (first_child + branch - n_below.cumsum() + n_below).take(item)
            node += np.arange(len(item))
            share = np.where(divided.take(item), nodes.share.take(node), 1.0)
            item, node, share = item[kept := share > 0], node[kept], share[kept]
            row, weight = row.take(item), weight.take(item) * share
        row, node, weight = map(np.concatenate, zip(*ended, strict=True))
        return row, node, weight, blended & ~left_over


def _last_branch_first(tree: Tree) -> Ends:
    """Each node's place in a depth-first walk that takes the last branch first."""
    nodes, parent = tree.nodes, parents(tree.nodes)
    size, rank = np.ones(tree.n_nodes, np.intp), np.zeros(tree.n_nodes, np.intp)
    below_root = layers(nodes)[1:]
    for layer in reversed(below_root):
        np.add.at(size, parent[layer], size[layer].copy())
    until = size.cumsum()
    in_later_siblings = until[nodes.child_start[parent + 1] - 1] - until
    for layer in below_root:
        rank[layer] = rank[parent[layer]] + 1 + in_later_siblings[layer]
    return rank
