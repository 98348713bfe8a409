"""Summing a node's items by level of its counted columns.

Several columns are tallied in one pass over the items. One column alone would keep adding to the
same few sums, and each addition would wait for the one before.
"""

from typing import NamedTuple

import numpy as np

from dtcore.grow.columns import Columns
from dtcore.grow.sorting import sort_by
from dtcore.grow.state import Node, Targets, Work
from dtcore.jit import inline
from dtcore.model.nodes import Floats, Indices


class Tally(NamedTuple):
    """One column's part of the node's tallies. Missing values are a level too, the last."""

    present: Indices  # the levels that the node holds, rising
    n_rows: Indices  # by level
    sums: Floats  # by level, `Node.width + 1` each; see `Work.sums`


@inline
def tally_of(columns: Columns, node: Node, work: Work, feature: int) -> Tally:
    start = columns.level_start[feature]
    present = work.present[start : start + work.n_present[feature]]
    return Tally(present, work.n_rows[start:], work.sums[start * (node.width + 1) :])


@inline
def next_batch(columns: Columns, work: Work, features: Indices, at: int) -> tuple[int, int]:
    """Load `work.slots` and `bases` with counted features from `at` on.

    Returns how many there are, and where the next batch starts.
    """
    size = 0
    while at < len(features) and size < len(work.slots):
        work.slots[size] = columns.slot[features[at]]
        work.bases[size] = columns.level_start[features[at]]
        size += columns.counted[features[at]]
        at += 1
    return size, at


@inline
def tally(columns: Columns, targets: Targets, node: Node, work: Work, features: Indices) -> None:
    """Tally those of the features that are counted."""
    if columns.codes.shape[1] == 0:
        return
    stride, sums, n_rows = np.uint32(node.width + 1), work.sums, work.n_rows
    size, end = next_batch(columns, work, features, 0)
    # Where items weigh 1 and far outnumber the sums, their number is cheaper to read off those.
    count_later = targets.unit and targets.n_classes > 0
    count_later &= len(node.rows) * len(work.draw) > 2 * len(n_rows) * (node.width + 1)
    n_paired = len(node.rows) // 2 * 2 if count_later else 0
    while size:
        _tally_pairs(columns, node, work, n_paired, size)
        for item in range(n_paired, len(node.rows)):
            codes, weight = columns.codes[node.rows[item]], node.weight[item]
            if targets.n_classes:
                by_level = sums[work.label[item] + 1 :]
                for at in range(size):
                    level = work.bases[at] + codes[work.slots[at]]
                    n_rows[level] += 1
                    by_level[level * stride] += weight
            elif node.width == 1:
                residual = work.residual[item]
                for at in range(size):
                    level = work.bases[at] + codes[work.slots[at]]
                    n_rows[level] += 1
                    sums[level * stride] += weight
                    sums[level * stride + np.uint32(1)] += residual
            else:
                residuals = work.residual[item * node.width :]
                for at in range(size):
                    level = work.bases[at] + codes[work.slots[at]]
                    n_rows[level] += 1
                    sums[level * stride] += weight
                    into = sums[level * stride + np.uint32(1) :]
                    for output in range(node.width):
                        into[output] += residuals[output]
        size, end = next_batch(columns, work, features, end)

    for feature in features:
        if columns.counted[feature]:
            if count_later:
                _count_rows(columns, node, work, feature)
            _list_present(columns, node, work, feature)
            if targets.n_classes:
                _weigh_levels(targets.unit, node.width, tally_of(columns, node, work, feature))


@inline
def _tally_pairs(columns: Columns, node: Node, work: Work, n_items: int, size: int) -> None:
    """Only the classes, of items that weigh 1. Two at a time share each column's look-ups."""
    stride = np.uint32(node.width + 1)
    for item in range(0, n_items, 2):
        codes, other_codes = columns.codes[node.rows[item]], columns.codes[node.rows[item + 1]]
        sums, other_sums = work.sums[work.label[item] + 1 :], work.sums[work.label[item + 1] + 1 :]
        for at in range(size):
            base, slot = work.bases[at], work.slots[at]
            level, other_level = base + codes[slot], base + other_codes[slot]
            sums[level * stride] += 1.0
            other_sums[other_level * stride] += 1.0


@inline
def _count_rows(columns: Columns, node: Node, work: Work, feature: int) -> None:
    for level in range(columns.level_start[feature], columns.level_start[feature + 1]):
        sums, total = work.sums[level * (node.width + 1) :], 0.0
        for label in range(node.width):
            total += sums[label + 1]
        work.n_rows[level] = total


@inline
def _list_present(columns: Columns, node: Node, work: Work, feature: int) -> None:
    start, n_present = columns.level_start[feature], 0
    present, n_rows = work.present[start:], work.n_rows[start:]
    if columns.n_levels[feature] <= 16 + 4 * len(node.rows):
        for level in range(columns.n_levels[feature] + 1):
            present[np.uint32(n_present)] = level
            n_present += n_rows[level] > 0
    else:  # too few rows to be worth a look at every level
        for row in node.rows:
            level = columns.codes[row, columns.slot[feature]]
            if n_rows[level] > 0:
                n_rows[level] *= -1
                present[n_present], work.key[level] = level, level
                n_present += 1
        for level in present[:n_present]:
            n_rows[level] *= -1
        sort_by(work.key, present[:n_present])
    work.n_present[feature] = n_present


@inline
def _weigh_levels(unit: bool, width: int, levels: Tally) -> None:
    """Fill in each level's weight, which tallying classes leaves out."""
    for level in levels.present:
        sums, weight = levels.sums[level * (width + 1) :], 0.0
        if unit:
            weight = float(levels.n_rows[level])
        else:
            for label in range(width):
                weight += sums[label + 1]
        sums[0] = weight


@inline
def clear_tallies(columns: Columns, node: Node, work: Work) -> None:
    stride = node.width + 1
    for feature in range(len(work.n_present) if columns.codes.shape[1] else 0):
        levels = tally_of(columns, node, work, feature)
        if len(levels.present):
            low, high = levels.present[0], levels.present[-1] + 1
            if high - low <= 8 * len(levels.present):
                _zero(levels.n_rows[low:high])
                _zero(levels.sums[low * stride : high * stride])
            else:
                for level in levels.present:
                    levels.n_rows[level] = 0
                    _zero(levels.sums[level * stride : (level + 1) * stride])
        work.n_present[feature] = 0


@inline
def _zero(numbers: Floats | Indices) -> None:
    for at in range(len(numbers)):  # unlike an assignment to a slice, this compiles to memset
        numbers[at] = 0
