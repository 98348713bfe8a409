"""C4.5's error-based pruning, in which a node's largest branch may be raised to replace it.

A raised branch gets more rows than it was grown on, so the training rows go down the tree again.
A *place* is where a node stood in the grown tree, and raising moves a node to its parent's place.
An *item* is a row, or the fraction of one that missing values have left.
"""

import math
from typing import Any, Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore import progress
from dtcore.jit import inline, kernel, step
from dtcore.model.nodes import (
    ROOT,
    Flags,
    Floats,
    Indices,
    Nodes,
    Stats,
    is_leaf,
    with_probabilities,
)
from dtcore.model.reshape import rearrange
from dtcore.model.walk import split_branch
from dtcore.pages import paged, widened
from dtcore.prune.ebp import EPSILON, SLACK, Confidence, estimated_errors

_ITEMS_PER_CALL = 5_000_000

_PRUNE, _TRY, _DECIDE = range(3)
"""To prune a subtree; to add up its estimated errors, changing nothing; to settle a node's fate."""

_TASK: Final = np.dtype(
    [(name, np.int64) for name in ("action", "place", "start", "end", "gaps", "gaps_end", "free")]
    + [("share", np.float64)]
)
"""Its items are `start` to `end` and a `share` of `gaps` to `gaps_end`. From `free` on is room."""


class _Rows(NamedTuple):
    values: Floats
    y: Floats
    weight: Floats


class _Items(NamedTuple):
    row: Indices
    weight: Floats


class _State(NamedTuple):
    # For each place:
    node: Indices
    share: Floats
    estimate: Floats  # the estimated errors of the pruned subtree there
    # For each node:
    leaf: Flags
    largest: Indices  # the place of its largest branch
    counts: Floats
    samples: Floats
    entropy: Floats
    # Scratch space:
    trial: Floats  # one number: the estimated errors of the branch on trial
    tally: Floats  # for each class
    branch_weight: Floats  # for each branch, and last for the missing values
    cursor: NDArray[np.int64]  # likewise
    side: Indices  # for each item of a node
    spare: _Items


def prune(
    nodes: Nodes, stats: Stats, values: Floats, y: Floats, weight: Floats, confidence: Confidence
) -> tuple[Nodes, Stats]:
    """Prune a tree on the rows that it was grown on, overwriting its shares and statistics."""
    state = _settled(nodes, stats, _Rows(values, y, weight), confidence)
    n_children = np.where(state.leaf, 0, np.diff(nodes.child_start))
    places = np.empty_like(state.node)
    places = places[: _list_places(nodes.child_start, state.node, n_children, places)]
    order = state.node[places]
    share = nodes.share[places]
    # The probabilities follow from the counts, so they need no copy.
    stats = stats._replace(samples=state.samples, value=np.empty((len(n_children), 0)))
    del state
    fields = nodes._asdict() | stats._asdict()
    nodes, stats = rearrange(fields, order, n_children[order])
    stats = with_probabilities(nodes, stats._replace(weight=stats.counts.sum(axis=1)))
    return nodes._replace(share=share), stats


def _settled(nodes: Nodes, stats: Stats, rows: _Rows, confidence: Confidence) -> _State:
    """Decide every node's fate, and count its rows anew."""
    n_nodes, n_rows = len(nodes.share), len(rows.y)
    n_sides = int(np.diff(nodes.child_start).max()) + 1
    state = _State(
        node=np.arange(n_nodes, dtype=np.int32),
        share=nodes.share,
        estimate=np.empty(n_nodes),
        leaf=is_leaf(nodes),
        largest=np.empty(n_nodes, np.int32),
        counts=stats.counts,
        samples=np.empty(n_nodes),
        entropy=stats.impurity,
        trial=np.zeros(1),
        tally=np.empty(stats.counts.shape[1]),
        branch_weight=np.empty(n_sides),
        cursor=np.empty(n_sides, np.int64),
        side=np.empty(n_rows, np.int32),
        spare=_Items(np.empty(n_rows, np.int32), np.empty(n_rows)),
    )
    items = _Items(np.arange(n_rows, dtype=np.int32), rows.weight.copy())
    stack, n_open = paged((1,), _TASK, room=3 * n_nodes), 1
    stack[0] = (_PRUNE, ROOT, 0, n_rows, 0, 0, n_rows, 1.0)
    while n_open:
        n_open, needed = _work(nodes, rows, confidence, state, items, stack, n_open)
        if needed:
            items = _Items._make(widened(array, 4 * needed) for array in items)
        progress.advance(0)
    return state


@kernel
def _list_places(
    child_start: Indices, node_at: Indices, n_children: Indices, places: Indices
) -> int:
    """Write the places that are left, breadth first. Returns how many there are."""
    places[0], at, n_listed = ROOT, 0, 1
    while at < n_listed:
        node = node_at[places[at]]
        for branch in range(n_children[node]):
            places[n_listed + branch] = child_start[node] + branch
        at, n_listed = at + 1, n_listed + n_children[node]
    return n_listed


