"""Summing a node's items by level of a counted column."""

import numpy as np
from numpy.typing import NDArray

from dtcore.grow.columns import Columns
from dtcore.grow.state import Node, Rows, Targets, Work
from dtcore.jit import inline, step
from dtcore.model.nodes import Floats, Indices


@inline
def tally(columns: Columns, targets: Targets, node: Node, work: Work, feature: int) -> int:
    """Fill `work.present`, `n_rows` and `sums`. Returns the number of levels present.

    Missing values are a level too, the last.
    """
    codes, rows, bins = columns.codes[feature], node.rows, work.bins
    stride = np.uint32(node.width + 1)
    if targets.n_classes:
        for item in range(len(rows)):
            code = codes[rows[item]]
            work.hits[code] += 1
            bins[code * stride + work.label[item]] += node.weight[item]
    elif node.width == 1:
        for item in range(len(rows)):
            code = codes[rows[item]]
            work.hits[code] += 1
            bins[code * stride] += work.residual[item]
            if not targets.unit:
                bins[code * stride + np.uint32(1)] += node.weight[item]
    else:
        for item in range(len(rows)):
            code = codes[rows[item]]
            work.hits[code] += 1
            into, residuals = bins[code * stride :], work.residual[item * node.width :]
            for output in range(node.width):
                into[output] += residuals[output]
            into[node.width] += node.weight[item]

    n_present = collect_levels(codes, rows, columns.n_levels[feature], work)
    for at in range(n_present):
        source = bins[work.present[at] * stride :]
        into = work.sums[at * stride :]
        total = 0.0
        for column in range(node.width):
            into[column + 1] = source[column]
            total += source[column]
            source[column] = 0.0
        if not targets.n_classes:
            total = float(work.n_rows[at]) if targets.unit else source[node.width]
            source[node.width] = 0.0
        into[0] = total
    return n_present


@inline
def collect_levels(codes: NDArray[np.uint16], rows: Rows, n_levels: int, work: Work) -> int:
    """Move `work.hits` into `present` and `n_rows`, in order of level. Returns how many."""
    n_present = 0
    if n_levels <= 16 + 8 * len(rows):
        for level in range(n_levels + 1):
            work.present[n_present] = level
            n_present += work.hits[level] > 0
    else:  # too few rows to be worth a look at every level
        for item in range(len(rows)):
            level = codes[rows[item]]
            if work.hits[level] > 0:
                work.hits[level] *= -1
                work.present[n_present], work.key[level] = level, level
                n_present += 1
        sort_by(work.key, work.present[:n_present])
    for at in range(n_present):
        work.n_rows[at] = abs(work.hits[work.present[at]])
        work.hits[work.present[at]] = 0
    return n_present


@step
def sort_by(key: Floats, indices: Indices) -> None:
    """Shell sort, by key and then by index. Numba's own sorts allocate."""
    gap = len(indices)
    while gap > 1:
        gap = 1 if gap < 12 else gap * 5 // 11
        for end in range(gap, len(indices)):
            index, at = indices[end], end
            while at >= gap:
                other = indices[at - gap]
                if key[other] < key[index] or (key[other] == key[index] and other < index):
                    break
                indices[at] = other
                at -= gap
            indices[at] = index
