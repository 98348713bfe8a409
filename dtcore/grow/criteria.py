"""The criteria: all that the builder knows of how one differs from another.

A criterion says three things.

1. The statistics of a row: its weight, and an amount for its class or for each output. They are
   written by `describe`, and searches only ever add them up.
2. The *purity* of some rows, from those sums: `purity` of the total of each sum's `term`. A
   split's gain is the purity of its sides less that of the whole, which is the fall in weight
   times impurity.
3. A leaf's value and impurity, which `describe` writes too.

`admits` is the one check of whether some rows may be a side of a split.

No sums can score a quantile, so `quantiles.py` gives its purities from the rows' ranks.
"""

import math
from typing import Final, NamedTuple

import numpy as np

from dtcore.grow.rules import ENTROPY, EPSILON, GINI, QUANTILE, SQUARED_ERROR, TWEEDIE, Rules
from dtcore.grow.state import Node, Rows, Targets, Work
from dtcore.jit import inline, step
from dtcore.model.loss import unit_deviance
from dtcore.model.nodes import Floats, Stats

NO_OFFER: Final = -np.inf
_LEAST_RATIO: Final = 1e-200  # of a target above 0 to the mean, so that it never rounds to 0


class Criterion(NamedTuple):
    """A criterion at one node."""

    kind: int
    power: float
    scale: float  # see `Node.scale`
    x_log_x: Floats


class SideLimits(NamedTuple):
    """What each side of a split must have."""

    min_rows: int
    min_weight: float
    positive: bool  # a sum of targets above 0


def needs_ranks(rules: Rules) -> bool:
    return rules.criterion == QUANTILE


def impurity_is_variance(rules: Rules) -> bool:
    return rules.criterion == SQUARED_ERROR


def x_log_x_table(rules: Rules, size: int) -> Floats:
    """x log x of the whole numbers below `size`, if the criterion has a use for them."""
    whole = np.arange(size if rules.criterion == ENTROPY else 0, dtype=np.float64)
    return np.asarray(whole * np.log2(whole.clip(min=1)))


@inline
def criterion_at(rules: Rules, targets: Targets, node: Node) -> Criterion:
    return Criterion(rules.criterion, rules.power, node.scale, targets.x_log_x)


@inline
def is_gini(criterion: Criterion) -> bool:
    return criterion.kind == GINI


@inline
def as_squared_error(criterion: Criterion, node: Node, work: Work) -> tuple[float, float]:
    """The multiple of the residuals' squared error that this is, or 0; and the residuals' sum."""
    if criterion.kind == GINI and node.width == 2:
        return 2.0, (work.whole[2] - work.whole[1]) / 2
    return 1.0 * (criterion.kind == SQUARED_ERROR), work.whole[1]


@inline
def may_subtract(criterion: Criterion) -> bool:
    """Whether one side's sums may be taken as the whole's less the other side's.

    A deviance takes the logarithm of a sum, and must tell a small one from 0 and from rounding.
    """
    return criterion.kind != TWEEDIE


@inline
def x_log_x(table: Floats, x: float) -> float:
    if 0 <= x < len(table) and int(x) == x:
        return float(table[int(x)])
    return x * math.log2(x) if x > 0 else 0.0


@inline
def term(criterion: Criterion, x: float) -> float:
    """What one class's weight, or one output's sum of residuals, adds to a purity."""
    if criterion.kind == ENTROPY:
        return x_log_x(criterion.x_log_x, x)
    return x if criterion.kind == TWEEDIE else x * x


@inline
def purity(criterion: Criterion, terms: float, weight: float) -> float:
    if criterion.kind == ENTROPY:
        return terms - x_log_x(criterion.x_log_x, weight)
    if criterion.kind == TWEEDIE:
        # Rows that get their own mean shed the deviance of that mean from the node's.
        return criterion.scale * weight * _deviance(terms / weight, criterion.power)
    return terms / weight


@step
def _deviance(ratio: float, power: float) -> float:
    return max(float(unit_deviance(ratio, power)), 0.0)


@inline
def purity_of(criterion: Criterion, sums: Floats) -> float:
    """The purity of rows whose weight is `sums[0]` and whose other sums follow."""
    terms = 0.0
    for at in range(1, len(sums)):
        terms += term(criterion, sums[at])
    return purity(criterion, terms, sums[0])


@inline
def side_limits(rules: Rules, targets: Targets, node: Node, known: float) -> SideLimits:
    """Under C4.5 the weight that a side needs rises with `known`, the weight being cut."""
    least, slack = rules.min_leaf_weight, 1e-13 * node.total
    if rules.gain_ratio:
        wanted, slack = 0.1 * known / targets.n_seen_classes, EPSILON
        if wanted - least >= EPSILON:
            least = 25.0 if wanted - 25 > EPSILON else wanted
    # Any lighter side would be lost in the rounding of the whole.
    least = max(least - slack, 1e-14 * node.total)
    return SideLimits(rules.min_leaf_rows, least, rules.criterion == TWEEDIE)


@inline
def admits(limits: SideLimits, n_rows: int, weight: float, residual: float) -> bool:
    """Whether rows with these sums may be a side of a split."""
    large = (n_rows >= limits.min_rows) & (weight >= limits.min_weight)
    return large & ((residual > 0) | (not limits.positive))


@inline
def midpoint(low: float, high: float) -> float:
    # Between adjacent floats the midpoint can round up to `high`, which would send both rows left.
    middle = low / 2 + high / 2
    return middle if low <= middle < high else low


@inline
def describe(
    rules: Rules, targets: Targets, rows: Rows, weight: Floats, work: Work, stats: Stats, at: int
) -> tuple[int, bool, float]:
    """Fill in the statistics of node `at`, and those of its items.

    Returns its `Node.width`, whether its targets differ, and its `Node.scale`.
    """
    if targets.n_classes:
        width = _describe_classes(rules.criterion, targets.y, rows, weight, work, stats, at)
        return width, width > 1, 1.0
    varies, scale = _describe_numbers(targets.y, rows, weight, work, stats, at), 1.0
    if varies and rules.criterion == TWEEDIE:
        scale = _describe_rates(rules.power, targets.y, rows, weight, work, stats, at)
    return targets.y.shape[1], varies, scale


@inline
def _describe_classes(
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
def _describe_numbers(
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


@step
def _describe_rates(
    power: float, y: Floats, rows: Rows, weight: Floats, work: Work, stats: Stats, at: int
) -> float:
    """Replace a node's variance by its mean deviance. Returns its scale.

    Residuals become weight times target over mean, so that no search depends on the units.
    """
    amount = deviance = residuals = 0.0
    for item in range(len(rows)):
        amount += weight[item] * y[rows[item], 0]
    mean, of_zero = amount / stats.weight[at], 2 / (2 - power) if power < 2 else np.inf
    for item in range(len(rows)):
        target = y[rows[item], 0]
        ratio = max(target / mean, _LEAST_RATIO) if target > 0 else 0.0
        work.residual[item] = weight[item] * ratio
        residuals += work.residual[item]
        deviance += weight[item] * (_deviance(ratio, power) if ratio > 0 else of_zero)
    scale = float(mean ** (2 - power))
    work.whole[1] = residuals
    stats.value[at, 0], stats.impurity[at] = mean, scale * deviance / stats.weight[at]
    return scale
