"""Sending a node's items to its children, keeping every sorted column in order.

`work.ordering` then lists the branches as their children lie in the pool, and `work.branch_start`
says where each of those begins.
"""

import numpy as np

from dtcore.grow.columns import NEW_VALUE, NO_VALUE, SHIFT, Columns, Entries
from dtcore.grow.sorted_search import entries_of
from dtcore.grow.state import Node, Offers, Pool, Rows, Work
from dtcore.jit import inline, kernel, step
from dtcore.model.nodes import Indices, Nodes
from dtcore.model.walk import UNDECIDED, split_branch


@inline
def apply_split(
    columns: Columns, pool: Pool, node: Node, work: Work, offers: Offers, nodes: Nodes, split: int
) -> int:
    """Set `work.side` by the node's own split. Returns the number of its branches."""
    feature, rows = nodes.feature[split], node.rows
    start, end = nodes.level_start[split], nodes.level_start[split + 1]
    slot = columns.slot[feature]
    if not columns.counted[feature]:
        # The order is at hand, where most rows' values would miss the cache.
        entries, gaps = entries_of(columns, pool, node, feature)
        cut = offers.cut[feature]
        for side, part in ((0, entries[:cut]), (1, entries[cut:]), (UNDECIDED, gaps)):
            for at in range(len(part)):
                work.side[part[at] >> SHIFT] = side
        return 2
    if start == end:
        values = columns.level_value[columns.level_start[feature] :]
        for item in range(len(rows)):
            work.side[item] = split_branch(nodes, split, values[columns.codes[rows[item], slot]])
        return 2
    # A table of branches spares each item the search of the listed levels.
    n_branches = 0
    work.group[columns.n_levels[feature]] = UNDECIDED
    for at in range(start, end):
        work.group[nodes.level[at]] = nodes.branch[at]
        n_branches = max(n_branches, nodes.branch[at] + 1)
    for item in range(len(rows)):
        work.side[item] = work.group[columns.codes[rows[item], slot]]
    return n_branches


@step
def settle(columns: Columns, node: Node, work: Work, nodes: Nodes, at: int) -> None:
    """Send the items that node `at`'s own split left undecided by its surrogates or fallback."""
    for item in range(len(node.rows)):
        split = nodes.split_start[at] + 1
        while work.side[item] == UNDECIDED and split < nodes.split_start[at + 1]:
            value = columns.values[nodes.feature[split], node.rows[item]]
            work.side[item] = split_branch(nodes, split, value)
            split += 1
        if work.side[item] == UNDECIDED:
            work.side[item] = nodes.fallback[at]


@inline
def weigh_branches(node: Node, work: Work, n_branches: int) -> int:
    """Fill `work.branch_weight` with the decided items. Returns how many are undecided."""
    n_undecided = 0
    if n_branches == 2:  # in registers; a comparison for a factor would become a jump
        left = right = 0.0
        for item in range(len(node.rows)):
            is_right, is_undecided = max(work.side[item], 0), -(work.side[item] >> 31)
            left += node.weight[item] * (1 - is_right - is_undecided)
            right += node.weight[item] * is_right
            n_undecided += is_undecided
        work.branch_weight[0], work.branch_weight[1] = left, right
        return n_undecided
    work.branch_weight[:n_branches] = 0.0
    for item in range(len(node.rows)):
        if work.side[item] < 0:
            n_undecided += 1
        else:
            work.branch_weight[work.side[item]] += node.weight[item]
    return n_undecided


@inline
def halve(pool: Pool, node: Node, work: Work, unit: bool, keep_order: bool) -> None:
    """Divide the items between two children, in place."""
    rows, weight = node.rows, node.weight
    n_left = n_right = np.uint32(0)
    for item in range(len(rows)):  # both sides are written, so that nothing branches
        side, row = np.uint32(work.side[item]), rows[item]
        work.moved[item] = (n_right if side else n_left) << SHIFT | side
        rows[n_left] = work.spare[n_right] = row
        if not unit:
            weight[n_left] = work.score[n_right] = weight[item]
        n_left, n_right = np.uint32(n_left + 1 - side), np.uint32(n_right + side)
    for item in range(n_right):
        rows[n_left + item] = work.spare[item]
    for item in range(0 if unit else n_right):
        weight[n_left + item] = work.score[item]
    work.ordering[0], work.ordering[1] = 0, 1
    work.branch_start[0], work.branch_start[1], work.branch_start[2] = 0, n_left, len(rows)
    for slot in range(len(pool.order) if keep_order else 0):
        entries = pool.order[slot][node.start : node.start + len(rows)]
        _sift(entries, work.moved, entries, work.spare)
        right = entries[n_left:]
        for at in range(len(right)):
            right[at] = work.spare[at]


