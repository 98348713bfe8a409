"""The rules beyond plain CART: learned sides, random draws and the root's rank."""

import numpy as np
import pytest

from dtcore.grow import rules
from dtcore.grow.builder import grow
from dtcore.grow.rules import Rules
from dtcore.model.nodes import children
from tests.grow import naive
from tests.grow.test_builder import CRITERIA, assert_same, columns_of, table_of

TASKS = [("gini", 2), ("gini", 3), ("entropy", 3), ("squared_error", 0)]


def grown(table, settings, few=128, seed=0):
    n_classes = len(table.target.categories)
    return grow(columns_of(table, few), table.y, table.weight, n_classes, settings, seed=seed)


def visits(nodes, table):
    """Each node with its rows and its split. Undecided rows take the fallback."""
    reaching = {0: np.arange(table.n_rows)}
    for node in range(len(nodes.share)):
        rows = reaching.pop(node)
        split = next(iter(naive.splits_at(nodes, node)), None)
        yield node, rows, split
        if split:
            side = naive.sides(split[2], table.values[split[1], rows])
            side[side < 0] = nodes.fallback[node]
            reaching |= {child: rows[side == at] for at, child in enumerate(children(nodes, node))}


def gain_of(criterion, table, rows, side):
    def mass(part):
        return naive.mass(criterion, table.y[part], table.weight[part])

    return mass(rows[side >= 0]) - mass(rows[side == 0]) - mass(rows[side == 1])


def best_of(criterion, table, rows, feature, column=None):
    """The best gain of one feature, or of a column in its place; -1 if it has no split."""
    column = table.values[feature, rows] if column is None else column
    nominal, n_classes = [table.features[feature].nominal], len(table.target.categories)
    here = column[None], table.y[rows], table.weight[rows]
    return (naive.best_split(criterion, n_classes, nominal, *here) or [-1])[0]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("criterion", "n_classes"), TASKS)
def test_a_learned_side_is_as_good_as_any_stand_in_for_missing(criterion, n_classes, seed):
    table = table_of(seed, 40, n_classes=n_classes, gaps=0.3)
    nodes, stats = grown(table, Rules(CRITERIA[criterion], gaps=rules.LEARNED_SIDE))
    for node, rows, split in visits(nodes, table):
        assert stats.samples[node] == len(rows)
        if len(np.unique(table.y[rows])) == 1:
            assert split is None
            continue
        best = max(
            best_of(criterion, table, rows, feature, np.nan_to_num(column, nan=stand_in))
            for feature, column in enumerate(table.values[:, rows])
            for stand_in in (-99, 99)
        )
        assert (split[0] if split else -1) == pytest.approx(best)
        if split:
            side = naive.sides(split[2], table.values[split[1], rows])
            assert nodes.learned[node] == (side < 0).any()
            side[side < 0] = nodes.fallback[node]
            assert gain_of(criterion, table, rows, side) == pytest.approx(best)


@pytest.mark.parametrize(("criterion", "n_classes"), [*TASKS, ("absolute_error", 0)])
def test_random_splits_have_their_true_gain_in_either_kind_of_column(criterion, n_classes):
    table = table_of(0, 80, n_classes=n_classes)
    settings = Rules(CRITERIA[criterion], gaps=rules.MAJORITY, random_splits=True)
    nodes, stats = grown(table, settings)
    for node, rows, split in visits(nodes, table):
        assert stats.samples[node] == len(rows)
        if split:
            side = naive.sides(split[2], table.values[split[1], rows])
            assert {0, 1} <= set(side)
            assert split[0] == pytest.approx(gain_of(criterion, table, rows, side))
    np.testing.assert_array_equal(grown(table, settings, few=0)[0].threshold, nodes.threshold)
    assert_same(grown(table, settings), (nodes, stats))
    assert set(grown(table, settings, seed=1)[0].threshold) != set(nodes.threshold)


@pytest.mark.parametrize("few", [0, 128])
@pytest.mark.parametrize("n_drawn", [1, 3, 6])
def test_a_split_is_the_best_of_as_many_features_as_are_drawn(n_drawn, few):
    table, ranks = table_of(1, 40, n_classes=0), set()
    settings = Rules(rules.SQUARED_ERROR, gaps=rules.MAJORITY, max_features=n_drawn)
    for _, rows, split in visits(grown(table, settings, few)[0], table):
        gains = np.array([best_of("squared_error", table, rows, at) for at in range(7)])
        assert bool(split) == (gains.max() >= 0)
        if split:
            assert split[0] == pytest.approx(gains[split[1]])
            ranks.add(np.count_nonzero(gains > split[0] + 1e-9))
    assert 0 < max(ranks) <= 7 - n_drawn


@pytest.mark.parametrize("rank", range(8))
def test_the_root_alone_passes_over_its_best_features(rank):
    table = table_of(2, 40, n_classes=0)
    nodes, _ = grown(
        table, Rules(rules.SQUARED_ERROR, gaps=rules.MAJORITY, max_depth=2, root_rank=rank)
    )
    assert bool(children(nodes, 0)) == (rank < 7)
    for node, rows, split in visits(nodes, table):
        if split:
            gains = sorted(best_of("squared_error", table, rows, at) for at in range(7))
            assert split[0] == pytest.approx(gains[-1 if node else -1 - rank])
