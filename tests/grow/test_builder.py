import os
import subprocess
import sys

import numba
import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

from dtcore import pages, progress
from dtcore.grow import builder, rules, shoots
from dtcore.grow.builder import grow
from dtcore.grow.columns import prepare
from dtcore.grow.expand import expand
from dtcore.grow.rules import Rules
from dtcore.model.nodes import layers
from dtcore.options import Options
from dtcore.table import read_training
from tests.grow.naive import assert_is_cart
from tests.tables import random_table

CRITERIA = {
    "gini": rules.GINI,
    "entropy": rules.ENTROPY,
    "squared_error": rules.SQUARED_ERROR,
    "absolute_error": rules.QUANTILE,
}


def table_of(seed, n_rows=50, **shape):
    return read_training(random_table(seed, n_rows, **shape), "y", Options())


def columns_of(table, few=128):
    sizes = [len(f.categories) if f.nominal else None for f in table.features]
    return prepare(table.values, sizes, 1, few)


def assert_same(one, other):
    for found, expected in zip([*one[0], *one[1]], [*other[0], *other[1]], strict=True):
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(
    ("criterion", "n_classes"),
    [("gini", 2), ("gini", 4), ("entropy", 3), ("squared_error", 0), ("absolute_error", 0)],
)
def test_every_node_is_what_exhaustive_search_finds(criterion, n_classes, seed):
    table = table_of(seed, n_classes=n_classes, n_levels=(4, 6, 30)[seed % 3])
    rng = np.random.default_rng(seed)
    weight = (table.weight, rng.integers(1, 4, 50) * 1.0, rng.uniform(0.1, 3, 50))[seed % 5 % 3]
    limits = {"min_rows": 1 + 2 * (seed == 3), "min_weight": 4.5 * (seed > 5)}
    settings = Rules(
        CRITERIA[criterion], min_leaf_rows=limits["min_rows"], min_leaf_weight=limits["min_weight"]
    )
    columns = columns_of(table, few=(0, 128)[seed % 2])
    n_classes = len(table.target.categories)
    tree = grow(columns, table.y, weight, n_classes, settings)
    assert_is_cart(
        *tree, criterion, n_classes, columns.nominal, table.values, table.y, weight, **limits
    )


@pytest.mark.parametrize("n_levels", [5, 120])
def test_large_nodes_and_many_levels_split_as_exhaustive_search_does(n_levels):
    rng = np.random.default_rng(n_levels)
    values, ones = 1.0 * rng.integers(0, n_levels, (3, 1200)), np.ones(1200)
    y = 1.0 * (np.sin(values).sum(axis=0) + rng.normal(size=1200) > 0)
    columns = prepare(values, [n_levels] * 3, 1)
    tree = grow(columns, y, ones, 2, Rules(min_leaf_rows=200))
    assert len(tree[0].share) > 3
    assert_is_cart(*tree, "gini", 2, columns.nominal, values, y, ones, min_rows=200)


def test_growing_leaves_the_weights_as_they_were():
    table, weight = table_of(0, 400), np.random.default_rng(0).uniform(1, 2, 400)
    before = weight.copy()
    grow(columns_of(table), table.y, weight, 2, Rules(), reuse_columns=False)
    np.testing.assert_array_equal(weight, before)


@pytest.mark.parametrize("seed", range(3))
def test_several_targets_are_split_by_their_mean_impurity(seed):
    table = table_of(seed, n_classes=0)
    y = np.column_stack([table.y, np.random.default_rng(seed).normal(size=(50, 2))])
    columns = columns_of(table)
    nodes, stats = grow(columns, y, table.weight, 0, Rules(rules.SQUARED_ERROR))
    assert_is_cart(nodes, stats, "squared_error", 0, columns.nominal, table.values, y, table.weight)
    np.testing.assert_allclose(stats.value[0], y.mean(axis=0))


