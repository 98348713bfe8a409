"""Choosing a node's split among the offers of its features."""

from typing import Final

from dtcore.grow.columns import Columns
from dtcore.grow.counted_search import search_counted
from dtcore.grow.criteria import NO_OFFER
from dtcore.grow.draws import derive, uniform
from dtcore.grow.quantile_groups import search_quantile_groups
from dtcore.grow.quantiles import Quantiles, line_up
from dtcore.grow.rules import EPSILON, SURROGATES, Rules
from dtcore.grow.sorted_search import entries_of, search_sorted, split_off_gaps
from dtcore.grow.state import Node, Offers, Pool, Targets, Work
from dtcore.grow.tally import tally, tally_of
from dtcore.jit import inline
from dtcore.model.nodes import Floats

NO_FEATURE: Final = -1
_ROUNDING: Final = 1e-4
"""Gains that differ by this share of the margin differ by rounding alone."""


@inline
def choose_split(
    columns: Columns,
    rules: Rules,
    targets: Targets,
    pool: Pool,
    node: Node,
    work: Work,
    offers: Offers,
    quantiles: Quantiles | None,
) -> int:
    """The feature whose offer splits the node, or NO_FEATURE.

    Where only the best offer matters, a feature need not write down one that cannot win, and no
    feature is searched after a perfect split.
    """
    n_features = len(work.draw)
    for feature in range(n_features):
        work.draw[feature], offers.merit[feature] = feature, NO_OFFER
    found, seed, n_ready = False, derive(node.seed, n_features), 0
    floor = node.margin if rules.gain_ratio else NO_OFFER  # C4.5 wants some gain
    only_best = not rules.gain_ratio and rules.root_rank == 0
    # Ties go by column order, so a feature can win one only if it was drawn out of that order.
    lead = -node.margin if rules.max_features < n_features else _ROUNDING * node.margin
    for drawn in range(n_features):
        if found and (floor >= node.mass or drawn >= rules.max_features):
            break
        if drawn == n_ready:
            # Surrogates read the tallies of all features, also of those that are not drawn.
            wanted = n_features if rules.gaps == SURROGATES else rules.max_features
            n_ready = min(drawn + wanted, n_features)
            for at in range(drawn, n_ready if rules.max_features < n_features else 0):
                other = at + int(uniform(seed, at) * (n_features - at))
                work.draw[at], work.draw[other] = work.draw[other], work.draw[at]
            tally(columns, targets, node, work, work.draw[drawn:n_ready])
        feature = int(work.draw[drawn])
        _search(columns, rules, targets, pool, node, work, offers, quantiles, feature, floor)
        found |= offers.merit[feature] > NO_OFFER
        if only_best:
            floor = max(floor, offers.merit[feature] + lead)

    if rules.gain_ratio:
        return _best_ratio(columns, targets, node, offers)
    feature = first_best(offers.merit, node.margin)
    return (
        feature if found and offers.merit[feature] >= rules.min_gain - node.margin else NO_FEATURE
    )


@inline
def _search(
    columns: Columns,
    rules: Rules,
    targets: Targets,
    pool: Pool,
    node: Node,
    work: Work,
    offers: Offers,
    quantiles: Quantiles | None,
    feature: int,
    floor: float,
) -> None:
    if not columns.counted[feature]:
        column = entries_of(columns, pool, node, feature)
    elif quantiles is None:
        search_counted(columns, rules, targets, node, work, offers, feature, floor)
        return
    elif columns.nominal[feature]:
        search_quantile_groups(columns, rules, targets, node, work, offers, quantiles, feature)
        return
    else:
        levels = tally_of(columns, node, work, feature).present
        line_up(columns, node, work, quantiles, feature, levels)
        column = split_off_gaps(quantiles.entries[: len(node.rows)])
    search_sorted(columns, rules, targets, node, work, offers, quantiles, feature, column, floor)


@inline
def first_best(merit: Floats, margin: float) -> int:
    """The first feature that ties with the best, or NO_FEATURE if none has an offer."""
    best = NO_OFFER
    for feature in range(len(merit)):
        best = max(best, merit[feature])
    if best == NO_OFFER:
        return NO_FEATURE
    feature = 0
    while not merit[feature] >= best - margin:
        feature += 1
    return feature


@inline
def _best_ratio(columns: Columns, targets: Targets, node: Node, offers: Offers) -> int:
    """C4.5's choice: the highest gain ratio among the features with at least average gain."""
    n_features, many = len(offers.merit), 0.3 * targets.total_weight - EPSILON
    all_many_valued = True
    for feature in range(n_features):
        all_many_valued &= columns.nominal[feature] and columns.n_levels[feature] >= many
    total, n_averaged = 0.0, 0
    for feature in range(n_features):
        many_valued = columns.nominal[feature] and columns.n_levels[feature] >= many
        if offers.merit[feature] > NO_OFFER and (all_many_valued or not many_valued):
            total += offers.merit[feature] / node.total
            n_averaged += 1
    best, best_ratio = NO_FEATURE, 0.0
    for feature in range(n_features if n_averaged else 0):
        merit, information = offers.merit[feature], offers.information[feature]
        if merit / node.total >= total / n_averaged - 1e-3:
            ratio = merit / information if abs(information) >= EPSILON else 0.0
            if ratio - best_ratio > EPSILON:
                best, best_ratio = feature, ratio
    return best
