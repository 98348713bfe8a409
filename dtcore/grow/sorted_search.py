"""The best cut of a sorted column. Cut `p` has the first `p` entries on its left."""

from typing import NamedTuple

import numpy as np

from dtcore.grow.columns import NEW_VALUE, NO_VALUE, SHIFT, Columns, Entries
from dtcore.grow.criteria import (
    NO_OFFER,
    Criterion,
    SideLimits,
    admits,
    as_squared_error,
    criterion_at,
    is_gini,
    midpoint,
    purity,
    side_limits,
    term,
)
from dtcore.grow.draws import derive, random_threshold
from dtcore.grow.offers import offer, rate_cut
from dtcore.grow.quantiles import Quantiles, score_deviations
from dtcore.grow.rules import Rules
from dtcore.grow.state import Node, Offers, Pool, Targets, Work
from dtcore.jit import inline
from dtcore.model.nodes import Floats


class _Cuts(NamedTuple):
    """The cuts that a sweep may choose from."""

    entries: Entries
    first: int
    last: int
    floor: float  # the gain that a cut must beat
    margin: float  # by how much it must beat an earlier cut


@inline
def entries_of(columns: Columns, pool: Pool, node: Node, feature: int) -> tuple[Entries, Entries]:
    return split_off_gaps(
        pool.order[columns.slot[feature]][node.start : node.start + len(node.rows)]
    )


@inline
def split_off_gaps(entries: Entries) -> tuple[Entries, Entries]:
    """The entries that have a value, and those that have none."""
    n_known = len(entries)
    while n_known > 0 and entries[n_known - 1] & NO_VALUE:
        n_known -= 1
    return entries[:n_known], entries[n_known:]


@inline
def value_at(columns: Columns, node: Node, feature: int, entries: Entries, at: int) -> float:
    return float(columns.values[feature, node.rows[entries[at] >> SHIFT]])


@inline
def _threshold_at(columns: Columns, node: Node, feature: int, entries: Entries, cut: int) -> float:
    low = value_at(columns, node, feature, entries, cut - 1)
    return midpoint(low, value_at(columns, node, feature, entries, cut))


@inline
def read_threshold(columns: Columns, pool: Pool, node: Node, offers: Offers, feature: int) -> None:
    """Complete a sorted column's offer, once it is taken. Reading values misses the cache."""
    if not columns.counted[feature]:
        entries, cut = entries_of(columns, pool, node, feature)[0], int(offers.cut[feature])
        offers.threshold[feature] = _threshold_at(columns, node, feature, entries, cut)


@inline
def sum_over(entries: Entries, amounts: Floats) -> float:
    total = 0.0
    for at in range(len(entries)):
        total += amounts[entries[at] >> SHIFT]
    return total


@inline
def search_sorted(
    columns: Columns,
    rules: Rules,
    targets: Targets,
    node: Node,
    work: Work,
    offers: Offers,
    quantiles: Quantiles | None,
    feature: int,
    column: tuple[Entries, Entries],
    floor: float,
) -> None:
    """Make a sorted column's offer, if it has one that gains more than `floor`."""
    entries, gaps = column
    known = node.total - sum_over(gaps, node.weight)
    limits = side_limits(rules, targets, node, known)
    if targets.unit and limits.min_weight <= 1 and not limits.positive:  # only the rows count
        first, last = limits.min_rows, len(entries) - limits.min_rows
    else:
        first, last = allowed_cuts(entries, node.weight, work.residual, limits)
    threshold = 0.0
    if rules.random_splits and first <= last:
        threshold, cut = _random_cut(columns, node, feature, entries)
        first, last = max(first, cut), min(last, cut)
    if first > last:
        return

    cuts = _Cuts(entries, first, last, floor, node.margin)
    criterion = criterion_at(rules, targets, node)
    scale, residual = as_squared_error(criterion, node, work)
    if scale:
        mean = (residual - sum_over(gaps, work.residual)) / known
        cut, gain = _sweep_residuals(cuts, targets.unit, node.weight, work, known, mean, scale)
    elif is_gini(criterion) and targets.unit:
        cut, gain = _sweep_counts(cuts, gaps, node, work)
    else:
        if quantiles is not None:
            unsplit = score_deviations(entries, node.weight, quantiles, work.score)
        else:
            unsplit = _score_cuts(criterion, targets, entries, node, work)
        cut = best_cut(entries, work.score, first, last, unsplit + floor, node.margin)
        gain = work.score[cut] - unsplit
    if cut == 0:
        return
    if columns.counted[feature] and not rules.random_splits:  # these entries will not last
        threshold = _threshold_at(columns, node, feature, entries, cut)
    offer(offers, feature, gain, threshold)
    offers.cut[feature] = cut
    if rules.gain_ratio:
        n_cuts = 0
        for at in range(first, last + 1):
            n_cuts += entries[at] & NEW_VALUE
        left = sum_over(entries[:cut], node.weight)
        rate_cut(targets, node, offers, feature, left, known, n_cuts)


@inline
def best_cut(
    entries: Entries, score: Floats, first: int, last: int, bar: float, margin: float
) -> int:
    """The last cut from `first` to `last` that beats the bar, which each such cut raises; or 0."""
    best = -first
    entries, score = entries[first : last + 1], score[first : last + 1]
    for at in range(len(entries)):
        if (score[at] if entries[at] & NEW_VALUE else NO_OFFER) > bar:
            best, bar = at, score[at] + margin
    return first + best


