"""Impurity: a node's own, and how much of it a split removes.

Gini, entropy and squared error all give a set of rows a *purity* that depends only on sums over
the rows, such that a split's gain is the purity of its sides less that of the whole.
"""

import math
from typing import Final

import numpy as np

from dtcore.grow.rules import ENTROPY, EPSILON, GINI, Rules
from dtcore.grow.state import Node, Rows, Targets, Work
from dtcore.jit import inline
from dtcore.model.nodes import Floats, Stats

NO_OFFER: Final = -np.inf


@inline
def x_log_x(table: Floats, x: float) -> float:
    if 0 <= x < len(table) and int(x) == x:
        return float(table[int(x)])
    return x * math.log2(x) if x > 0 else 0.0


@inline
def term(criterion: int, table: Floats, x: float) -> float:
    """What one class's weight, or one output's sum of residuals, adds to a purity."""
    return x_log_x(table, x) if criterion == ENTROPY else x * x


@inline
def purity(criterion: int, table: Floats, terms: float, weight: float) -> float:
    return terms - x_log_x(table, weight) if criterion == ENTROPY else terms / weight


@inline
def purity_of(criterion: int, table: Floats, sums: Floats) -> float:
    """The purity of rows whose weight is `sums[0]` and whose other sums follow."""
    terms = 0.0
    for at in range(1, len(sums)):
        terms += term(criterion, table, sums[at])
    return purity(criterion, table, terms, sums[0])


@inline
def least_side(rules: Rules, targets: Targets, node: Node, known: float) -> float:
    """The weight that a branch needs. Under C4.5 it rises with `known`, the weight being cut."""
    least = rules.min_leaf_weight
    if not rules.gain_ratio:
        # Any lighter side would be lost in the rounding of the whole.
        return max(least - 1e-13 * node.total, 1e-14 * node.total)
    wanted = 0.1 * known / targets.n_seen_classes
    if wanted - least >= EPSILON:
        least = 25.0 if wanted - 25 > EPSILON else wanted
    return max(least - EPSILON, 1e-14 * node.total)


@inline
def midpoint(low: float, high: float) -> float:
    # Between adjacent floats the midpoint can round up to `high`, which would send both rows left.
    middle = low / 2 + high / 2
    return middle if low <= middle < high else low


@inline
def describe_classes(
    criterion: int, y: Floats, rows: Rows, weight: Floats, work: Work, stats: Stats, at: int
) -> int:
    """Fill in a node's statistics and its items' labels. Returns how many classes it holds.

    With two, the items get residuals too: Gini is then twice the squared error of 0 and 1.
    """
    counts, compact = stats.counts[at], work.left
    counts[:] = 0.0
    for item in range(len(rows)):
        work.label[item] = y[rows[item], 0]
        counts[work.label[item]] += weight[item]
    total = impurity = 0.0
    for label in range(len(counts)):
        total += counts[label]
    width = 0
    for label in range(len(counts)):
        if counts[label] > 0:
            share = counts[label] / total
            impurity += share * (1 - share) if criterion == GINI else -share * math.log2(share)
            compact[label] = width
            width += 1
            work.whole[width] = counts[label]
    work.whole[0] = total
    stats.weight[at], stats.impurity[at], stats.std[at] = total, impurity, 0.0
    if 1 < width < len(counts):
        for item in range(len(rows)):
            work.label[item] = compact[work.label[item]]
    if width == 2:
        for item in range(len(rows)):
            work.residual[item] = weight[item] * (work.label[item] - 0.5)
    return width


@inline
def describe_numbers(
    y: Floats, rows: Rows, weight: Floats, work: Work, stats: Stats, at: int
) -> bool:
    """Fill in a node's statistics and its items' residuals. Returns whether the targets vary."""
    n_outputs = y.shape[1]
    total = squares = 0.0
    varies = False
    for item in range(len(rows)):
        total += weight[item]
    for output in range(n_outputs):
        # Sums are taken about a target of the node, so that equal targets have an exact mean.
        origin, shift = y[rows[0], output], 0.0
        for item in range(len(rows)):
            offset = y[rows[item], output] - origin
            work.score[item] = offset
            shift += weight[item] * offset
            varies |= offset != 0
        shift /= total
        residuals = 0.0
        for item in range(len(rows)):
            deviation = work.score[item] - shift
            work.residual[item * n_outputs + output] = weight[item] * deviation
            residuals += weight[item] * deviation
            squares += weight[item] * deviation * deviation
        work.whole[0], work.whole[output + 1] = total, residuals
        stats.value[at, output] = origin + shift
    variance = squares / total / n_outputs
    stats.weight[at], stats.impurity[at], stats.std[at] = total, variance, math.sqrt(variance)
    return varies