@kernel
def _work(
    nodes: Nodes,
    rows: _Rows,
    confidence: Confidence,
    state: _State,
    items: _Items,
    stack: NDArray[Any],
    n_open: int,
) -> tuple[int, int]:
    """Do tasks for a while. Returns how many are left, and any more room that `items` needs."""
    budget = _ITEMS_PER_CALL
    while n_open and budget > 0:
        task = stack[n_open - 1]
        if task["gaps"] < task["gaps_end"]:
            needed = task["free"] + task["end"] - task["start"] + task["gaps_end"] - task["gaps"]
            if needed > len(items.row):
                return n_open, needed
            _gather(task, items)
        action, place, start, end = task["action"], task["place"], task["start"], task["end"]
        node = state.node[place]
        budget -= end - start + 8
        if action == _DECIDE:
            if _decide(nodes, state, place):
                task["action"] = _PRUNE
                continue
        elif action == _PRUNE:
            state.share[place] = task["share"]
            state.samples[node] = _count(rows, items, start, end, state.counts[node])
            state.entropy[node] = _entropy(state.counts[node])
            state.estimate[place] = _as_leaf(state.counts[node], confidence)
        elif state.leaf[node]:
            _count(rows, items, start, end, state.tally)
            state.trial[0] += _as_leaf(state.tally, confidence)
        if action == _DECIDE or state.leaf[node]:
            n_open -= 1
        else:
            n_open = _open_children(nodes, rows, state, items, stack, n_open - 1)
    return n_open, 0


@inline
def _gather(task: Any, items: _Items) -> None:
    """Copy a task's own items and its share of the others to the free room, as one slice."""
    at = task["free"]
    for item in range(task["start"], task["end"]):
        items.row[at], items.weight[at] = items.row[item], items.weight[item]
        at += 1
    for item in range(task["gaps"], task["gaps_end"]):
        items.row[at], items.weight[at] = items.row[item], items.weight[item] * task["share"]
        at += 1
    task["start"], task["end"], task["free"], task["gaps_end"] = task["free"], at, at, task["gaps"]


@step
def _count(rows: _Rows, items: _Items, start: int, end: int, counts: Floats) -> float:
    """Fill in the weight of each class. Returns how many rows the items amount to."""
    counts[:], samples = 0.0, 0.0
    for item in range(start, end):
        row = items.row[item]
        counts[int(rows.y[row])] += items.weight[item]
        samples += items.weight[item] / rows.weight[row]
    return samples


@step
def _entropy(counts: Floats) -> float:
    total = entropy = 0.0
    for count in counts:
        total += count
    for count in counts:
        if count > 0:
            entropy -= count / total * math.log2(count / total)
    return entropy


@step
def _as_leaf(counts: Floats, confidence: Confidence) -> float:
    total = heaviest = 0.0
    for count in counts:
        total, heaviest = total + count, max(heaviest, count)
    return estimated_errors(total, total - heaviest, confidence)


@inline
def _decide(nodes: Nodes, state: _State, place: int) -> bool:
    """Cut the node, raise its largest branch or keep it. Returns whether a branch was raised."""
    node, as_tree, as_branch = state.node[place], 0.0, state.trial[0]
    state.trial[0] = 0.0
    for child in range(nodes.child_start[node], nodes.child_start[node + 1]):
        as_tree += state.estimate[child]
    if state.estimate[place] < min(as_tree, as_branch) + SLACK:
        state.leaf[node] = True
    elif as_branch < as_tree + SLACK:
        state.node[place] = state.node[state.largest[node]]
        return True
    else:
        state.estimate[place] = as_tree
    return False


@inline
def _open_children(
    nodes: Nodes, rows: _Rows, state: _State, items: _Items, stack: NDArray[Any], at: int
) -> int:
    """Replace the task at `at`, the last, by those that follow from it. Returns the new size."""
    task = stack[at]
    action, start, end, free = task["action"], task["start"], task["end"], task["free"]
    node = state.node[task["place"]]
    first, n_branches = nodes.child_start[node], nodes.child_start[node + 1]
    n_branches -= first
    _sort_by_branch(nodes, nodes.split_start[node], n_branches, rows, state, items, start, end)
    known, gaps = 0.0, state.cursor[n_branches - 1]
    for branch in range(n_branches):
        known += state.branch_weight[branch]

    trial, total, most = at + 1, known + state.branch_weight[n_branches], 0.0
    if action == _PRUNE:  # after the children comes the trial, and then the decision
        task["action"] = _DECIDE
        stack[trial] = task
        stack[trial]["action"] = _TRY
        at += 2
    for branch in range(n_branches):
        share = state.branch_weight[branch] / known if known >= EPSILON else 1 / n_branches
        if action == _PRUNE and most - share * total < EPSILON:
            most = share * total
            stack[trial]["place"] = state.largest[node] = first + branch
        if action == _PRUNE or share > 0:
            child = stack[at]
            child["action"], child["place"], child["share"] = action, first + branch, share
            child["start"], child["end"], child["free"] = start, state.cursor[branch], free
            child["gaps"], child["gaps_end"] = gaps, end if share > 0 else gaps
            at += 1
        start = state.cursor[branch]
    return at


@inline
def _sort_by_branch(
    nodes: Nodes,
    split: int,
    n_branches: int,
    rows: _Rows,
    state: _State,
    items: _Items,
    start: int,
    end: int,
) -> None:
    """Group items by branch, missing values last. `state.cursor` gets each group's end."""
    column, spare, cursor = rows.values[nodes.feature[split]], state.spare, state.cursor
    for side in range(n_branches + 1):
        cursor[side], state.branch_weight[side] = 0, 0.0
    for at in range(end - start):
        spare.row[at], spare.weight[at] = items.row[start + at], items.weight[start + at]
        branch = split_branch(nodes, split, column[spare.row[at]])
        state.side[at] = side = branch if branch >= 0 else n_branches
        cursor[side] += 1
        state.branch_weight[side] += spare.weight[at]
    begins = start
    for side in range(n_branches + 1):
        cursor[side], begins = begins, begins + cursor[side]
    for at in range(end - start):
        item = cursor[state.side[at]]
        items.row[item], items.weight[item] = spare.row[at], spare.weight[at]
        cursor[state.side[at]] += 1
