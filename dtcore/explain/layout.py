"""A tree in depth-first order, where sums over subtrees and products along paths need no loop."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.model.boxes import tested_feature
from dtcore.model.nodes import BLEND, ROOT, Flags, Floats, Nodes, children
from dtcore.model.walk import as_views

Places = NDArray[np.intp]


class Layout(NamedTuple):
    """One *place* for each node, and one more after each node at which a row may stay.

    That one is a leaf which no training row reached, so every row ends in leaves.
    """

    # For each place. The root is place 0, and its own parent.
    node: Places
    parent: Places
    stop: Places  # its subtree runs from itself up to here
    is_end: Flags
    feature: Places  # the one that its parent tests
    earlier: Places  # the nearest place above it with the same `feature`, or the root
    share: Floats
    # For each node:
    place: Places

    def sum_below(self, values: NDArray[Any]) -> NDArray[Any]:
        """For each place, the sum over its subtree. Places run along the first axis."""
        sums = np.zeros((len(values) + 1, *values.shape[1:]))
        np.cumsum(values, axis=0, out=sums[1:])
        return np.asarray(sums.take(self.stop, axis=0) - sums[:-1])


def along(links: Places, values: Floats, combine: np.ufunc = np.multiply) -> Floats:
    """Each value combined with all that its links lead through. The root's must be neutral.

    Each round doubles the reach of the links, so a depth of 3,000 takes 12 rounds.
    """
    while links.any():
        values, links = combine(values, values.take(links, axis=0)), links[links]
    return values


def lay_out(arrays: Nodes) -> Layout:
    nodes = as_views(arrays)
    rows: list[tuple[int, int, int, int]] = []
    shares: list[float] = []
    stops: dict[int, int] = {}
    latest: dict[int, int] = {}  # by feature, its last place on the current path
    # A node with its parent's place and whether it stays, or a place whose subtree is done.
    stack: list[tuple[int, int, bool] | int] = [(ROOT, ROOT, False)]
    while stack:
        if isinstance(item := stack.pop(), int):
            _, _, feature, before = rows[item]
            latest[feature], stops[item] = before, len(rows)
            continue
        (node, parent, stays), here = item, len(rows)
        feature = tested_feature(nodes, rows[parent][0]) if rows else 0
        rows.append((node, parent, feature, latest.get(feature, ROOT)))
        shares.append(0.0 if stays else nodes.share[node])
        latest[feature] = here
        stack.append(here)
        if not stays and (below := children(nodes, node)):
            stack += ((child, here, False) for child in below)
            if nodes.fallback[node] == BLEND:
                stack.append((node, here, True))
    node_of, parents, features, earlier = np.array(rows, np.intp).T.copy()
    stop = np.array([stops[place] for place in range(len(rows))])
    share = np.array(shares)
    share[1:] /= np.bincount(parents[1:], share[1:])[parents[1:]]  # a file's may be rounded
    is_end = stop == np.arange(len(rows)) + 1
    _, places = np.unique(node_of, return_index=True)
    return Layout(node_of, parents, stop, is_end, features, earlier, share, places)
