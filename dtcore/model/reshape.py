"""Making one tree's arrays from another's: renumbering nodes, and cutting subtrees off."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.model.nodes import Flags, Indices, Nodes, Stats, layers, parents

NODE_FIELDS = ("fallback", "learned", "share", *Stats._fields)
SPLIT_FIELDS = ("feature", "threshold", "flipped", "merit")
LEVEL_FIELDS = ("level", "branch")


def cut(nodes: Nodes, stats: Stats, where: Flags) -> tuple[Nodes, Stats]:
    """The tree in which the marked nodes are leaves."""
    parent, gone = parents(nodes), np.zeros(len(where), np.bool_)
    for layer in layers(nodes)[1:]:
        gone[layer] = gone[parent[layer]] | where[parent[layer]]
    n_children = np.where(where, 0, np.diff(nodes.child_start))
    kept = np.flatnonzero(~gone)
    return rearrange(nodes._asdict() | stats._asdict(), kept, n_children[kept])


def rearrange(
    fields: dict[str, NDArray[Any]], order: NDArray[Any], n_children: NDArray[Any]
) -> tuple[Nodes, Stats]:
    """The tree of the nodes that `order` lists, breadth first, with so many children each.

    `fields` holds the arrays of `Nodes` and `Stats` in any numbering. Each is replaced in turn, so
    that a caller who keeps no other reference never holds two whole trees.
    """
    inner = n_children > 0
    fields["child_start"] = starts_of(n_children) + np.int32(1)
    splits = _gather(fields, "split_start", SPLIT_FIELDS, order, inner)
    if len(fields["level"]):
        _gather(fields, "level_start", LEVEL_FIELDS, splits, True)
    else:
        fields["level_start"] = fields["level_start"][: len(splits) + 1]
    del splits
    for name in NODE_FIELDS:
        fields[name] = fields[name].take(order, axis=0)
    fields["fallback"] *= inner
    fields["learned"] &= inner
    return Nodes._make(map(fields.pop, Nodes._fields)), Stats._make(map(fields.pop, Stats._fields))


def _gather(
    fields: dict[str, NDArray[Any]],
    starts: str,
    names: tuple[str, ...],
    owners: NDArray[Any],
    wanted: Flags | bool,
) -> Indices:
    """Keep the lines of the wanted owners, in their order. Returns the lines' former numbers."""
    first = fields[starts][owners]
    sizes = (fields[starts][1:][owners] - first) * wanted
    fields[starts] = starts_of(sizes)
    first -= fields[starts][:-1]
    lines: Indices = first.repeat(sizes)
    del first, sizes
    lines += np.arange(len(lines), dtype=np.int32)
    for name in names:
        fields[name] = fields[name][lines]
    return lines


def starts_of(sizes: NDArray[Any]) -> Indices:
    """The `x_start` array of owners with these sizes."""
    starts = np.zeros(len(sizes) + 1, np.int32)
    np.cumsum(sizes, out=starts[1:])
    return starts
