"""What a training method hands back."""

from typing import Any, NamedTuple

from dtcore.model.nodes import Nodes, Stats


class Grown(NamedTuple):
    """A finished tree, and what its procedure chose on the way."""

    nodes: Nodes
    stats: Stats
    method: dict[str, Any]
    pruning_path: list[dict[str, float]]
