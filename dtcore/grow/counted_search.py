"""The best split of a counted column, found from the sums of its levels.

A *place* is a level's index among those present at the node.
"""

from typing import Final

from dtcore.grow.columns import Columns
from dtcore.grow.criteria import (
    NO_OFFER,
    least_side,
    midpoint,
    purity_of,
    purity_of_sides,
    x_log_x,
)
from dtcore.grow.draws import derive, random_threshold, uniform
from dtcore.grow.offers import first_bar, list_level, offer, rate_cut, split_information
from dtcore.grow.rules import EPSILON, LEARNED_SIDE, LEVELS_IN_TABLE, TWO_GROUPS, Rules
from dtcore.grow.state import Node, Offers, Targets, Work
from dtcore.grow.tally import sort_by, tally
from dtcore.jit import inline
from dtcore.model.nodes import PRESENCE, Floats

MAX_EXHAUSTIVE: Final = 12
"""The most levels whose divisions are all tried, where no ordering is sure to hold the best."""


@inline
def search_counted(
    columns: Columns,
    rules: Rules,
    targets: Targets,
    node: Node,
    work: Work,
    offers: Offers,
    feature: int,
) -> None:
    """Make a counted column's offer, if it has one."""
    n_places = tally(columns, targets, node, work, feature)
    if rules.gaps != LEARNED_SIDE and work.present[n_places - 1] == columns.n_levels[feature]:
        n_places -= 1
    if n_places < 2:
        return
    known = work.known[: node.width + 1]
    known[:] = 0.0
    n_rows = 0
    for place in range(n_places):
        _add(known, work.sums, place, 1.0)
        n_rows += work.n_rows[place]
    if not columns.nominal[feature]:
        _cut(columns, rules, targets, node, work, offers, feature, n_places, n_rows)
    elif rules.shape == TWO_GROUPS:
        _group(columns, rules, targets, node, work, offers, feature, n_places, n_rows)
    else:
        _fan_out(columns, rules, targets, node, work, offers, feature, n_places)
    if not targets.n_classes:
        offers.merit[feature] /= node.width


@inline
def _add(total: Floats, sums: Floats, place: int, sign: float) -> None:
    source = sums[place * len(total) :]
    for at in range(len(total)):
        total[at] += sign * source[at]


@inline
def _scan(
    rules: Rules,
    targets: Targets,
    node: Node,
    work: Work,
    n_rows: int,
    cuts: tuple[int, int],
    least: float,
    bar: float,
) -> tuple[int, float, float, int]:
    """Try the prefixes of `work.ordering` whose lengths are `cuts[0]` to `cuts[1]`.

    Returns the best one's length (0 if none beats the bar), purity and weight, and how many
    prefixes were allowed.
    """
    known, left = work.known[: node.width + 1], work.left[: node.width + 1]
    left[:] = 0.0
    best, best_purity, best_weight, n_cuts, left_rows = 0, NO_OFFER, 0.0, 0, 0
    for at in range(cuts[1]):
        _add(left, work.sums, work.ordering[at], 1.0)
        left_rows += work.n_rows[work.ordering[at]]
        if at + 1 >= cuts[0] and _allowed(rules, left_rows, n_rows, left[0], known[0], least):
            n_cuts += 1
            score = purity_of_sides(rules.criterion, targets.x_log_x, left, known)
            if score > bar:
                best, best_purity, best_weight, bar = at + 1, score, left[0], score + node.margin
    return best, best_purity, best_weight, n_cuts


@inline
def _allowed(rules: Rules, rows: int, n_rows: int, left: float, known: float, least: float) -> bool:
    return min(rows, n_rows - rows) >= rules.min_leaf_rows and min(left, known - left) >= least


@inline
def _cut(
    columns: Columns,
    rules: Rules,
    targets: Targets,
    node: Node,
    work: Work,
    offers: Offers,
    feature: int,
    n_places: int,
    n_rows: int,
) -> None:
    """Offer the best threshold. If missing values have a place, try them on either side."""
    known = work.known[: node.width + 1]
    values = columns.level_value[columns.level_start[feature] :]
    n_gaps = int(work.present[n_places - 1] == columns.n_levels[feature])
    n_values = n_places - n_gaps
    first, last, drawn = 1, n_places - 1, 0.0
    if rules.random_splits and n_values > 1:
        low, high = values[work.present[0]], values[work.present[n_values - 1]]
        drawn = random_threshold(derive(node.seed, feature), low, high)
        while values[work.present[first]] <= drawn:
            first += 1
        last = first

    least = least_side(rules, targets, node, known[0])
    unsplit = purity_of(rules.criterion, targets.x_log_x, known)
    bar = first_bar(rules, node, unsplit)
    for lead in range(n_gaps + 1):  # 1 when missing values come before the lowest
        work.ordering[0] = n_values
        for place in range(n_places):
            work.ordering[place + lead] = place
        cuts = first + lead, min(last + lead, n_places - 1)
        cut, score, left, n_cuts = _scan(rules, targets, node, work, n_rows, cuts, least, bar)
        if cut == 0:
            continue
        cut, bar = cut - lead, score + node.margin
        if cut == n_values:
            threshold = PRESENCE
        elif rules.random_splits:
            threshold = drawn
        else:
            threshold = midpoint(values[work.present[cut - 1]], values[work.present[cut]])
        offer(offers, feature, score - unsplit, threshold)
        if n_gaps:
            offers.gap_side[feature] = 1 - lead
        if rules.gain_ratio:
            rate_cut(targets, node, offers, feature, left, known[0], n_cuts)


