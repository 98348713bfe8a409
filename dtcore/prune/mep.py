"""Minimum-error pruning (Niblett and Bratko 1986), with the m-estimate of Cestnik and Bratko."""

import numpy as np

from dtcore.model.nodes import ROOT, Flags, Nodes, Stats
from dtcore.prune.sums import cheaper_as_leaf


def cuts(nodes: Nodes, stats: Stats, m: float | None) -> Flags:
    """The nodes whose expected error is no more than that of their pruned subtree.

    Each node is lent `m` rows in the root's class shares or, without `m`, one row of each class.
    """
    lent = 1.0 * (stats.counts[ROOT] > 0) if m is None else m * stats.value[ROOT]
    total = stats.weight + lent.sum()
    wrong = total - (stats.counts + lent).max(axis=1)
    return cheaper_as_leaf(nodes, stats.weight * wrong.clip(min=0) / np.where(total > 0, total, 1))
