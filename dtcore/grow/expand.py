"""The growing loop: take an open node, describe it, split it and open its children."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.grow.columns import Columns
from dtcore.grow.criteria import NO_OFFER, describe
from dtcore.grow.draws import derive
from dtcore.grow.offers import adopt
from dtcore.grow.partition import apply_split, halve, settle, share_out, weigh_branches
from dtcore.grow.quantiles import Quantiles, describe_quantile
from dtcore.grow.rules import EPSILON, FRACTIONS, MAX_SURROGATES, SURROGATES, Rules
from dtcore.grow.search import NO_FEATURE, choose_split, first_best
from dtcore.grow.sorted_search import read_threshold
from dtcore.grow.state import Node, Offers, Pool, Targets, Work
from dtcore.grow.surrogates import add_surrogates
from dtcore.grow.tally import clear_tallies
from dtcore.jit import inline, scalar_kernel
from dtcore.model.nodes import BLEND, TIE, Indices, Nodes, Stats
from dtcore.model.walk import UNDECIDED

Tasks = NDArray[Any]
Budget = NDArray[np.int64]
"""One number of items, which another thread may lower while they are being spent."""


class Shoot(NamedTuple):
    """Nodes in the order of their growing. They know their parents; `child_start` is unused."""

    nodes: Nodes
    stats: Stats
    parent: NDArray[np.int64]
    branch: Indices


@scalar_kernel
def expand(
    columns: Columns,
    rules: Rules,
    targets: Targets,
    pool: Pool,
    work: Work,
    offers: Offers,
    quantiles: Quantiles | None,
    shoot: Shoot,
    stack: Tasks,
    n_open: int,
    budget: Budget,
) -> tuple[int, int, int]:
    """Grow the stack's nodes, depth first, until `budget` items are spent or an array is full.

    Children know their parent as `~at`, where `at` is its number in the shoot. Returns the nodes
    grown, the nodes still open, and the capacity that the pool must have for growing to go on.
    """
    nodes, stats = shoot.nodes, shoot.stats
    nodes.split_start[0] = nodes.level_start[0] = 0
    at = int(np.int64(0))  # a literal 0 would compile every callee twice
    most_branches, spent = len(work.branch_weight), 0
    while n_open and at < len(nodes.share) and n_open + most_branches <= len(stack):
        n_listed = nodes.level_start[nodes.split_start[at]]
        if spent > budget[0] or n_listed + (MAX_SURROGATES + 1) * most_branches > len(nodes.level):
            break
        task = stack[n_open - 1]
        start, end, depth, seed = task["start"], task["end"], task["depth"], task["seed"]
        shoot.parent[at], shoot.branch[at] = task["parent"], task["branch"]
        nodes.share[at], nodes.fallback[at], nodes.learned[at] = task["share"], 0, False
        nodes.split_start[at + 1] = nodes.split_start[at]
        node, impure = _describe(rules, targets, pool, work, quantiles, stats, at, start, end, seed)

        n_branches = n_undecided = 0
        if impure and depth < rules.max_depth and _may_split(rules, node, stats, at):
            feature = choose_split(columns, rules, targets, pool, node, work, offers, quantiles)
            for _ in range(rules.root_rank if depth == 0 and feature != NO_FEATURE else 0):
                offers.merit[feature] = NO_OFFER
                feature = first_best(offers.merit, node.margin)
            if feature != NO_FEATURE:
                if not rules.random_splits:
                    read_threshold(columns, pool, node, offers, feature)
                split = adopt(columns, offers, feature, nodes, at)
                n_branches = apply_split(columns, pool, node, work, offers, nodes, split)
                n_undecided = weigh_branches(node, work, n_branches)
                _set_fallback(rules, node, work, offers.gap_side[feature], nodes, at)
                if rules.gaps == SURROGATES and targets.wants_surrogates[feature]:
                    add_surrogates(columns, pool, node, work, offers, nodes, at)
            clear_tallies(columns, node, work)
        if n_branches:
            if n_undecided and rules.gaps != FRACTIONS:
                settle(columns, node, work, nodes, at)
                n_undecided = weigh_branches(node, work, n_branches)
            keep_order = depth + 1 < rules.max_depth and (end - start > 2 or n_undecided > 0)
            if n_branches == 2 and not n_undecided:
                halve(pool, node, work, targets.unit, keep_order)
            else:
                needed = share_out(pool, node, work, n_branches, keep_order)
                if needed > len(pool.rows):
                    return at, n_open, needed

        n_open -= 1
        known = 0.0
        for branch in range(n_branches):
            known += work.branch_weight[branch]
        for nth in range(n_branches):
            child, branch = stack[n_open], int(work.ordering[nth])
            child["start"] = start + work.branch_start[nth]
            child["end"] = start + work.branch_start[nth + 1]
            child["depth"], child["parent"], child["branch"] = depth + 1, ~at, branch
            child["seed"] = derive(seed, -2 - branch)
            child["share"] = work.branch_weight[branch] / known
            n_open += 1
        spent += end - start + 8
        at += 1
    return at, n_open, 0


@inline
def _describe(
    rules: Rules,
    targets: Targets,
    pool: Pool,
    work: Work,
    quantiles: Quantiles | None,
    stats: Stats,
    at: int,
    start: int,
    end: int,
    seed: int,
) -> tuple[Node, bool]:
    """Fill in the statistics of node `at`. Also returns whether its targets differ."""
    rows, weight = pool.rows[start:end], pool.weight[start:end]
    width, impure, scale = describe(rules, targets, rows, weight, work, stats, at)
    if quantiles is not None:
        describe_quantile(targets.y, rows, weight, quantiles, stats, at)
    samples = float(len(rows))
    if rules.gaps == FRACTIONS and not targets.unit:
        samples = 0.0
        for item in range(len(rows)):
            samples += weight[item] / targets.weight[rows[item]]
    stats.samples[at] = samples
    total = stats.weight[at]
    margin = total * (EPSILON if rules.gain_ratio else TIE * stats.impurity[at])
    mass = total * stats.impurity[at]
    return Node(start, rows, weight, total, width, mass, margin, scale, seed), impure


@inline
def _may_split(rules: Rules, node: Node, stats: Stats, at: int) -> bool:
    if len(node.rows) < max(rules.min_split_rows, 2 * rules.min_leaf_rows):
        return False
    if rules.gain_ratio:
        heaviest = 0.0
        for count in stats.counts[at]:
            heaviest = max(heaviest, count)
        if 2 * rules.min_leaf_weight - node.total > EPSILON or node.total - heaviest < EPSILON:
            return False
    return bool(stats.impurity[at] >= rules.min_impurity)


@inline
def _set_fallback(
    rules: Rules, node: Node, work: Work, gap_side: int, nodes: Nodes, at: int
) -> None:
    if rules.gaps == FRACTIONS:
        nodes.fallback[at] = BLEND
    elif gap_side != UNDECIDED:
        nodes.fallback[at], nodes.learned[at] = gap_side, True
    else:
        nodes.fallback[at] = work.branch_weight[1] - work.branch_weight[0] > TIE * node.total
