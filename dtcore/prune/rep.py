"""Reduced-error pruning (Quinlan 1987): keep a split only if it helps on rows it never saw."""

from dtcore.model.nodes import Flags, Nodes
from dtcore.prune.sums import cheaper_as_leaf
from dtcore.route import Losses


def cuts(nodes: Nodes, losses: Losses) -> Flags:
    """The nodes to cut, given the pruning rows' losses. One that no row reaches is cut."""
    return cheaper_as_leaf(nodes, losses.arriving[:, 0], as_split=losses.staying[:, 0])