@inline
def _sift(entries: Entries, moved: Rows, left: Entries, right: Entries) -> None:
    """Deal entries to two sides, by the low bit of `moved`. `left` may be `entries` itself."""
    at = n_right = side = 0
    # Up to the first tie or gap, every entry keeps its flags.
    while at < len(entries) and entries[np.uint32(at)] & (NEW_VALUE | NO_VALUE) == NEW_VALUE:
        move = int(moved[entries[np.uint32(at)] >> SHIFT])
        side = move & 1
        left[np.uint32(at - n_right)] = right[np.uint32(n_right)] = move | NEW_VALUE
        at, n_right = at + 1, n_right + side
    unseen = 2 - side  # a bit for each side that has not yet had an entry with the current value
    while at < len(entries):
        entry = int(entries[np.uint32(at)])
        move = int(moved[entry >> SHIFT])
        side = move & 1
        unseen |= 3 * (entry & NEW_VALUE)
        dealt = move - side | entry & NO_VALUE | unseen >> side & NEW_VALUE
        unseen &= 2 - side
        left[np.uint32(at - n_right)] = right[np.uint32(n_right)] = dealt
        at, n_right = at + 1, n_right + side


@kernel
def select_entries(order: Entries, moved: Rows, spare: Rows, selected: Entries) -> None:
    """Keep the entries that `moved` sends left. `selected` needs room for one more."""
    for slot in range(len(order)):
        _sift(order[slot], moved, selected[slot], spare)


@step
def share_out(pool: Pool, node: Node, work: Work, n_branches: int, keep_order: bool) -> int:
    """Divide the items among any number of children.

    An undecided item goes to every branch that has weight, in proportion to it, and comes after
    the branch's own items. Returns where the children end in the pool; if that is past its
    capacity, nothing has moved.
    """
    n_items, n_shared, known = len(node.rows), 0, 0.0
    starts, n_own = work.branch_start, work.group
    n_own[:n_branches] = 0
    for item in range(n_items):
        side = work.side[item]
        if side < 0:
            work.moved[item] = n_shared
            n_shared += 1
        else:
            work.moved[item] = n_own[side]
            n_own[side] += 1
    for branch in range(n_branches):
        known += work.branch_weight[branch]
    used = work.ordering[: _lay_out(work, n_own[:n_branches], n_shared)]
    end = int(node.start + starts[n_branches])
    if end > len(pool.rows):
        return end

    rows, weight = pool.rows[node.start :], pool.weight[node.start :]
    for nth, branch in enumerate(used):
        work.cursor[branch] = starts[nth]
    for item in range(n_items):
        work.spare[item], work.score[item] = rows[item], weight[item]
    for item in range(n_items):
        side = work.side[item]
        for branch in used if side < 0 else work.side[item : item + 1]:
            at = work.cursor[branch] + work.moved[item] + (n_own[branch] if side < 0 else 0)
            share = work.branch_weight[branch] / known if side < 0 else 1.0
            rows[at], weight[at] = work.spare[item], work.score[item] * share

    for slot in range(len(pool.order) if keep_order else 0):
        entries = pool.order[slot][node.start :]
        for at in range(n_items):
            work.spare[at] = entries[at]
        for nth, branch in enumerate(used):
            work.cursor[branch], work.last_value[branch] = starts[nth], -1
        n_values = 0
        for at in range(n_items):
            entry = int(work.spare[at])
            item = entry >> SHIFT
            side = work.side[item]
            n_values += entry & NEW_VALUE
            for branch in used if side < 0 else work.side[item : item + 1]:
                number = int(work.moved[item]) + (n_own[branch] if side < 0 else 0)
                new = work.last_value[branch] != n_values
                entries[work.cursor[branch]] = number << SHIFT | entry & NO_VALUE | new
                work.cursor[branch] += 1
                work.last_value[branch] = n_values
    return end


@inline
def _lay_out(work: Work, n_own: Indices, n_shared: int) -> int:
    """Put the largest child first and the empty ones last. Returns how many are not empty."""
    n_used = n_empty = 0
    for branch in range(len(n_own)):
        if n_own[branch] == 0:
            n_empty += 1
            work.ordering[len(n_own) - n_empty] = branch
            continue
        work.ordering[n_used] = branch
        if n_own[branch] > n_own[work.ordering[0]]:
            work.ordering[0], work.ordering[n_used] = branch, work.ordering[0]
        n_used += 1
    work.branch_start[0] = 0
    for nth in range(len(n_own)):
        size = n_own[work.ordering[nth]] + n_shared if nth < n_used else 0
        work.branch_start[nth + 1] = work.branch_start[nth] + size
    return n_used
