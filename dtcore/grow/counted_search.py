"""The best split of a counted column, found from its tally."""

from typing import NamedTuple

import numpy as np

from dtcore.grow.columns import Columns
from dtcore.grow.criteria import (
    NO_OFFER,
    Criterion,
    SideLimits,
    admits,
    criterion_at,
    may_subtract,
    midpoint,
    purity,
    purity_of,
    side_limits,
    term,
    x_log_x,
)
from dtcore.grow.draws import derive, random_threshold, uniform
from dtcore.grow.offers import (
    list_level,
    offer,
    offer_groups,
    rate_cut,
    split_information,
)
from dtcore.grow.rules import (
    EPSILON,
    LEARNED_SIDE,
    LEVELS_IN_TABLE,
    MAX_EXHAUSTIVE,
    TWO_GROUPS,
    Rules,
)
from dtcore.grow.sorting import order_levels
from dtcore.grow.state import Node, Offers, Targets, Work
from dtcore.grow.tally import tally_of
from dtcore.jit import inline, step
from dtcore.model.nodes import PRESENCE, Floats, Indices


class _Search(NamedTuple):
    """The levels of one feature that are to be divided, and what makes a division good."""

    feature: int
    present: Indices  # missing values are among them only if their side is to be learned
    level_rows: Indices
    sums: Floats
    n_rows: int  # over those levels
    known: Floats  # `sums` over those levels
    side: Floats  # space for `sums` over some of them
    tails: Floats  # space for `Work.tails`
    criterion: Criterion
    limits: SideLimits
    margin: float
    floor: float


@inline
def search_counted(
    columns: Columns,
    rules: Rules,
    targets: Targets,
    node: Node,
    work: Work,
    offers: Offers,
    feature: int,
    floor: float,
) -> None:
    """Make a tallied column's offer, if it has one. It need not if the gain is up to `floor`."""
    present, level_rows, sums = tally_of(columns, node, work, feature)
    stride, gap, n_rows = node.width + 1, columns.n_levels[feature], len(node.rows)
    criterion, known = criterion_at(rules, targets, node), work.whole[:stride]
    if present[-1] == gap and rules.gaps != LEARNED_SIDE:
        present, n_rows, known = present[:-1], n_rows - level_rows[gap], work.known[:stride]
        for at in range(stride):
            known[at] = work.whole[at] - sums[gap * stride + at]
        if not may_subtract(criterion):
            _sum_tails(sums, stride, present, work.tails)
            for at in range(stride):
                known[at] = work.tails[at]
    if len(present) < 2:
        return
    search = _Search(
        feature,
        present,
        level_rows,
        sums,
        n_rows,
        known,
        work.left[:stride],
        work.tails,
        criterion,
        side_limits(rules, targets, node, 0.0 if columns.nominal[feature] else known[0]),
        node.margin,
        floor if targets.n_classes else floor * node.width,
    )
    if not columns.nominal[feature]:
        _cut(columns, rules, targets, node, work, offers, search)
    elif rules.shape == TWO_GROUPS:
        _group(columns, rules, targets, node, work, offers, search)
    else:
        _fan_out(columns, rules, targets, node, offers, search)
    if not targets.n_classes:
        offers.merit[feature] /= node.width


@step
def _sum_tails(sums: Floats, stride: int, ordering: Indices, tails: Floats) -> None:
    """For each place in an ordering of levels, write the sums over the levels from there on."""
    for at in range(stride):
        total = 0.0
        for place in range(len(ordering) - 1, -1, -1):
            total += sums[ordering[place] * stride + at]
            tails[place * stride + at] = total