@inline
def _group(
    columns: Columns,
    rules: Rules,
    targets: Targets,
    node: Node,
    work: Work,
    offers: Offers,
    feature: int,
    n_places: int,
    n_rows: int,
) -> None:
    """Offer the best division of the levels into two groups (Breiman et al. 1984, 4.2 and 9.4)."""
    known, stride = work.known[: node.width + 1], node.width + 1
    least = least_side(rules, targets, node, 0.0)
    sides = offers.branch[columns.level_start[feature] :]
    one_ordering = targets.n_seen_classes == 2 or node.width == 1 or rules.random_splits
    best = NO_OFFER
    if not one_ordering and n_places <= MAX_EXHAUSTIVE:
        division, best = _try_all(rules, targets, node, work, n_places, n_rows, least)
        for place in range(n_places):
            sides[place] = division >> place & 1
    else:
        seed, cuts = derive(node.seed, feature), (1, n_places - 1)
        if rules.random_splits:
            drawn = 1 + int(uniform(seed, n_places) * (n_places - 1))
            cuts = drawn, drawn
        for column in range(1, 2 if one_ordering else stride):
            for place in range(n_places):
                mean = work.sums[place * stride + column] / work.sums[place * stride]
                work.key[place] = uniform(seed, place) if rules.random_splits else mean
                work.ordering[place] = place
            sort_by(work.key, work.ordering[:n_places])
            bar = best + node.margin
            cut, score, _, _ = _scan(rules, targets, node, work, n_rows, cuts, least, bar)
            if cut:
                best = score
                for at in range(n_places):
                    sides[work.ordering[at]] = at >= cut
    if best > NO_OFFER:
        offer(offers, feature, best - purity_of(rules.criterion, targets.x_log_x, known), 0.0)
        list_groups(columns, work, offers, feature, n_places)


@inline
def list_groups(columns: Columns, work: Work, offers: Offers, feature: int, n_places: int) -> None:
    """List an offer's levels from the side of each place, so that the first level goes left."""
    sides = offers.branch[columns.level_start[feature] :]
    flip, n_right = sides[0], 0
    for place in range(n_places):
        side = sides[place] ^ flip
        if work.present[place] == columns.n_levels[feature]:
            offers.gap_side[feature] = side
        else:
            list_level(columns, offers, feature, work.present[place], side)
            n_right += side
    if n_right == 0:
        offers.threshold[feature], offers.n_listed[feature] = PRESENCE, 0


@inline
def _try_all(
    rules: Rules, targets: Targets, node: Node, work: Work, n_places: int, n_rows: int, least: float
) -> tuple[int, float]:
    """The best division, with a bit set for each place on the right, and its purity."""
    known, right = work.known[: node.width + 1], work.left[: node.width + 1]
    right[:] = 0.0
    best, best_purity, right_rows = 0, NO_OFFER, 0
    for division in range(2, 1 << n_places, 2):
        place, moving = 1, True
        while moving:  # as in counting: the low bits clear, and the next one sets
            moving = not division >> place & 1
            sign = -1 if moving else 1
            _add(right, work.sums, place, float(sign))
            right_rows += sign * work.n_rows[place]
            place += 1
        if _allowed(rules, right_rows, n_rows, right[0], known[0], least):
            score = purity_of_sides(rules.criterion, targets.x_log_x, right, known)
            if score > best_purity + node.margin:
                best, best_purity = division, score
    return best, best_purity


@inline
def _fan_out(
    columns: Columns,
    rules: Rules,
    targets: Targets,
    node: Node,
    work: Work,
    offers: Offers,
    feature: int,
    n_places: int,
) -> None:
    """Offer a branch for each level."""
    table, stride = targets.x_log_x, node.width + 1
    known = work.known[:stride]
    least = least_side(rules, targets, node, 0.0)
    gain, branches, n_heavy = -purity_of(rules.criterion, table, known), 0.0, 0
    for place in range(n_places):
        sums = work.sums[place * stride : (place + 1) * stride]
        gain += purity_of(rules.criterion, table, sums)
        branches += x_log_x(table, sums[0])
        n_heavy += sums[0] >= least
    if n_heavy < 2:
        return
    if rules.gain_ratio and abs(gain * known[0] / node.total) < EPSILON:
        gain = 0.0
    offer(offers, feature, gain, 0.0)
    offers.information[feature] = split_information(targets, node, known[0], branches)
    if rules.shape == LEVELS_IN_TABLE:
        for level in range(columns.n_levels[feature]):
            list_level(columns, offers, feature, level, level)
    else:
        for place in range(n_places):
            list_level(columns, offers, feature, work.present[place], place)
