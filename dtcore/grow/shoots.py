"""Buffers for newly grown nodes, and joining what the threads grew into one tree."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.grow.expand import Shoot
from dtcore.grow.rules import MAX_SURROGATES
from dtcore.grow.state import Targets
from dtcore.jit import kernel
from dtcore.model.nodes import Indices, Nodes, Stats, parents
from dtcore.model.reshape import LEVEL_FIELDS, NODE_FIELDS, SPLIT_FIELDS, rearrange, starts_of

Piece = dict[str, NDArray[Any]]
"""The used part of a shoot's arrays, by name."""

NAME_SHIFT = 32
"""Node `i` of piece `p` is known as `p << NAME_SHIFT | i` until the pieces are joined."""


def new_shoot(targets: Targets, n_nodes: int, most_branches: int) -> Shoot:
    n_splits = n_nodes * (MAX_SURROGATES + 1)
    n_levels = 2 * n_splits + 2 * (MAX_SURROGATES + 1) * most_branches
    nodes = Nodes(
        child_start=np.empty(0, np.int32),
        split_start=np.empty(n_nodes + 1, np.int32),
        fallback=np.empty(n_nodes, np.int32),
        learned=np.empty(n_nodes, np.bool_),
        share=np.empty(n_nodes),
        feature=np.empty(n_splits, np.int32),
        threshold=np.empty(n_splits),
        flipped=np.empty(n_splits, np.bool_),
        merit=np.empty(n_splits),
        level_start=np.empty(n_splits + 1, np.int32),
        level=np.empty(n_levels, np.int32),
        branch=np.empty(n_levels, np.int32),
    )
    stats = Stats(
        samples=np.empty(n_nodes),
        weight=np.empty(n_nodes),
        impurity=np.empty(n_nodes),
        counts=np.empty((n_nodes, targets.n_classes)),
        value=np.empty((n_nodes, 0 if targets.n_classes else targets.y.shape[1])),
        std=np.empty(n_nodes),
    )
    return Shoot(nodes, stats, np.empty(n_nodes, np.int64), np.empty(n_nodes, np.int32))


def harvest(shoot: Shoot, n_nodes: int) -> Piece:
    """Copy out what was grown, so that the shoot can be used again."""
    arrays = shoot.nodes._asdict() | shoot.stats._asdict()
    split_start = shoot.nodes.split_start[: n_nodes + 1]
    level_start = shoot.nodes.level_start[: split_start[-1] + 1]
    piece: Piece = {
        "parent": shoot.parent[:n_nodes].copy(),
        "place": shoot.branch[:n_nodes].copy(),
        "split_start": split_start[1:] - split_start[:-1],
        "level_start": level_start[1:] - level_start[:-1],
    }
    sizes = (n_nodes, split_start[-1], level_start[-1])
    for names, size in zip((NODE_FIELDS, SPLIT_FIELDS, LEVEL_FIELDS), sizes, strict=True):
        piece.update((name, arrays[name][:size].copy()) for name in names)
    return piece


def join(pieces: list[Piece]) -> tuple[Nodes, Stats]:
    """The whole tree, breadth first. Empties the pieces, of which the first has the root."""
    offsets = starts_of(np.array([len(piece["parent"]) for piece in pieces]))
    fields = {name: np.concatenate([p.pop(name) for p in pieces]) for name in list(pieces[0])}
    for name in ("split_start", "level_start"):
        fields[name] = starts_of(fields[name])
    names = fields.pop("parent")[1:]
    parent = offsets[names >> NAME_SHIFT] + (names & (1 << NAME_SHIFT) - 1)
    n_children = np.bincount(parent, minlength=len(parent) + 1)
    child_start = starts_of(n_children)
    child, order = np.empty(len(parent), np.int32), np.zeros(len(parent) + 1, np.int32)
    child[child_start[parent] + fields.pop("place")[1:]] = np.arange(1, len(order))
    del names, parent
    _breadth_first(child_start, child, order)
    nodes, stats = rearrange(fields, order, n_children[order])
    return nodes, _with_probabilities(nodes, stats) if stats.counts.shape[1] else stats


def _with_probabilities(nodes: Nodes, stats: Stats) -> Stats:
    """Set each node's value to its class shares. An empty leaf takes its parent's."""
    empty = stats.weight == 0
    value = stats.counts / (stats.weight + empty)[:, None]
    if empty.any():
        value[empty] = value[parents(nodes)[empty]]
    return stats._replace(value=value)


@kernel
def _breadth_first(child_start: Indices, child: Indices, order: Indices) -> None:
    """List the nodes below `order[0]`, given each node's children."""
    n_listed, at = 1, 0
    while at < n_listed:
        for link in range(child_start[order[at]], child_start[order[at] + 1]):
            order[n_listed] = child[link]
            n_listed += 1
        at += 1