@pytest.mark.parametrize("few", [0, 128])
def test_absolute_error_leaves_the_deviation_that_scikit_learn_does(few):
    rng = np.random.default_rng(0)
    x = rng.integers(0, [2**20, 500, 12], (2000, 3)).T / 64
    y, w = np.cos(x[1]) + x[2] + rng.standard_t(2, 2000), rng.integers(4, 17, 2000) / 8
    peer = DecisionTreeRegressor(criterion="absolute_error", max_depth=4).fit(x.T, y, w)
    settings = Rules(rules.QUANTILE, max_depth=4)
    _, stats = grow(prepare(x, [None] * 3, 1, few), y, w, 0, settings)
    np.testing.assert_allclose(np.sort(stats.impurity), np.sort(peer.tree_.impurity), atol=1e-9)
    np.testing.assert_allclose(np.sort(stats.value.ravel()), np.sort(peer.tree_.value.ravel()))


def test_rows_without_weight_are_as_if_absent():
    table = table_of(0, 400)
    used = np.arange(400) % 3 > 0
    part = table.take(used)
    masked = grow(columns_of(table, few=8), table.y, 1.0 * used, 2, Rules())
    assert_same(masked, grow(columns_of(part, few=8), part.y, part.weight, 2, Rules()))


@pytest.mark.parametrize(
    "settings",
    [
        Rules(),
        Rules(max_features=2, random_splits=True),
        Rules(rules.ENTROPY, rules.LEVELS_AT_NODE, rules.FRACTIONS, min_leaf_weight=1),
    ],
)
def test_the_tree_does_not_depend_on_how_the_work_is_divided(settings, monkeypatch):
    table = table_of(1, 9000, n_classes=3)
    columns = columns_of(table)
    alone = grow(columns, table.y, table.weight, 3, settings)
    monkeypatch.setattr(builder, "_CELLS_PER_CALL", 5000)
    monkeypatch.setattr(builder, "_FEWEST_CELLS_PER_CALL", 100)
    monkeypatch.setattr(builder, "_NUMBERS_PER_SHOOT", 500)
    monkeypatch.setattr(builder, "_FEWEST_NODES_PER_SHOOT", 1)
    monkeypatch.setattr(builder, "_ITEMS_WORTH_FREEING", 10)
    monkeypatch.setattr(pages, "_WORTH_OWN_PAGES", 5000)
    assert_same(grow(columns, table.y, table.weight, 3, settings, jobs=3), alone)


def test_divided_rows_keep_their_whole_weight():
    table = table_of(2, 300, gaps=0.4)
    settings = Rules(rules.ENTROPY, rules.LEVELS_AT_NODE, rules.FRACTIONS, min_leaf_weight=1)
    nodes, stats = grow(columns_of(table, few=8), table.y, table.weight, 2, settings)
    n_children = np.diff(nodes.child_start)
    assert n_children.max() > 2
    np.testing.assert_allclose(stats.counts[n_children == 0].sum(axis=0), stats.counts[0])
    np.testing.assert_allclose(stats.samples, stats.weight)


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("gaps", [rules.SURROGATES, rules.FRACTIONS])
def test_progress_rises_to_the_whole_and_growth_can_be_stopped(gaps, jobs, monkeypatch):
    monkeypatch.setattr(builder, "_CELLS_PER_CALL", 20_000)
    table, shares = table_of(1, 9000), []
    task = columns_of(table), table.y, table.weight, 2, Rules(gaps=gaps, min_leaf_weight=5)
    with progress.watch(shares.append):
        grow(*task, jobs=jobs)
    assert shares[-1] == pytest.approx(1)
    assert 0 <= np.diff(shares).min() <= np.diff(shares).max() < 0.3
    with progress.part(1) as part:
        part.stop.set()
        with pytest.raises(progress.StoppedError):
            grow(*task, jobs=jobs)
        part.stop.clear()


