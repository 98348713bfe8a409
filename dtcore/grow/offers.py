"""Writing down a feature's best split, and adopting one into the tree."""

import math

from dtcore.grow.columns import Columns
from dtcore.grow.criteria import NO_OFFER, x_log_x
from dtcore.grow.rules import EPSILON
from dtcore.grow.state import Node, Offers, Targets
from dtcore.jit import inline
from dtcore.model.nodes import PRESENCE, Indices, Nodes
from dtcore.model.walk import UNDECIDED


@inline
def offer(offers: Offers, feature: int, merit: float, threshold: float) -> None:
    """Offer a plain numeric split. Callers add what else theirs has."""
    offers.merit[feature] = merit
    offers.threshold[feature] = threshold
    offers.flipped[feature] = False
    offers.gap_side[feature] = UNDECIDED
    offers.n_listed[feature] = 0


@inline
def list_level(columns: Columns, offers: Offers, feature: int, level: int, branch: int) -> None:
    """Add the next level to a nominal offer."""
    at = columns.level_start[feature] + offers.n_listed[feature]
    offers.level[at], offers.branch[at] = level, branch
    offers.n_listed[feature] += 1


@inline
def offer_groups(
    columns: Columns, offers: Offers, feature: int, merit: float, levels: Indices, group: Indices
) -> None:
    """Offer two groups of rising levels, given each level's. The first level's group goes left."""
    offer(offers, feature, merit, 0.0)
    n_right = 0
    for level in levels:
        side = int(group[level] != group[levels[0]])
        if level == columns.n_levels[feature]:
            offers.gap_side[feature] = side
        else:
            list_level(columns, offers, feature, int(level), side)
            n_right += side
    if n_right == 0:  # only missing values go right
        offers.threshold[feature], offers.n_listed[feature] = PRESENCE, 0


@inline
def rate_cut(
    targets: Targets,
    node: Node,
    offers: Offers,
    feature: int,
    left: float,
    known: float,
    n_cuts: int,
) -> None:
    """Charge C4.5's numeric offer for being the best of `n_cuts` (Quinlan 1996), and size it."""
    table = targets.x_log_x
    offers.merit[feature] -= math.log2(n_cuts)
    if offers.merit[feature] / node.total < EPSILON:
        offers.merit[feature] = NO_OFFER
    branches = x_log_x(table, left) + x_log_x(table, known - left)
    offers.information[feature] = split_information(targets, node, known, branches)


@inline
def split_information(targets: Targets, node: Node, known: float, branches: float) -> float:
    """Rows without a value count as one more branch. `branches` sums x log x of the others."""
    unknown = node.total - known
    gaps = x_log_x(targets.x_log_x, unknown) if unknown >= EPSILON else 0.0
    return x_log_x(targets.x_log_x, node.total) - branches - gaps


@inline
def adopt(columns: Columns, offers: Offers, feature: int, nodes: Nodes, at: int) -> int:
    """Append a feature's offer to the splits of node `at`, the newest. Returns the split."""
    split = int(nodes.split_start[at + 1])
    nodes.split_start[at + 1] += 1
    nodes.feature[split] = feature
    nodes.threshold[split] = offers.threshold[feature]
    nodes.flipped[split] = offers.flipped[feature]
    nodes.merit[split] = max(offers.merit[feature], 0.0)
    source, start = columns.level_start[feature], nodes.level_start[split]
    for listed in range(offers.n_listed[feature]):
        nodes.level[start + listed] = offers.level[source + listed]
        nodes.branch[start + listed] = offers.branch[source + listed]
    nodes.level_start[split + 1] = start + offers.n_listed[feature]
    return split