@inline
def _move(
    search: _Search, level: int, sign: float, side_rows: int, tail: int
) -> tuple[float, bool]:
    """Add a level to `search.side`, or take it away, after which it has `side_rows`.

    Returns the purity of it and the rest, and whether both are allowed. The rest is that place of
    `search.tails`, or if `tail` is 0 what the side leaves of `search.known`.
    """
    criterion, side, known = search.criterion, search.side, search.known
    sums = search.sums[np.uint32(level * len(side)) :]
    rest = search.tails[np.uint32(tail * len(side)) :]
    terms = other_terms = own = other = 0.0
    for at in range(1, len(side)):
        side[at] = own = side[at] + sign * sums[at]
        other = rest[at] if tail else known[at] - own
        terms += term(criterion, own)
        other_terms += term(criterion, other)
    side[0] = weight = side[0] + sign * sums[0]
    other_weight = rest[0] if tail else known[0] - weight
    allowed = admits(search.limits, side_rows, weight, own)
    allowed &= admits(search.limits, search.n_rows - side_rows, other_weight, other)
    return purity(criterion, terms, weight) + purity(criterion, other_terms, other_weight), allowed


@inline
def _scan(
    search: _Search, ordering: Indices, first: int, last: int, bar: float
) -> tuple[int, float, float, int]:
    """Try the prefixes of an ordering of the levels whose lengths are `first` to `last`.

    Returns the best one's length (0 if none beats the bar), purity and weight, and how many
    prefixes were allowed.
    """
    if may_subtract(search.criterion):  # this call's copy of the loop is compiled without tails
        return _sweep(search, ordering, first, last, bar)
    _sum_tails(search.sums, len(search.side), ordering[: len(search.present)], search.tails)
    return _sweep(search, ordering, first, last, bar)


@inline
def _sweep(
    search: _Search, ordering: Indices, first: int, last: int, bar: float
) -> tuple[int, float, float, int]:
    by_tails = not may_subtract(search.criterion)
    search.side[:] = 0.0
    best, best_purity, best_weight, n_cuts, side_rows = 0, NO_OFFER, 0.0, 0, 0
    for at in range(first - 1):
        side_rows += search.level_rows[np.uint32(ordering[at])]
        sums = search.sums[np.uint32(ordering[at] * len(search.side)) :]
        for column in range(len(search.side)):
            search.side[column] += sums[column]
    for at in range(first - 1, last):
        side_rows += search.level_rows[np.uint32(ordering[at])]
        score, allowed = _move(search, ordering[at], 1.0, side_rows, at + 1 if by_tails else 0)
        n_cuts += allowed
        if allowed & (score > bar):
            best, best_purity, best_weight = at + 1, score, search.side[0]
            bar = score + search.margin
    return best, best_purity, best_weight, n_cuts


@inline
def _cut(
    columns: Columns,
    rules: Rules,
    targets: Targets,
    node: Node,
    work: Work,
    offers: Offers,
    search: _Search,
) -> None:
    """Offer the best threshold. If missing values are among the levels, try them on each side."""
    feature, present = search.feature, search.present
    values = columns.level_value[columns.level_start[feature] :]
    n_gaps = int(present[-1] == columns.n_levels[feature])
    n_values = len(present) - n_gaps
    first, last, drawn = 1, len(present) - 1, 0.0
    if rules.random_splits and n_values > 1:
        low, high = values[present[0]], values[present[n_values - 1]]
        drawn = random_threshold(derive(node.seed, feature), low, high)
        while values[present[first]] <= drawn:
            first += 1
        last = first

    unsplit = purity_of(search.criterion, search.known)
    bar, ordering = unsplit + search.floor, present
    for lead in range(n_gaps + 1):  # 1 when missing values come before the lowest
        if lead:
            ordering = work.ordering
            for at in range(len(present)):
                ordering[at] = present[at - 1]
        end = min(last + lead, len(present) - 1)
        cut, score, left, n_cuts = _scan(search, ordering, first + lead, end, bar)
        if cut == 0:
            continue
        cut, bar = cut - lead, score + node.margin
        if cut == n_values:
            threshold = PRESENCE
        elif rules.random_splits:
            threshold = drawn
        else:
            threshold = midpoint(values[present[cut - 1]], values[present[cut]])
        offer(offers, feature, score - unsplit, threshold)
        if n_gaps:
            offers.gap_side[feature] = 1 - lead
        if rules.gain_ratio:
            rate_cut(targets, node, offers, feature, left, search.known[0], n_cuts)


