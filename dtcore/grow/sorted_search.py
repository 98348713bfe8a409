"""The best cut of a sorted column. Cut `p` has the first `p` entries on its left."""

from dtcore.grow.columns import NEW_VALUE, NO_VALUE, SHIFT, Columns, Entries
from dtcore.grow.criteria import NO_OFFER, least_side, midpoint, purity, term
from dtcore.grow.draws import derive, random_threshold
from dtcore.grow.offers import first_bar, offer, rate_cut
from dtcore.grow.rules import ENTROPY, GINI, SQUARED_ERROR, Rules
from dtcore.grow.state import Node, Offers, Pool, Targets, Work
from dtcore.jit import inline
from dtcore.model.nodes import Floats


@inline
def entries_of(columns: Columns, pool: Pool, node: Node, feature: int) -> tuple[Entries, Entries]:
    """The node's entries that have a value, and those that have none."""
    entries = pool.order[columns.slot[feature]][node.start : node.start + len(node.rows)]
    n_known = len(entries)
    while n_known > 0 and entries[n_known - 1] & NO_VALUE:
        n_known -= 1
    return entries[:n_known], entries[n_known:]


@inline
def value_at(columns: Columns, node: Node, feature: int, entries: Entries, at: int) -> float:
    return float(columns.values[feature, node.rows[entries[at] >> SHIFT]])


@inline
def threshold_at(columns: Columns, node: Node, feature: int, entries: Entries, cut: int) -> float:
    low = value_at(columns, node, feature, entries, cut - 1)
    return midpoint(low, value_at(columns, node, feature, entries, cut))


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
    pool: Pool,
    node: Node,
    work: Work,
    offers: Offers,
    feature: int,
) -> None:
    """Make a sorted column's offer, if it has one."""
    entries, gaps = entries_of(columns, pool, node, feature)
    known = node.total - sum_over(gaps, node.weight)
    least = least_side(rules, targets, node, known)
    first, last = _allowed_cuts(entries, node.weight, rules.min_leaf_rows, least)
    threshold = 0.0
    if rules.random_splits and first <= last:
        threshold, cut = _random_cut(columns, node, feature, entries)
        first, last = max(first, cut), min(last, cut)
    if first > last:
        return

    scale = 1.0
    if rules.criterion == SQUARED_ERROR or (rules.criterion == GINI and node.width == 2):
        residual = work.whole[1]
        if rules.criterion == GINI:
            scale, residual = 2.0, (work.whole[2] - work.whole[1]) / 2
        residual -= sum_over(gaps, work.residual)
        unsplit = _score_residuals(entries, targets.unit, node.weight, work, known, residual)
    elif rules.criterion == GINI:  # a constant criterion gives each its own tight loop
        unsplit = _score_classes(GINI, targets, entries, node, work)
    else:
        unsplit = _score_classes(ENTROPY, targets, entries, node, work)

    bar = first_bar(rules, node, unsplit)
    cut = _best_cut(entries, work.score, first, last, bar, node.margin / scale)
    if cut == 0:
        return
    if not rules.random_splits:
        threshold = threshold_at(columns, node, feature, entries, cut)
    offer(offers, feature, scale * (work.score[cut] - unsplit), threshold)
    if rules.gain_ratio:
        n_cuts = 0
        for at in range(first, last + 1):
            n_cuts += entries[at] & NEW_VALUE
        left = sum_over(entries[:cut], node.weight)
        rate_cut(targets, node, offers, feature, left, known, n_cuts)


@inline
def _best_cut(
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
def _allowed_cuts(entries: Entries, weight: Floats, rows: int, least: float) -> tuple[int, int]:
    """The first and the last cut with enough rows and weight on both sides."""
    first, last = 0, len(entries)
    left = right = 0.0
    while first < len(entries) and left < least:
        left += weight[entries[first] >> SHIFT]
        first += 1
    while last > 0 and right < least:
        last -= 1
        right += weight[entries[last] >> SHIFT]
    return max(first, rows), min(last, len(entries) - rows)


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
def _score_residuals(
    entries: Entries, unit: bool, weight: Floats, work: Work, known: float, residual: float
) -> float:
    """Write the purity of every cut under squared error. Returns the purity without a cut."""
    left = left_weight = 0.0
    for at in range(len(entries)):
        right, right_weight = residual - left, known - left_weight
        both = left * left * right_weight + right * right * left_weight
        work.score[at] = both / (left_weight * right_weight)
        item = entries[at] >> SHIFT
        left += work.residual[item]
        left_weight += 1.0 if unit else weight[item]
    return residual * residual / known


@inline
def _score_classes(
    criterion: int, targets: Targets, entries: Entries, node: Node, work: Work
) -> float:
    """Write the purity of every cut. Returns the purity without a cut.

    Each side is summed from its own end, so that a light side is not the difference of two
    heavy ones.
    """
    counts, table, n_entries = work.left[: node.width], targets.x_log_x, len(entries)
    for forward in (False, True):
        counts[:] = 0.0
        terms = total = 0.0
        for taken in range(n_entries):
            at = taken if forward else n_entries - 1 - taken
            item = entries[at] >> SHIFT
            weight = 1.0 if targets.unit else node.weight[item]
            before = counts[work.label[item]]
            counts[work.label[item]] = before + weight
            terms += term(criterion, table, before + weight) - term(criterion, table, before)
            total += weight
            if forward:
                work.score[at + 1] += purity(criterion, table, terms, total)
            else:
                work.score[at] = purity(criterion, table, terms, total)
    return float(work.score[0])
