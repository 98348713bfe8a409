"""Absolute error: a node's median, and the deviation of both sides of every cut in n log n.

Under this criterion the root's items are numbered in order of target. Partitions are stable, so
at every node an item's number is also its rank. The *deviation* of some items is the sum of
weight times distance from their median, and their purity is minus that.
"""

from typing import Final, NamedTuple

import numpy as np

from dtcore.grow.columns import NEW_VALUE, NO_VALUE, SHIFT, Columns, Entries
from dtcore.grow.rules import MAX_EXHAUSTIVE
from dtcore.grow.state import Node, Rows, Work
from dtcore.jit import inline, step
from dtcore.model.nodes import TIE, Floats, Indices, Stats

BLOCK: Final = 16


class Medians(NamedTuple):
    """One thread's further scratch space. Kernels get None instead under other criteria.

    Numba drops the branches that a None argument rules out, so only those who use absolute error
    wait for it to compile. Each pair holds a weight, and a sum of weight times offset.
    """

    offset: Floats  # for each item, its target less the node's median
    entries: Entries  # a counted column, lined up as if it were a sorted one
    tree: Floats  # (n_items + 1, 2) a Fenwick tree over the items
    before: Floats  # (n_blocks + 1, MAX_EXHAUSTIVE, 2) by level, over all earlier blocks of items


def new_medians(capacity: int) -> Medians:
    return Medians(
        offset=np.empty(capacity),
        entries=np.empty(capacity, np.uint32),
        tree=np.empty((capacity + 1, 2)),
        before=np.empty((capacity // BLOCK + 2, MAX_EXHAUSTIVE, 2)),
    )


@step
def describe_median(
    y: Floats, rows: Rows, weight: Floats, medians: Medians, stats: Stats, at: int
) -> None:
    """Replace a node's mean and variance by its median and mean deviation. Fills the offsets."""
    total, entries = stats.weight[at], medians.entries[: len(rows)]
    for item in range(len(rows)):
        entries[item], medians.offset[item] = item << SHIFT, y[rows[item], 0]
    median = median_of(entries, weight, medians.offset, total)
    spread = 0.0
    for item in range(len(rows)):
        medians.offset[item] -= median
        spread += weight[item] * abs(medians.offset[item])
    stats.value[at, 0], stats.impurity[at] = median, spread / total


@inline
def median_of(entries: Entries, weight: Floats, values: Floats, total: float) -> float:
    """The weighted median of rising items that weigh `total`."""
    at, running = 0, weight[entries[0] >> SHIFT]
    while running < total * (0.5 - TIE):
        at += 1
        running += weight[entries[at] >> SHIFT]
    above = at + (running <= total * (0.5 + TIE))
    return float(values[entries[at] >> SHIFT] + values[entries[above] >> SHIFT]) / 2


@inline
def deviation(median: float, weight: float, total: float, low_weight: float, low: float) -> float:
    """From the weight and the weighted sum of all the items, and of those below the median."""
    return total - 2 * low + median * (2 * low_weight - weight)


@step
def score_deviations(entries: Entries, weight: Floats, medians: Medians, score: Floats) -> float:
    """Write the purity of every cut that precedes a new value. Returns the purity without a cut."""
    tree, offset, n_entries = medians.tree[: len(weight) + 1], medians.offset, len(entries)
    for forward in (False, True):
        tree[:] = 0.0
        side_weight = side = 0.0
        for taken in range(n_entries):
            at = taken if forward else n_entries - 1 - taken
            item = int(entries[at] >> SHIFT)
            amount = weight[item] * offset[item]
            side_weight, side, cell = side_weight + weight[item], side + amount, item + 1
            while cell < len(tree):
                tree[cell, 0] += weight[item]
                tree[cell, 1] += amount
                cell += cell & -cell
            cut = at + 1 if forward else at
            if cut < n_entries and (cut == 0 or entries[cut] & NEW_VALUE):
                median, low_weight, low = _lower_half(tree, side_weight / 2)
                spread = deviation(offset[median], side_weight, side, low_weight, low)
                score[cut] = (score[cut] if forward else 0.0) - spread
    return float(score[0])


@inline
def _lower_half(tree: Floats, half: float) -> tuple[int, float, float]:
    """The item at which the running weight reaches `half`, and the pair of the items before it."""
    stride, item, low_weight, low = 1, 0, 0.0, 0.0
    while 2 * stride < len(tree):
        stride *= 2
    while stride:
        if item + stride < len(tree) - 1 and low_weight + tree[item + stride, 0] < half:
            item += stride
            low_weight, low = low_weight + tree[item, 0], low + tree[item, 1]
        stride //= 2
    return item, low_weight, low


@step
def line_up(
    columns: Columns, node: Node, work: Work, medians: Medians, feature: int, ordering: Indices
) -> int:
    """Fill `medians.entries` with a tallied column's items, in this order of its levels.

    Returns how many are at those levels. Each level's `work.cursor` is left at its end.
    """
    level_rows, cursor = work.n_rows[columns.level_start[feature] :], work.cursor
    gap, n_entries = columns.n_levels[feature], 0
    cursor[gap] = len(node.rows) - level_rows[gap]
    for level in ordering:
        cursor[level] = n_entries
        n_entries += level_rows[level]
    for item in range(len(node.rows)):
        level = columns.codes[node.rows[item], columns.slot[feature]]
        medians.entries[cursor[level]] = item << SHIFT | NO_VALUE * (level == gap)
        cursor[level] += 1
    for level in ordering:
        medians.entries[cursor[level] - level_rows[level]] |= NEW_VALUE * (level != gap)
    return n_entries
