"""REP, PEP, MEP and EBP against recursive twins and worked examples."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.stats import norm

import dtcore
from dtcore.folds import deal
from dtcore.model.nodes import BLEND, children, is_leaf
from dtcore.model.walk import STAY, choose_branch
from dtcore.prune import ebp
from dtcore.table import read_rows
from tests.tables import bit_rows, eighty_rows, random_table

CASES = [(algorithm, seed) for algorithm in ("id3", "c45", "cart") for seed in range(3)]


def train(data, algorithm, prune, **options):
    return dtcore.train(data, "y", algorithm=algorithm, prune=prune, **options)


def shape(tree, node=0):
    """A leaf as its weight, and any other node as the list of its children."""
    below = [shape(tree, child) for child in children(tree.nodes, node)]
    return below or tree.stats.weight[node]


def bottom_up(tree, as_leaf, as_split=lambda node: 0, node=0, slack=1e-9):
    """The cost and the shape of the pruned subtree."""
    below = [bottom_up(tree, as_leaf, as_split, c, slack) for c in children(tree.nodes, node)]
    cost = as_split(node) + sum(cost for cost, _ in below)
    if not below or as_leaf(node) <= cost + slack:
        return as_leaf(node), tree.stats.weight[node]
    return cost, [kept for _, kept in below]


def wrong(tree, node):
    return tree.stats.weight[node] - tree.stats.counts[node].max()


@pytest.mark.parametrize(("algorithm", "seed"), CASES)
def test_pessimistic_pruning(algorithm, seed):
    data = random_table(seed, 200, n_classes=3)
    full = train(data, algorithm, "none").tree

    def leaves(node):
        return [leaf for child in children(full.nodes, node) for leaf in leaves(child)] or [node]

    def pruned(node):
        weight = full.stats.weight[node]
        errors = sum(wrong(full, leaf) + 0.5 for leaf in leaves(node) if full.stats.weight[leaf])
        if is_leaf(full.nodes)[node]:
            return weight
        if wrong(full, node) + 0.5 <= errors + max(0, errors * (weight - errors) / weight) ** 0.5:
            return weight
        return [pruned(child) for child in children(full.nodes, node)]

    assert shape(train(data, algorithm, "pep").tree) == pruned(0)


@pytest.mark.parametrize(("algorithm", "seed"), CASES)
@pytest.mark.parametrize("m", [None, 8])
def test_minimum_error_pruning(algorithm, seed, m):
    data = random_table(seed, 200, n_classes=3)
    full = train(data, algorithm, "none").tree
    counts, weight = full.stats.counts, full.stats.weight

    def static(node):
        if m is None:
            return (wrong(full, node) + 2) / (weight[node] + 3)
        return 1 - max((counts[node] + m * counts[0] / weight[0]) / (weight[node] + m))

    expected = bottom_up(full, lambda node: weight[node] * static(node))[1]
    assert shape(train(data, algorithm, "mep", mep_m=m).tree) == expected


def upper_errors(weight, errors, level):
    """C4.5's estimate, with the confidence limit found by search instead of by formula."""
    if errors < 1:
        spotless = weight * (1 - level ** (1 / weight))
        return errors + spotless + errors * (upper_errors(weight, 1, level) - 1 - spotless)
    if errors + 0.5 >= weight:
        return max(weight, errors)
    seen, z = (errors + 0.5) / weight, norm.isf(level)
    return weight * brentq(lambda p: p - seen - z * (p * (1 - p) / weight) ** 0.5, seen, 1)


@pytest.mark.parametrize("algorithm", ["id3", "cart"])
@pytest.mark.parametrize("level", [0.25, 0.02])
def test_error_based_pruning_without_raising(algorithm, level):
    data = random_table(0, 200, n_classes=3)
    full = train(data, algorithm, "none").tree
    estimates = [upper_errors(w, wrong(full, n), level) for n, w in enumerate(full.stats.weight)]
    expected = bottom_up(full, estimates.__getitem__, slack=0.1)[1]
    assert shape(train(data, algorithm, "ebp", confidence=level).tree) == expected


@pytest.mark.parametrize(
    ("algorithm", "n_classes", "criterion"),
    [
        *((algorithm, 3, None) for algorithm in ("id3", "c45", "cart")),
        ("cart", 0, "squared_error"),
        ("cart", 0, "absolute_error"),
    ],
)
def test_reduced_error_pruning(algorithm, n_classes, criterion):
    data = {k: np.array(v, object) for k, v in random_table(1, 300, n_classes=n_classes).items()}
    y = np.unique(data["y"], return_inverse=True)[1] if n_classes else data["y"].astype(float)
    held_out = deal(y, 3) == 2
    rest, rows = ({k: v[held_out == side] for k, v in data.items()} for side in (False, True))
    full = train(rest, algorithm, "none", criterion=criterion).tree
    arriving, staying = np.zeros((2, full.n_nodes))

    def send(node, row, target, weight):
        value, below = full.stats.value[node], children(full.nodes, node)
        power = 1 if criterion == "absolute_error" else 2
        loss = value.argmax() != target if n_classes else abs(value[0] - target) ** power
        arriving[node] += weight * loss
        if below:
            branch = choose_branch(full.nodes, node, row)[0]
            staying[node] += weight * loss * (branch == STAY)
            for at, child in enumerate(below):
                if share := full.nodes.share[child] if branch == BLEND else branch == at:
                    send(child, row, target, weight * share)

    for row, target in zip(read_rows(rows, full.features).values.T, y[held_out], strict=True):
        send(0, row, target, 1.0)
    expected = bottom_up(full, arriving.__getitem__, staying.__getitem__)[1]
    given = train(rest, algorithm, "rep", criterion=criterion, prune_data=rows)
    assert shape(given.tree) == expected
    assert 1 < given.n_leaves < full.n_leaves
    assert str(train(data, algorithm, "rep", criterion=criterion)) == str(given)


def test_the_eighty_rows():
    sizes = [train(eighty_rows(), "cart", prune).n_leaves for prune in ("pep", "mep", "ebp")]
    assert sizes == [5, 6, 6]
    rows = zip(
        ["00000", "00010", "00010", "01000", "01001", "10000", "10100"], "AABBABB", strict=True
    )
    pruned = train(eighty_rows(), "cart", "rep", prune_data=bit_rows(list(rows)))
    assert shape(pruned.tree) == [[50, [6, 4]], 20]


def test_meps_own_m_can_save_a_split():
    data = {"x": list("ppppqq"), "y": list("aaaaab")}
    assert [train(data, "id3", "mep", mep_m=m).n_leaves for m in (None, 2)] == [1, 2]


def test_ebp_cuts_a_split_that_saves_one_row():
    data = {"x": ["p"] * 6 + ["q"] * 9 + ["r"], "y": ["A"] * 15 + ["B"]}
    assert [train(data, "c45", prune).n_leaves for prune in ("none", "ebp")] == [3, 1]


def test_ebps_published_estimates():
    weight = np.array([6, 9, 1, 16, 14, 4, 1.2, 0])
    errors = np.array([0, 0, 0, 1, 5, 0.5, 0.5, 0])
    expected = [1.2378, 1.2848, 0.75, 2.4757, 6.7611, 1.6718, 1.0110, 0]
    assert ebp.estimates(weight, errors, ebp.Confidence.of(0.25)) == pytest.approx(
        expected, abs=1e-4
    )
