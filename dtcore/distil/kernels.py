"""The method's few loops that NumPy cannot do quickly."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.jit import kernel
from dtcore.model.nodes import Flags, Floats, Indices

Singles = NDArray[np.float32]
Rows = NDArray[np.intp]


class FlatPlan(NamedTuple):
    """A planned tree as a look-up table."""

    feature: Indices  # for each node; -1 in a leaf
    child_start: Indices
    child: Indices  # for each bin of each inner node's feature


@kernel
def add_lines(total: Floats, to: Indices, source: Floats, of: Indices) -> None:
    """`total[to] += source[of]`, where `to` may repeat."""
    for at in range(len(to)):
        for column in range(total.shape[1]):
            total[to[at], column] += source[of[at], column]


@kernel
def add_distances(ones: Singles, others: Singles, mismatch: Singles, squared: Singles) -> None:
    """Sum the squared distances between two sets of rows, each (n_features, n_rows).

    A feature with a `mismatch` above 0 is nominal, and adds that much where two rows differ.
    """
    for row in range(ones.shape[1]):
        line = squared[row]
        for feature in range(len(ones)):
            one, column, apart = ones[feature, row], others[feature], mismatch[feature]
            for other in range(len(line)):
                gap = one - column[other]
                line[other] += min(gap * gap, apart) if apart > 0 else gap * gap


@kernel
def prune_at(
    child_start: Indices, toll: Floats, cost: Floats, leaves: Indices, is_split: Flags
) -> None:
    """Turn each node's cost as a leaf into that of its cheapest pruning, and count its leaves.

    `toll` is what each node's split costs, apart from the leaves below it.
    """
    for node in range(len(cost) - 1, -1, -1):
        low, high = child_start[node], child_start[node] + 1
        below = toll[node] + cost[low] + cost[high] if low < child_start[node + 1] else np.inf
        is_split[node] = below < cost[node]
        leaves[node] = 1
        if is_split[node]:
            cost[node], leaves[node] = below, leaves[low] + leaves[high]


@kernel
def descend(
    plan: FlatPlan, codes: NDArray[np.uint16], rows: Rows, start: int, leaves: Indices
) -> None:
    """Write the leaf that each row reaches from the node `start`."""
    for at in range(len(rows)):
        node = start
        while plan.feature[node] >= 0:
            code = codes[plan.feature[node], rows[at]]
            node = plan.child[plan.child_start[node] + code]
        leaves[at] = node


@kernel
def add_by_bin(codes: NDArray[np.uint16], rows: Rows, amounts: Floats, sums: Floats) -> None:
    """`sums[codes[rows]] += amounts`, for one column."""
    for at in range(len(rows)):
        sums[codes[rows[at]]] += amounts[at]
