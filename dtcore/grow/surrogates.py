"""CART's surrogates: the splits on other features that best mimic a node's own.

An item's *vote* is its weight, negated if the split sends it right and 0 if the split cannot
tell. A rule then agrees on half of all the weight that it covers, plus half of the votes that it
sends left, less half of those that it sends right.
"""

import numpy as np

from dtcore.grow.columns import NEW_VALUE, SHIFT, Columns
from dtcore.grow.criteria import NO_OFFER, midpoint
from dtcore.grow.offers import adopt, list_level, offer
from dtcore.grow.rules import MAX_SURROGATES
from dtcore.grow.search import NO_FEATURE, first_best
from dtcore.grow.sorted_search import entries_of, read_threshold
from dtcore.grow.state import Node, Offers, Pool, Work
from dtcore.grow.tally import next_batch, tally_of
from dtcore.jit import inline
from dtcore.model.nodes import TIE, Nodes

_LIGHTER, _IDLE, _IDLE_ROWS = range(3)
_MIN_SIDE = 2
"""The voting rows that a surrogate must send each way."""


@inline
def add_surrogates(
    columns: Columns, pool: Pool, node: Node, work: Work, offers: Offers, nodes: Nodes, at: int
) -> None:
    """Append the surrogates of node `at`, whose split filled `work.side` and `branch_weight`."""
    n_idle, lightest = 0, np.inf
    for item in range(len(node.rows)):
        side = work.side[item]
        work.vote[item] = 0.0 if side < 0 else node.weight[item] * (1 - 2 * side)
        n_idle += side < 0
        lightest = min(lightest, node.weight[item])
    left, right, n_voting = work.branch_weight[0], work.branch_weight[1], len(node.rows) - n_idle
    # A surrogate that sends a lone row its way must send another there wrongly, and gains nothing.
    if n_voting < 2 * _MIN_SIDE or min(left, right) <= lightest:
        return
    total, majority = left + right, max(left, right)
    bar = majority + max(TIE * (total - majority), 1e-14 * total)

    own, lighter = nodes.feature[nodes.split_start[at]], int(right < left)
    _tally_sides(columns, node, work, lighter)
    for feature in range(len(offers.merit)):
        offers.merit[feature] = NO_OFFER
        if columns.counted[feature]:
            _mimic_counted(columns, node, work, offers, feature, lighter)
        elif feature != own:
            _mimic_sorted(columns, pool, node, work, offers, feature, bar)
        agreeing = offers.merit[feature] if feature != own else NO_OFFER
        offers.merit[feature] = min(agreeing / total, 1.0) if agreeing > bar else NO_OFFER
    for _ in range(MAX_SURROGATES):
        feature = first_best(offers.merit, TIE)
        if feature == NO_FEATURE:
            break
        read_threshold(columns, pool, node, offers, feature)
        adopt(columns, offers, feature, nodes, at)
        offers.merit[feature] = NO_OFFER


@inline
def _mimic_sorted(
    columns: Columns, pool: Pool, node: Node, work: Work, offers: Offers, feature: int, bar: float
) -> None:
    entries, gaps = entries_of(columns, pool, node, feature)
    covered = work.branch_weight[0] + work.branch_weight[1]
    balance = work.branch_weight[0] - work.branch_weight[1]
    for at in range(len(gaps)):
        vote = work.vote[gaps[at] >> SHIFT]
        covered, balance = covered - abs(vote), balance - vote

    first, last, n_low, n_high = 0, len(entries), 0, 0
    while first < len(entries) and n_low < _MIN_SIDE:
        n_low += work.vote[entries[first] >> SHIFT] != 0
        first += 1
    while last > 0 and n_high < _MIN_SIDE:
        last -= 1
        n_high += work.vote[entries[last] >> SHIFT] != 0
    if first > last or n_low < _MIN_SIDE:
        return

    lead, bar, margin = -balance / 2, bar - covered / 2, TIE * node.total
    best, best_lead = 0, 0.0
    # With a simpler test LLVM drops the branch, and each step then waits for the last one's bar.
    for at in range(last + 1):
        if abs(lead) > bar and entries[at] & NEW_VALUE and at >= first:
            best, best_lead, bar = at, lead, abs(lead) + margin
        lead += work.vote[entries[at] >> SHIFT]
    if best:
        offer(offers, feature, covered / 2 + abs(best_lead), 0.0)
        offers.cut[feature], offers.flipped[feature] = best, best_lead < 0


@inline
def _tally_sides(columns: Columns, node: Node, work: Work, lighter: int) -> None:
    """Fill `work.parted`. The heavier side is what the node's tallies have left, so skip it."""
    size, end = next_batch(columns, work, work.draw, 0)
    n_listed = 0
    for item in range(len(node.rows) if size else 0):  # listed first, so that no jump is a guess
        work.spare[np.uint32(n_listed)] = item
        n_listed += work.side[item] != 1 - lighter
    while size:
        for item in work.spare[:n_listed]:
            codes, weight = columns.codes[node.rows[item]], node.weight[item]
            if work.side[item] == lighter:
                for at in range(size):
                    work.parted[work.bases[at] + codes[work.slots[at]], _LIGHTER] += weight
            else:
                for at in range(size):
                    level = work.bases[at] + codes[work.slots[at]]
                    work.parted[level, _IDLE] += weight
                    work.parted[level, _IDLE_ROWS] += 1
        size, end = next_batch(columns, work, work.draw, end)


@inline
def _mimic_counted(
    columns: Columns, node: Node, work: Work, offers: Offers, feature: int, lighter: int
) -> None:
    present, level_rows, sums = tally_of(columns, node, work, feature)
    parted, votes, voters = work.parted[columns.level_start[feature] :], work.key, work.ordering
    covered, balance, n_voting, n_places = 0.0, 0.0, 0, 0
    for place in range(len(present)):
        level = np.uint32(present[place])
        if level != columns.n_levels[feature]:
            weight = sums[level * (node.width + 1)] - parted[level, _IDLE]
            votes[place] = (2 * parted[level, _LIGHTER] - weight) * (1 - 2 * lighter)
            voters[place] = level_rows[level] - parted[level, _IDLE_ROWS]
            covered, balance = covered + weight, balance + votes[place]
            n_voting, n_places = n_voting + voters[place], n_places + 1
        parted[level, _LIGHTER] = parted[level, _IDLE] = parted[level, _IDLE_ROWS] = 0.0

    margin, n_left, lead = TIE * node.total, 0, 0.0
    if columns.nominal[feature]:
        offer(offers, feature, NO_OFFER, 0.0)
        for place in range(n_places):
            if voters[place]:
                vote = votes[place]
                side = int((vote if abs(vote) > margin else balance) < -margin)
                list_level(columns, offers, feature, present[place], side)
                n_left += voters[place] * (1 - side)
                lead += abs(vote) / 2
        if min(n_left, n_voting - n_left) >= _MIN_SIDE:
            offers.merit[feature] = covered / 2 + lead
        return

    lead, best, best_lead = -balance / 2, 0, 0.0
    for place in range(n_places - 1):
        lead += votes[place]
        n_left += voters[place]
        if abs(lead) > abs(best_lead) + margin and min(n_left, n_voting - n_left) >= _MIN_SIDE:
            best, best_lead = place + 1, lead
    if best:
        values = columns.level_value[columns.level_start[feature] :]
        threshold = midpoint(values[present[best - 1]], values[present[best]])
        offer(offers, feature, covered / 2 + abs(best_lead), threshold)
        offers.flipped[feature] = best_lead < 0
