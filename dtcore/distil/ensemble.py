"""Trees whose answers are added up."""

from typing import NamedTuple

import numpy as np

from dtcore.distil.kernels import add_lines
from dtcore.model.nodes import Floats, Indices, Nodes
from dtcore.route.kernels import find_ends


class Member(NamedTuple):
    nodes: Nodes
    value: Floats  # (n_nodes, n_outputs)


def leaves_of(nodes: Nodes, values: Floats) -> Indices:
    leaves = np.empty(values.shape[1], np.int32)
    find_ends(nodes, values, leaves)
    return leaves


def add_answers(members: list[Member], values: Floats, total: Floats) -> Floats:
    """Add the members' answers to the (n_rows, n_outputs) `total`, and return it."""
    rows = np.arange(len(total), dtype=np.int32)
    for nodes, value in members:
        add_lines(total, rows, value, leaves_of(nodes, values))
    return total
