"""The best division of a nominal column's levels under quantile loss, which no tally can score."""

from dtcore.grow.columns import Columns
from dtcore.grow.criteria import NO_OFFER, SideLimits, admits, side_limits
from dtcore.grow.draws import derive, uniform
from dtcore.grow.offers import offer_groups
from dtcore.grow.quantiles import (
    BLOCK,
    Quantiles,
    deviation,
    line_up,
    quantile_of,
    score_deviations,
)
from dtcore.grow.rules import MAX_EXHAUSTIVE, Rules
from dtcore.grow.sorted_search import allowed_cuts, best_cut
from dtcore.grow.sorting import order_levels
from dtcore.grow.state import Node, Offers, Targets, Work
from dtcore.grow.tally import Tally, tally_of
from dtcore.jit import inline, step
from dtcore.model.nodes import Floats, Indices


@step
def search_quantile_groups(
    columns: Columns,
    rules: Rules,
    targets: Targets,
    node: Node,
    work: Work,
    offers: Offers,
    quantiles: Quantiles,
    feature: int,
) -> None:
    """Make a tallied nominal column's offer, if it has one."""
    levels = tally_of(columns, node, work, feature)
    gap = int(columns.n_levels[feature])
    present = levels.present[:-1] if levels.present[-1] == gap else levels.present
    if len(present) < 2:
        return
    limits = side_limits(rules, targets, node, 0.0)
    if len(present) <= MAX_EXHAUSTIVE and not rules.random_splits:
        _sum_blocks(columns, node, work, quantiles, feature, present)
        known = Tally(present, levels.n_rows, levels.sums)
        gain = _try_all(node, work, quantiles, known, limits)
    else:
        seed, ordering = derive(node.seed, feature), work.ordering[: len(present)]
        entries = quantiles.entries[: line_up(columns, node, work, quantiles, feature, present)]
        for at in range(len(present)):
            level = present[at]
            own, entries = entries[: levels.n_rows[level]], entries[levels.n_rows[level] :]
            weight = levels.sums[2 * level]
            quantile = quantile_of(own, node.weight, quantiles.offset, weight, quantiles.share)
            work.key[at] = uniform(seed, int(level)) if rules.random_splits else quantile
        order_levels(work.key, present, ordering)
        entries = quantiles.entries[: line_up(columns, node, work, quantiles, feature, ordering)]
        first, last = allowed_cuts(entries, node.weight, work.residual, limits)
        if rules.random_splits:
            drawn = work.cursor[ordering[int(uniform(seed, gap + 1) * (len(present) - 1))]]
            first, last = max(first, drawn), min(last, drawn)
        if first > last:
            return
        unsplit = score_deviations(entries, node.weight, quantiles, work.score)
        cut = best_cut(entries, work.score, first, last, NO_OFFER, node.margin)
        gain = work.score[cut] - unsplit if cut else NO_OFFER
        for level in present:
            work.group[level] = work.cursor[level] > cut
    if gain > NO_OFFER:
        offer_groups(columns, offers, feature, gain, present, work.group)


@inline
def _sum_blocks(
    columns: Columns, node: Node, work: Work, quantiles: Quantiles, feature: int, present: Indices
) -> None:
    """Fill `quantiles.before`; and `work.side` with each item's place in `present`, or its end."""
    before = quantiles.before
    work.group[columns.n_levels[feature]] = len(present)
    for place in range(len(present)):
        work.group[present[place]] = place
    before[0] = 0.0
    for item in range(len(node.rows)):
        block = item // BLOCK + 1
        for place in range(len(present) if item % BLOCK == 0 else 0):
            before[block, place, 0] = before[block - 1, place, 0]
            before[block, place, 1] = before[block - 1, place, 1]
        work.side[item] = place = work.group[columns.codes[node.rows[item], columns.slot[feature]]]
        if place < len(present):
            before[block, place, 0] += node.weight[item]
            before[block, place, 1] += node.weight[item] * quantiles.offset[item]


@inline
def _try_all(
    node: Node, work: Work, quantiles: Quantiles, levels: Tally, limits: SideLimits
) -> float:
    """Put the best division in `work.group`, and return its gain."""
    present = levels.present
    every, best, best_purity = (1 << len(present)) - 1, 0, NO_OFFER
    for division in range(2, every, 2):
        score = 0.0
        for group in (division, every - division):
            n_rows = 0
            for place in range(len(present)):
                n_rows += levels.n_rows[present[place]] * (group >> place & 1)
            weight, spread = _group_deviation(node, work.side, quantiles, group)
            score += -spread if admits(limits, n_rows, weight, 0.0) else NO_OFFER
        if score > best_purity + node.margin:
            best, best_purity = division, score
    for place in range(len(present)):
        work.group[present[place]] = best >> place & 1
    return best_purity + _group_deviation(node, work.side, quantiles, every)[1]


@step
def _group_deviation(
    node: Node, places: Indices, quantiles: Quantiles, group: int
) -> tuple[float, float]:
    """The weight and the deviation of the levels whose bits are set, in log n steps."""
    block, end = 0, (len(node.rows) - 1) // BLOCK + 1
    weight, total = _sum_levels(quantiles.before[end], group)
    wanted = quantiles.share * weight
    while end - block > 1:
        middle = (block + end) // 2
        if _sum_levels(quantiles.before[middle], group)[0] < wanted:
            block = middle
        else:
            end = middle
    low_weight, low = _sum_levels(quantiles.before[block], group)
    item, last = block * BLOCK, min(end * BLOCK, len(node.rows)) - 1
    while item < last:
        own = node.weight[item] * (group >> places[item] & 1)
        if low_weight + own >= wanted:
            break
        low_weight, low, item = low_weight + own, low + own * quantiles.offset[item], item + 1
    quantile = quantiles.offset[item]
    return weight, deviation(quantiles.share, quantile, weight, total, low_weight, low)


@inline
def _sum_levels(pairs: Floats, group: int) -> tuple[float, float]:
    weight, total, place = 0.0, 0.0, 0
    while group >> place:
        weight += pairs[place, 0] * (group >> place & 1)
        total += pairs[place, 1] * (group >> place & 1)
        place += 1
    return weight, total
