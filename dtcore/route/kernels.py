"""The compiled loops around the walk. `values` is always (n_features, n_rows)."""

from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.jit import inline, kernel
from dtcore.model.loss import row_loss
from dtcore.model.nodes import BLEND, ROOT, Floats, Indices, Nodes
from dtcore.model.walk import STAY, choose_branch

FORKED: Final = -1
"""The end of a row that goes down several branches."""

# `threshold` is NaN where a level or the walk must decide, and `first_child` is 0 in a leaf.
# Indices are unsigned here because Numba checks every signed one for a wrap-around.
_TEST = np.dtype([("threshold", "f8"), ("feature", "u4"), ("first_child", "u4")], align=True)
_Places = NDArray[np.uint32]
_LARGEST_LOSS = 1e120  # a deviance has no bound, and sums of its square must stay finite
_LEVELS_IN_A_MASK = 63
_ROWS_ABREAST = 32  # each has a bit of one integer


class Forks(NamedTuple):
    """A stack of the nodes that pieces of one row have yet to visit, and those pieces' weights."""

    node: Indices
    weight: Floats


def new_forks(nodes: Nodes) -> Forks:
    return Forks(np.empty(len(nodes.share), np.int32), np.empty(len(nodes.share)))


class ShortCuts(NamedTuple):
    """Each test in one record, so that a step reads one cache line of the tree.

    A node's own test has the node's number, and the surrogates follow.
    """

    tests: NDArray[np.void]
    ways: _Places  # the test after a low, a high and a missing value; and the test's node
    levels: NDArray[np.int64]  # masks of the levels that a test lists, and that it sends right


def short_cuts(nodes: Nodes) -> ShortCuts:
    size = len(nodes.share) + len(nodes.feature)
    cuts = ShortCuts(
        np.empty(size, _TEST), np.empty((size, 4), np.uint32), np.zeros((size, 2), np.int64)
    )
    _fill_short_cuts(nodes, *cuts)
    return cuts


@kernel
def _fill_short_cuts(
    nodes: Nodes, tests: NDArray[np.void], ways: _Places, levels: NDArray[np.int64]
) -> None:
    free = len(nodes.share)
    for node in range(len(nodes.share)):
        at, first, split = node, nodes.child_start[node], nodes.split_start[node]
        end, tests[node]["first_child"] = nodes.split_start[node + 1], 0
        while end > nodes.split_start[node]:
            test, way = tests[at], ways[at]
            test["threshold"], test["feature"], test["first_child"], way[3] = np.nan, 0, first, node
            if not (split < end and nodes.share[first] > 0 and nodes.share[first + 1] > 0):
                break
            test["feature"] = nodes.feature[split]
            if nodes.level_start[split] < nodes.level_start[split + 1]:
                _mark_levels(nodes, split, levels[at])
                break
            test["threshold"] = nodes.threshold[split]
            way[0], way[1] = first + nodes.flipped[split], first + 1 - nodes.flipped[split]
            split += 1
            if split == end and nodes.fallback[node] != BLEND:
                way[2] = first + nodes.fallback[node]
                break
            way[2] = at = free
            free += 1


@inline
def _mark_levels(nodes: Nodes, split: int, masks: NDArray[np.int64]) -> None:
    """The first levels, if they take the first two branches. The walk decides for any other."""
    for at in range(nodes.level_start[split], nodes.level_start[split + 1]):
        level, branch = np.int64(nodes.level[at]), np.int64(nodes.branch[at])
        if level < _LEVELS_IN_A_MASK and branch < 2:
            masks[0] |= 1 << level
            masks[1] |= branch << level


def find_ends(nodes: Nodes, values: Floats, ends: Indices, cuts: ShortCuts | None = None) -> None:
    """Write the node at which each row ends, or FORKED. `cuts` saves making them again."""
    cuts = short_cuts(nodes) if cuts is None else cuts
    _advance(nodes, cuts, values, ends, *np.empty((2, _ROWS_ABREAST), np.uint32))


