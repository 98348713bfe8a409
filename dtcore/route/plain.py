"""The walk in plain Python, for so few rows that loading the compiled one would take longer."""

import sys

from dtcore.model.nodes import BLEND, ROOT, Floats, Nodes
from dtcore.model.walk import STAY, as_views, choose_branch

_steps_left = 100_000
"""What this process may still walk in Python: a fraction of the time that loading Numba takes."""


def is_cheaper(n_steps: int) -> bool:
    """Whether to take so many steps in Python. They are then counted as taken."""
    global _steps_left
    _steps_left -= n_steps
    return _steps_left >= 0 and not is_compiled_walk_loaded()


def is_compiled_walk_loaded() -> bool:
    return "dtcore.route.kernels" in sys.modules


def find_ends(nodes: Nodes, values: Floats) -> list[int] | None:
    """The node at which each row ends, or None if any goes down several branches."""
    nodes, ends = as_views(nodes), []
    for row in values.T.tolist():
        node = ROOT
        while (first := nodes.child_start[node]) < nodes.child_start[node + 1]:
            branch = choose_branch(nodes, node, row)[0]
            if branch == BLEND:
                return None
            if branch == STAY:
                break
            node = first + branch
        ends.append(node)
    return ends
