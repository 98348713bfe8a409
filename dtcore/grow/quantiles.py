"""Quantile loss: a node's quantile, and the deviation of both sides of every cut in n log n.

Under this criterion the root's items are numbered in order of target. Partitions are stable, so
at every node an item's number is also its rank. The *deviation* of some items is the weighted sum
of twice their pinball loss about their quantile, which for the median is their absolute error.
Their purity is minus that.
"""

from typing import Final, NamedTuple

import numpy as np

from dtcore.grow.columns import NEW_VALUE, NO_VALUE, SHIFT, Columns, Entries
from dtcore.grow.rules import MAX_EXHAUSTIVE
from dtcore.grow.state import Node, Rows, Work
from dtcore.jit import inline, step
from dtcore.model.loss import row_loss
from dtcore.model.nodes import TIE, Floats, Indices, Stats

BLOCK: Final = 16


class Quantiles(NamedTuple):
    """One thread's further scratch space. Kernels get None instead under other criteria.

    Numba drops the branches that a None argument rules out, so only those who use this one
    wait for it to compile. Each pair holds a weight, and a sum of weight times offset.
    """

    share: float  # of the weight that lies below the quantile
    offset: Floats  # for each item, its target less the node's quantile
    entries: Entries  # a counted column, lined up as if it were a sorted one
    tree: Floats  # (n_items + 1, 2) a Fenwick tree over the items
    before: Floats  # (n_blocks + 1, MAX_EXHAUSTIVE, 2) by level, over all earlier blocks of items


def new_quantiles(share: float, capacity: int) -> Quantiles:
    return Quantiles(
        share=share,
        offset=np.empty(capacity),
        entries=np.empty(capacity, np.uint32),
        tree=np.empty((capacity + 1, 2)),
        before=np.empty((capacity // BLOCK + 2, MAX_EXHAUSTIVE, 2)),
    )


@step
def describe_quantile(
    y: Floats, rows: Rows, weight: Floats, quantiles: Quantiles, stats: Stats, at: int
) -> None:
    """Replace a node's mean and variance by its quantile and mean deviation. Fills the offsets."""
    total, entries = stats.weight[at], quantiles.entries[: len(rows)]
    for item in range(len(rows)):
        entries[item], quantiles.offset[item] = item << SHIFT, y[rows[item], 0]
    quantile = quantile_of(entries, weight, quantiles.offset, total, quantiles.share)
    spread = 0.0
    for item in range(len(rows)):
        quantiles.offset[item] -= quantile
        spread += weight[item] * row_loss(quantiles.offset[item], 0.0, 0.0, quantiles.share)
    stats.value[at, 0], stats.impurity[at] = quantile, spread / total


@inline
def quantile_of(
    entries: Entries, weight: Floats, values: Floats, total: float, share: float
) -> float:
    """The weighted quantile of rising items that weigh `total`; midway if it lies between two."""
    at, last, running = 0, len(entries) - 1, weight[entries[0] >> SHIFT]
    while at < last and running < total * (share - TIE):
        at += 1
        running += weight[entries[at] >> SHIFT]
    above = min(at + (running <= total * (share + TIE)), last)
    return float(values[entries[at] >> SHIFT] + values[entries[above] >> SHIFT]) / 2


@inline
def deviation(
    share: float, quantile: float, weight: float, total: float, low_weight: float, low: float
) -> float:
    """From the weight and the weighted sum of all the items, and of those below the quantile."""
    return 2 * (share * total - low + quantile * (low_weight - share * weight))


@step
def score_deviations(
    entries: Entries, weight: Floats, quantiles: Quantiles, score: Floats
) -> float:
    """Write the purity of every cut that precedes a new value. Returns the purity without a cut."""
    tree, offset, n_entries = quantiles.tree[: len(weight) + 1], quantiles.offset, len(entries)
    share = quantiles.share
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
                quantile, low_weight, low = _lower_part(tree, share * side_weight)
                spread = deviation(share, offset[quantile], side_weight, side, low_weight, low)
                score[cut] = (score[cut] if forward else 0.0) - spread
    return float(score[0])


@inline
def _lower_part(tree: Floats, wanted: float) -> tuple[int, float, float]:
    """The item at which the running weight reaches `wanted`, and the pair of those before it."""
    stride, item, low_weight, low = 1, 0, 0.0, 0.0
    while 2 * stride < len(tree):
        stride *= 2
    while stride:
        if item + stride < len(tree) - 1 and low_weight + tree[item + stride, 0] < wanted:
            item += stride
            low_weight, low = low_weight + tree[item, 0], low + tree[item, 1]
        stride //= 2
    return item, low_weight, low


@step
def line_up(
    columns: Columns, node: Node, work: Work, quantiles: Quantiles, feature: int, ordering: Indices
) -> int:
    """Fill `quantiles.entries` with a tallied column's items, in this order of its levels.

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
        quantiles.entries[cursor[level]] = item << SHIFT | NO_VALUE * (level == gap)
        cursor[level] += 1
    for level in ordering:
        quantiles.entries[cursor[level] - level_rows[level]] |= NEW_VALUE * (level != gap)
    return n_entries