@kernel
def _advance(
    nodes: Nodes, cuts: ShortCuts, values: Floats, ends: Indices, rows: _Places, at: _Places
) -> None:
    """Move many rows abreast, one test at a time: `rows[lane]` is at the test `at[lane]`.

    Alone, a row waits at each node for a load and for a jump that the CPU cannot foresee. Here
    the loads of different rows overlap, and no jump depends on the side that a number takes. Once
    a value was missing, none depends on that either, which costs each step a little more.
    """
    ends[:] = ROOT
    gaps = False
    for start in range(0, len(ends) if len(nodes.share) > 1 else 0, len(rows)):
        n_moving = min(len(rows), len(ends) - start)
        for lane in range(n_moving):
            rows[lane], at[lane] = start + lane, ROOT
        while n_moving and not gaps:
            n_moving, gaps = _step(nodes, cuts, values, ends, rows, at, n_moving, False)
        while n_moving:
            n_moving, _ = _step(nodes, cuts, values, ends, rows, at, n_moving, True)


@inline
def _step(
    nodes: Nodes,
    cuts: ShortCuts,
    values: Floats,
    ends: Indices,
    rows: _Places,
    at: _Places,
    n_lanes: int,
    gaps: bool,
) -> tuple[int, bool]:
    """Returns how many rows are still moving, and whether a short cut met a missing value.

    The lanes close up in a loop of their own. A store whose place depends on the step before
    would hold up the next lane's loads, on CPUs that let no load overtake such a store.
    """
    met_gap, moving = False, 0
    for lane in range(n_lanes):
        row, test, way = rows[lane], cuts.tests[at[lane]], cuts.ways[at[lane]]
        value, threshold = values[test["feature"], row], test["threshold"]
        side = np.uint32((value > threshold) + 2 * (gaps and value != value))
        below = way[side] if gaps else np.uint32(test["first_child"] + side)
        if np.isnan(threshold if gaps else value - threshold):
            met_gap |= threshold == threshold
            masks = cuts.levels[at[lane]]
            level = int(value) if 0 <= value < _LEVELS_IN_A_MASK else _LEVELS_IN_A_MASK
            if masks[0] >> level & 1:
                branch = masks[1] >> level & 1
            else:
                branch = choose_branch(nodes, int(way[3]), values[:, row])[0]
            if branch < 0:
                at[lane] = np.uint32(FORKED) if branch == BLEND else way[3]
                continue
            below = np.uint32(test["first_child"] + branch)
        at[lane] = below
        moving |= (cuts.tests[below]["first_child"] != 0) << lane
    if moving == (1 << n_lanes) - 1:
        return n_lanes, met_gap
    n_moving = 0
    for lane in range(n_lanes):
        row, below, free = rows[lane], at[lane], np.uint32(n_moving)
        ends[row], rows[free], at[free] = np.int32(below), row, below
        n_moving += moving >> lane & 1
    return n_moving, met_gap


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
    classify: bool,
    power: float,
    quantile: float,
    values: Floats,
    y: Floats,
    weights: Floats,
    exposure: Floats,
    forks: Forks,
    arriving: Floats,
    staying: Floats,
) -> None:
    """Add each row's loss at every node that it visits. `exposure` is empty if there is none."""
    for row in range(len(y)):
        n_open = int(weights[row] > 0)
        forks.node[0], forks.weight[0] = ROOT, weights[row]
        volume = exposure[row] if len(exposure) else 1.0
        while n_open:
            node, weight, rest = forks.node[n_open - 1], forks.weight[n_open - 1], n_open - 1
            loss = 1.0 * (y[row] != guess[node])
            if not classify:
                loss = np.fmin(row_loss(y[row], guess[node], power, quantile), _LARGEST_LOSS)
            arriving[node, 0] += weight * loss
            arriving[node, 1] += weight * loss * loss * volume
            n_open = _descend(nodes, node, weight, values[:, row], forks, rest)
            if n_open == rest and nodes.child_start[node] < nodes.child_start[node + 1]:
                staying[node, 0] += weight * loss
                staying[node, 1] += weight * loss * loss * volume
