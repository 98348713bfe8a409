"""The compiled loops around the walk. `values` is always (n_features, n_rows)."""

from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.jit import inline, kernel
from dtcore.model.nodes import BLEND, ROOT, Floats, Indices, Nodes
from dtcore.model.walk import STAY, choose_branch

FORKED: Final = -1
"""The end of a row that goes down several branches."""

ShortCuts = NDArray[np.void]
# `threshold` is NaN where only the walk can decide, and `first_child` is 0 in a leaf. Indices are
# unsigned here because Numba checks every signed one for a wrap-around.
_SHORT_CUT = np.dtype([("threshold", "f8"), ("feature", "u4"), ("first_child", "u4")], align=True)
_Places = NDArray[np.uint32]
_ROWS_ABREAST = 32


class Forks(NamedTuple):
    """A stack of the nodes that pieces of one row have yet to visit, and those pieces' weights."""

    node: Indices
    weight: Floats


def new_forks(nodes: Nodes) -> Forks:
    return Forks(np.empty(len(nodes.share), np.int32), np.empty(len(nodes.share)))


def short_cuts(nodes: Nodes) -> ShortCuts:
    """Each node's own test in one record, so that a step reads one cache line of the tree."""
    cuts = np.zeros(len(nodes.share), _SHORT_CUT)
    _fill_short_cuts(nodes, cuts)
    return cuts


@kernel
def _fill_short_cuts(nodes: Nodes, cuts: ShortCuts) -> None:
    for node in range(len(cuts)):
        first, split, cut = nodes.child_start[node], nodes.split_start[node], cuts[node]
        if first < nodes.child_start[node + 1]:
            numeric = nodes.level_start[split] == nodes.level_start[split + 1]
            plain = numeric and nodes.share[first] > 0 and nodes.share[first + 1] > 0
            cut["threshold"] = nodes.threshold[split] if plain else np.nan
            cut["feature"], cut["first_child"] = nodes.feature[split], first


def find_ends(nodes: Nodes, values: Floats, ends: Indices, cuts: ShortCuts | None = None) -> None:
    """Write the node at which each row ends, or FORKED. `cuts` saves making them again."""
    cuts = short_cuts(nodes) if cuts is None else cuts
    _advance(nodes, cuts, values, ends, *np.empty((2, _ROWS_ABREAST), np.uint32))


@kernel
def _advance(
    nodes: Nodes, cuts: ShortCuts, values: Floats, ends: Indices, rows: _Places, at: _Places
) -> None:
    """Move many rows abreast, one level at a time: `rows[lane]` is at the node `at[lane]`.

    Alone, a row waits at each node for a load and for a jump that the CPU cannot foresee. Here
    the loads of different rows overlap, and no jump depends on the side that a number takes.
    """
    ends[:] = ROOT
    for start in range(0, len(ends) if len(cuts) > 1 else 0, len(rows)):
        n_moving = min(len(rows), len(ends) - start)
        for lane in range(n_moving):
            rows[lane], at[lane] = start + lane, ROOT
        while n_moving:
            n_lanes, n_moving = n_moving, 0
            for lane in range(n_lanes):
                row, cut = rows[lane], cuts[at[lane]]
                value = values[cut["feature"], row]
                branch = int(value > cut["threshold"])
                if np.isnan(value - cut["threshold"]):  # a missing value, or no short cut
                    branch = choose_branch(nodes, int(at[lane]), values[:, row])[0]
                    if branch < 0:
                        ends[row] = FORKED if branch == BLEND else int(at[lane])
                        continue
                child, free = np.uint32(cut["first_child"] + branch), np.uint32(n_moving)
                ends[row], rows[free], at[free] = child, row, child
                n_moving += cuts[child]["first_child"] != 0


@inline
def _descend(nodes: Nodes, node: int, weight: float, row: Floats, forks: Forks, n: int) -> int:
    """Push the children that a piece of a row goes to on a stack of `n`. Returns its new size."""
    first, end = nodes.child_start[node], nodes.child_start[node + 1]
    branch = choose_branch(nodes, node, row)[0] if first < end else STAY
    if branch >= 0:
        forks.node[n], forks.weight[n] = first + branch, weight
        return n + 1
    for child in range(first, end if branch == BLEND else first):
        if nodes.share[child] > 0:
            forks.node[n], forks.weight[n] = child, weight * nodes.share[child]
            n += 1
    return n


@kernel
def blend_rows(
    nodes: Nodes,
    node_value: Floats,
    values: Floats,
    rows: NDArray[np.intp],
    forks: Forks,
    ends: Indices,
    blended: Floats,
) -> None:
    """Add up the values of the nodes where each of `rows` ends, and write its heaviest end."""
    for at in range(len(rows)):
        row, n_open, total, heaviest = rows[at], 1, 0.0, -1.0
        forks.node[0], forks.weight[0] = ROOT, 1.0
        while n_open:
            node, weight, rest = forks.node[n_open - 1], forks.weight[n_open - 1], n_open - 1
            n_open = _descend(nodes, node, weight, values[:, row], forks, rest)
            if n_open == rest:
                total += weight
                for column in range(blended.shape[1]):
                    blended[at, column] += weight * node_value[node, column]
                if weight > heaviest or (weight == heaviest and node < ends[row]):
                    ends[row], heaviest = node, weight
        for column in range(blended.shape[1]):
            blended[at, column] /= total


@kernel
def add_losses(
    nodes: Nodes,
    guess: Floats,
    power: int,
    values: Floats,
    y: Floats,
    weights: Floats,
    forks: Forks,
    arriving: Floats,
    staying: Floats,
) -> None:
    """Add each row's loss, |y - guess| to the power of 0, 1 or 2, at every node that it visits."""
    for row in range(len(y)):
        n_open = int(weights[row] > 0)
        forks.node[0], forks.weight[0] = ROOT, weights[row]
        while n_open:
            node, weight, rest = forks.node[n_open - 1], forks.weight[n_open - 1], n_open - 1
            error = abs(y[row] - guess[node])
            loss = error * error if power == 2 else error if power == 1 else 1.0 * (error > 0)
            arriving[node, 0] += weight * loss
            arriving[node, 1] += weight * loss * loss
            n_open = _descend(nodes, node, weight, values[:, row], forks, rest)
            if n_open == rest and nodes.child_start[node] < nodes.child_start[node + 1]:
                staying[node, 0] += weight * loss
                staying[node, 1] += weight * loss * loss