@inline
def _group(
    columns: Columns,
    rules: Rules,
    targets: Targets,
    node: Node,
    work: Work,
    offers: Offers,
    search: _Search,
) -> None:
    """Offer the best division of the levels into two groups (Breiman et al. 1984, 4.2 and 9.4)."""
    feature, present, stride = search.feature, search.present, node.width + 1
    one_ordering = targets.n_seen_classes == 2 or node.width == 1 or rules.random_splits
    unsplit = purity_of(search.criterion, search.known)
    # No two groups gain more than a branch for each level would, and that needs no sorting.
    if _gain_apart(search, unsplit) < search.floor - node.margin:
        return
    best = NO_OFFER
    if not one_ordering and len(present) <= MAX_EXHAUSTIVE:
        division, best = _try_all(search)
        for at in range(len(present)):
            work.group[present[at]] = division >> at & 1
    else:
        seed, first, last = derive(node.seed, feature), 1, len(present) - 1
        if rules.random_splits:
            first = last = 1 + int(uniform(seed, int(columns.n_levels[feature]) + 1) * last)
        ordering = work.ordering[: len(present)]
        for column in range(1, 2 if one_ordering else stride):
            for at in range(len(present)):
                level = present[at]
                mean = search.sums[level * stride + column] / search.sums[level * stride]
                work.key[at] = uniform(seed, int(level)) if rules.random_splits else mean
            order_levels(work.key, present, ordering)
            cut, score, _, _ = _scan(search, ordering, first, last, best + node.margin)
            if cut:
                best = score
                for at in range(len(present)):
                    work.group[ordering[at]] = at >= cut
    if best - unsplit > search.floor:
        offer_groups(columns, offers, feature, best - unsplit, present, work.group)


@inline
def _gain_apart(search: _Search, unsplit: float) -> float:
    """The gain over the purity `unsplit` if each level has a branch of its own."""
    gain, stride = -unsplit, len(search.known)
    for level in search.present:
        sums = search.sums[np.uint32(level * stride) :]
        gain += purity_of(search.criterion, sums[:stride])
    return gain


@inline
def _try_all(search: _Search) -> tuple[int, float]:
    """The best division, with a bit set for each of the levels on the right, and its purity."""
    search.side[:] = 0.0
    best, best_purity, side_rows = 0, NO_OFFER, 0
    no_tail = int(np.int64(0))  # a literal 0 would compile `_move` twice
    for division in range(2, 1 << len(search.present), 2):
        at, sign, score, allowed = 0, -1, 0.0, False
        while sign < 0:  # as in counting: the low bits clear, and the next one sets
            at += 1
            sign = 2 * (division >> at & 1) - 1
            side_rows += sign * search.level_rows[search.present[at]]
            score, allowed = _move(search, search.present[at], float(sign), side_rows, no_tail)
        if score > best_purity + search.margin and allowed:
            best, best_purity = division, score
    return best, best_purity


@inline
def _fan_out(
    columns: Columns, rules: Rules, targets: Targets, node: Node, offers: Offers, search: _Search
) -> None:
    """Offer a branch for each level."""
    feature, table, stride, known = search.feature, targets.x_log_x, node.width + 1, search.known
    gain = _gain_apart(search, purity_of(search.criterion, known))
    branches, n_heavy = 0.0, 0
    for level in search.present:
        branches += x_log_x(table, search.sums[level * stride])
        n_heavy += search.sums[level * stride] >= search.limits.min_weight
    if n_heavy < 2:
        return
    if rules.gain_ratio and abs(gain * known[0] / node.total) < EPSILON:
        gain = 0.0
    offer(offers, feature, gain, 0.0)
    offers.information[feature] = split_information(targets, node, known[0], branches)
    every_level = rules.shape == LEVELS_IN_TABLE
    for branch in range(columns.n_levels[feature] if every_level else len(search.present)):
        level = branch if every_level else search.present[branch]
        list_level(columns, offers, feature, level, branch)