@inline
def allowed_cuts(
    entries: Entries, weight: Floats, residual: Floats, limits: SideLimits
) -> tuple[int, int]:
    """The first and the last cut whose sides are both allowed."""
    first = last = 0
    for forward in (False, True):
        n_rows, side_weight, side = 0, 0.0, 0.0
        while n_rows < len(entries) and not admits(limits, n_rows, side_weight, side):
            item = entries[n_rows if forward else len(entries) - 1 - n_rows] >> SHIFT
            n_rows, side_weight = n_rows + 1, side_weight + weight[item]
            side += residual[item] if limits.positive else 0.0
        if forward:
            first = max(n_rows, 1)
        else:
            last = len(entries) - n_rows
    return first, last


@inline
def _random_cut(columns: Columns, node: Node, feature: int, entries: Entries) -> tuple[float, int]:
    low, high = 0, len(entries)
    threshold = random_threshold(
        derive(node.seed, feature),
        value_at(columns, node, feature, entries, low),
        value_at(columns, node, feature, entries, high - 1),
    )
    while low < high:
        middle = (low + high) // 2
        if value_at(columns, node, feature, entries, middle) <= threshold:
            low = middle + 1
        else:
            high = middle
    return threshold, low


@inline
def _sweep_residuals(
    cuts: _Cuts, unit: bool, weight: Floats, work: Work, known: float, mean: float, scale: float
) -> tuple[int, float]:
    """The best cut under `scale` times squared error, or 0, and its gain.

    Friedman's form of the gain is compared with its divisor multiplied out.
    """
    best, best_gain, factor = 0, 0.0, scale * known
    left = sum_over(cuts.entries[: cuts.first], work.residual)
    left_weight = float(cuts.first) if unit else sum_over(cuts.entries[: cuts.first], weight)
    entries, bar = cuts.entries[cuts.first : cuts.last + 1], cuts.floor / factor
    for at in range(len(entries)):
        excess, divisor = left - mean * left_weight, left_weight * (known - left_weight)
        if excess * excess > bar * divisor and entries[at] & NEW_VALUE:
            best, best_gain = cuts.first + at, excess * excess / divisor * factor
            bar = (best_gain + cuts.margin) / factor
        item = entries[at] >> SHIFT
        left += work.residual[item]
        left_weight += 1.0 if unit else weight[item]
    return best, best_gain


@inline
def _sweep_counts(cuts: _Cuts, gaps: Entries, node: Node, work: Work) -> tuple[int, float]:
    """The best cut under Gini, or 0, and its gain. Items weigh 1, so one pass is exact."""
    left, whole, entries = work.left, work.known, cuts.entries
    for label in range(node.width):
        left[label], whole[label] = 0.0, work.whole[label + 1]
    for at in range(len(gaps)):
        whole[work.label[gaps[at] >> SHIFT]] -= 1
    left_squares = right_squares = n_left = 0.0
    for label in range(node.width):
        right_squares += whole[label] * whole[label]
    n_right = float(len(entries))
    unsplit = right_squares / n_right
    best, best_purity, bar = 0, 0.0, unsplit + cuts.floor
    for at in range(cuts.last):
        own = work.label[entries[at] >> SHIFT]
        rise = 2 * left[own] + 1
        left[own] += 1
        left_squares, right_squares = left_squares + rise, right_squares + (rise - 2 * whole[own])
        n_left, n_right = n_left + 1, n_right - 1
        both, divisor = left_squares * n_right + right_squares * n_left, n_left * n_right
        if both > bar * divisor and entries[at + 1] & NEW_VALUE and at + 1 >= cuts.first:
            best, best_purity = at + 1, both / divisor
            bar = best_purity + cuts.margin
    return best, best_purity - unsplit


@inline
def _score_cuts(
    criterion: Criterion, targets: Targets, entries: Entries, node: Node, work: Work
) -> float:
    """Write the purity of every cut. Returns the purity without a cut.

    Each side is summed from its own end, so that a light side is not the difference of two
    heavy ones.
    """
    # Each call gets a copy of the loop without the tests made here, which is a tenth quicker.
    if is_gini(criterion):
        return _score_both_ways(criterion, targets, entries, node, work)
    if targets.n_classes:
        return _score_both_ways(criterion, targets, entries, node, work)
    return _score_both_ways(criterion, targets, entries, node, work)


@inline
def _score_both_ways(
    criterion: Criterion, targets: Targets, entries: Entries, node: Node, work: Work
) -> float:
    classify = targets.n_classes != 0
    # Keeping each class's latest term saves a logarithm for each item.
    sums, own_terms = work.left[: node.width], work.known[: node.width]
    n_entries = len(entries)
    for forward in (False, True):
        sums[:] = own_terms[:] = 0.0
        terms = total = 0.0
        for taken in range(n_entries):
            at = taken if forward else n_entries - 1 - taken
            item = entries[at] >> SHIFT
            weight = 1.0 if targets.unit else node.weight[item]
            label = work.label[item] if classify else np.uint32(0)
            sums[label] += weight if classify else work.residual[item]
            risen = term(criterion, sums[label])
            terms, own_terms[label] = terms + (risen - own_terms[label]), risen
            total += weight
            if forward:
                work.score[at + 1] += purity(criterion, terms, total)
            else:
                work.score[at] = purity(criterion, terms, total)
    return float(work.score[0])
