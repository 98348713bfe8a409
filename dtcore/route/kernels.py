"""The compiled loops around the walk. `values` is always (n_features, n_rows)."""

from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.jit import inline, kernel
from dtcore.model.nodes import BLEND, ROOT, Floats, Indices, Nodes
from dtcore.model.walk import STAY, choose_branch

FORKED: Final = -1
"""The end of a row that goes down several branches."""


class Forks(NamedTuple):
    """A stack of the nodes that pieces of one row have yet to visit, and those pieces' weights."""

    node: Indices
    weight: Floats


@kernel
def find_ends(nodes: Nodes, values: Floats, ends: Indices) -> None:
    """Write the node at which each row ends, or FORKED."""
    for row in range(len(ends)):
        node = ROOT
        while nodes.child_start[node] < nodes.child_start[node + 1]:
            branch = choose_branch(nodes, node, values[:, row])[0]
            if branch < 0:
                node = FORKED if branch == BLEND else node
                break
            node = nodes.child_start[node] + branch
        ends[row] = node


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
