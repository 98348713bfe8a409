"""C4.5's collapsing, which comes before any pruning."""

import numpy as np

from dtcore.model.nodes import Flags, Nodes, Stats
from dtcore.prune.sums import errors, over_leaves


def cuts(nodes: Nodes, stats: Stats) -> Flags:
    """The nodes whose subtree gets no more training rows right than they do alone."""
    own = errors(stats)
    return np.asarray(over_leaves(nodes, own) >= own - 1e-3)