@pytest.mark.parametrize("few", [0, 128])
@pytest.mark.parametrize("n_rows", [1, 2, 5, 33])
def test_tiny_tables_keep_their_weight_under_every_rule(n_rows, few):
    for n_classes, settings in [
        (2, Rules(max_features=2)),
        (4, Rules(random_splits=True)),
        (3, Rules(rules.ENTROPY, rules.LEVELS_AT_NODE, rules.FRACTIONS, min_leaf_weight=1)),
        (3, Rules(rules.ENTROPY, rules.LEVELS_IN_TABLE, rules.FRACTIONS, True, min_leaf_weight=1)),
        (0, Rules(rules.SQUARED_ERROR, gaps=rules.LEARNED_SIDE if few else rules.MAJORITY)),
        (0, Rules(rules.TWEEDIE, gaps=rules.LEARNED_SIDE if few else rules.SURROGATES)),
        (0, Rules(rules.TWEEDIE, power=1.5, random_splits=True)),
        (0, Rules(rules.QUANTILE, quantile=0.99)),
        (0, Rules(rules.QUANTILE)),
        (0, Rules(rules.QUANTILE, random_splits=True)),
    ]:
        table = table_of(n_rows, 33, n_classes=n_classes, n_levels=6)
        weight, n_classes = 1.0 * (np.arange(33) < n_rows), len(table.target.categories)
        nodes, stats = grow(columns_of(table, few), table.y.clip(0), weight, n_classes, settings)
        assert stats.weight[np.diff(nodes.child_start) == 0].sum() == pytest.approx(n_rows)


def test_the_kernels_stay_within_their_arrays():
    """Compiled code checks no index, and plain Python checks all."""
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "tiny_tables"]
    run = subprocess.run(command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, capture_output=True)
    assert run.returncode == 0, run.stdout.decode()


def test_one_compiled_kernel_serves_all_but_quantiles():
    for n_rows in (1, 2, 50):
        table = table_of(0, n_rows, n_classes=0, gaps=0)
        grow(columns_of(table), table.y, table.weight, 0, Rules(rules.SQUARED_ERROR))
    assert sum(numba.none in signature for signature in expand.signatures) == 1


def test_a_large_harvest_asks_for_no_more_than_twice_its_size(monkeypatch):
    rng = np.random.default_rng(0)
    columns, y = prepare(rng.random((1, 6000)), [None], 1), rng.integers(50, size=6000) * 1.0
    expected = grow(columns, y, np.ones(6000), 50, Rules())
    sizes = []

    def paged(*args):
        sizes.append((array := pages.paged(*args)).nbytes)
        return array

    monkeypatch.setattr(shoots, "paged", paged)
    monkeypatch.setattr(shoots, "_LARGE_BUFFER", 1000)
    found = grow(columns, y, np.ones(6000), 50, Rules())
    assert_same(found, expected)
    needed = found[1].counts.astype(np.uint32).nbytes  # whole counts wait in four bytes
    assert needed <= max(sizes) <= 2 * needed


@pytest.mark.parametrize("sign", [1, -1])
def test_a_long_chain_of_splits_leaves_no_copies_of_the_gaps_waiting(sign, monkeypatch):
    widths = set()

    def widened(array, width):
        widths.add(width)
        return pages.widened(array, width)

    monkeypatch.setattr(builder, "widened", widened)
    x, y = sign * np.append(np.arange(300.0), [np.nan] * 100), np.arange(400) % 2
    id3 = Rules(rules.ENTROPY, gaps=rules.FRACTIONS, min_leaf_weight=1)
    nodes, _ = grow(prepare(x[None], [None], 1), y, np.ones(400), 2, id3)
    assert len(layers(nodes)) > 100
    assert max(widths) <= 4 * 400


def test_shared_rows_give_the_same_tree_when_their_pages_come_and_go(monkeypatch):
    table = table_of(3, 3000, gaps=0.3)
    c45 = Rules(rules.ENTROPY, rules.LEVELS_IN_TABLE, rules.FRACTIONS, True, min_leaf_weight=2)
    given = (table.y, table.weight, len(table.target.categories), c45)
    usual = grow(columns_of(table), *given)
    monkeypatch.setattr(pages, "_WORTH_OWN_PAGES", 1)
    monkeypatch.setattr(builder, "_ROOM_TO_SHARE", 1)
    monkeypatch.setattr(builder, "_CELLS_PER_CALL", 1000)
    assert len(usual[0].share) > 20
    assert_same(grow(columns_of(table), *given, reuse_columns=False), usual)
