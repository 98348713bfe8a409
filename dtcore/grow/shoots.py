"""Buffers for newly grown nodes, and joining what the threads grew into one tree."""

from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.grow.criteria import impurity_is_variance
from dtcore.grow.expand import Shoot, Tasks
from dtcore.grow.rules import MAX_SURROGATES, Rules
from dtcore.grow.state import Targets
from dtcore.jit import kernel
from dtcore.model.nodes import Indices, Nodes, Stats, parents, with_probabilities
from dtcore.model.reshape import LEVEL_FIELDS, NODE_FIELDS, SPLIT_FIELDS, rearrange, starts_of
from dtcore.pages import paged

# An unpruned tree can be as large as its table, so what is small is kept small until the end.
_NARROW: dict[str, type] = {
    "parent": np.int32,
    "place": np.uint16,
    "fallback": np.int8,
    "split_start": np.uint8,
    "level_start": np.uint16,
}
# A buffer grows eightfold, as spare lines take no memory. But Linux refuses one mapping that is
# larger than all memory, so from this size on it only doubles.
_LARGE_BUFFER = 1 << 25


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


class Harvest:
    """The nodes of one tree, in the order in which the threads hand them in."""

    def __init__(self, rules: Rules, targets: Targets) -> None:
        self._implied = dict.fromkeys(("samples", "share"), targets.unit)
        self._implied["std"] = impurity_is_variance(rules)
        self._types = _NARROW | ({"weight": np.uint32, "counts": np.uint32} if targets.unit else {})
        self._lock = Lock()
        self._buffers: dict[str, NDArray[Any]] = {}
        self._used: dict[str, int] = {}

    def add(self, shoot: Shoot, n_nodes: int, still_open: Tasks) -> None:
        """Copy out what was grown, and tell the open nodes their parents' new numbers."""
        arrays = shoot.nodes._asdict() | shoot.stats._asdict()
        split_start = shoot.nodes.split_start[: n_nodes + 1]
        level_start = shoot.nodes.level_start[: split_start[-1] + 1]
        grown: dict[str, NDArray[Any]] = {
            "parent": shoot.parent[:n_nodes],
            "place": shoot.branch[:n_nodes],
            "split_start": split_start[1:] - split_start[:-1],
            "level_start": level_start[1:] - level_start[:-1],
        }
        sizes = (n_nodes, split_start[-1], level_start[-1])
        for names, size in zip((NODE_FIELDS, SPLIT_FIELDS, LEVEL_FIELDS), sizes, strict=True):
            grown.update((name, arrays[name][:size]) for name in names)
        with self._lock:
            for parent in (grown["parent"], still_open["parent"]):
                np.copyto(parent, self._used.get("parent", 0) + ~parent, where=parent < 0)
            for name, lines in grown.items():
                if not self._implied.get(name):
                    self._append(name, lines)

    def _append(self, name: str, lines: NDArray[Any]) -> None:
        start, buffer = self._used.get(name, 0), self._buffers.get(name)
        self._used[name] = end = start + len(lines)
        if buffer is None:  # most trees are handed in whole
            self._buffers[name] = lines.astype(self._types.get(name, lines.dtype))
            return
        if end > len(buffer):
            room = 8 if buffer.nbytes < _LARGE_BUFFER else 2
            self._buffers[name] = paged((end, *buffer.shape[1:]), buffer.dtype, room)
            self._buffers[name][:start] = buffer[:start]
        self._buffers[name][start:end] = lines

    def join(self) -> tuple[Nodes, Stats]:
        """The whole tree, breadth first. It uses up the harvest."""
        fields = {name: self._buffers.pop(name)[:size] for name, size in self._used.items()}
        order, n_children = _breadth_first(fields.pop("parent"), fields.pop("place"))
        for name in ("split_start", "level_start"):
            fields[name] = starts_of(fields[name])
        for name in self._implied:
            fields.setdefault(name, np.empty((len(order), 0)))
        nodes, stats = rearrange(fields, order, n_children)
        del order, n_children
        nodes = nodes._replace(fallback=nodes.fallback.astype(np.int32))
        if self._implied["samples"]:
            weight = stats.weight.astype(np.float64)
            nodes = nodes._replace(share=weight / weight.take(parents(nodes)))
            stats = stats._replace(
                weight=weight, samples=weight, counts=stats.counts.astype(np.float64)
            )
        if self._implied["std"]:
            stats = stats._replace(std=np.sqrt(stats.impurity))
        return nodes, with_probabilities(nodes, stats) if stats.counts.shape[1] else stats


def _breadth_first(parent: Indices, place: NDArray[np.uint16]) -> tuple[Indices, Indices]:
    """The nodes in that order, given each one's parent and branch; and their child counts."""
    start, child = paged((len(parent) + 1,), np.int32), paged((len(parent),), np.int32)
    order, n_children = paged((len(parent),), np.int32), paged((len(parent),), np.int32)
    _list_nodes(parent, place, start, child, order, n_children)
    return order, n_children


@kernel
def _list_nodes(
    parent: Indices,
    place: NDArray[np.uint16],
    start: Indices,
    child: Indices,
    order: Indices,
    n_children: Indices,
) -> None:
    start[:] = 0
    for node in range(1, len(parent)):
        start[parent[node] + 1] += 1
    for node in range(len(parent)):
        start[node + 1] += start[node]
    for node in range(1, len(parent)):
        child[start[parent[node]] + place[node]] = node
    order[0], n_listed = 0, 1
    for at in range(len(order)):
        n_children[at] = start[order[at] + 1] - start[order[at]]
        for link in range(start[order[at]], start[order[at] + 1]):
            order[n_listed] = child[link]
            n_listed += 1
