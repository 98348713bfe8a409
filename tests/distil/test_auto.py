import numpy as np
import pytest

import dtcore
from dtcore import route
from dtcore.distil.bins import Bins
from dtcore.model import format
from dtcore.model.features import Kind
from dtcore.model.nodes import BLEND, children, is_leaf
from dtcore.model.walk import choose_branch
from dtcore.table import read_rows
from tests.tables import random_table


def rows_by_node(tree, values):
    reaching = {0: np.arange(values.shape[1])}
    for node in range(tree.n_nodes):
        if below := children(tree.nodes, node):
            taken = np.array(
                [choose_branch(tree.nodes, node, row)[0] for row in values.T[reaching[node]]]
            )
            reaching.update((child, reaching[node][taken == at]) for at, child in enumerate(below))
    return reaching


@pytest.mark.parametrize(
    ("n_classes", "limits"),
    [
        (2, {}),
        (4, {"max_leaves": 5}),
        (0, {"min_samples_leaf": 25}),
        (0, {"max_depth": 2}),
        (3, {"min_samples_leaf": 0.1, "max_depth": 4, "max_leaves": 6}),
    ],
)
def test_every_count_is_of_real_rows_and_every_limit_holds(n_classes, limits):
    data = random_table(n_classes, 300, n_classes=n_classes)
    tree = format.loads(format.dumps(dtcore.train(data, "y", **limits).tree))
    nodes, stats, values = tree.nodes, tree.stats, read_rows(data, tree.features).values
    assert 1 < tree.n_leaves <= limits.get("max_leaves", 100)
    assert tree.depth <= limits.get("max_depth", 100)
    least = limits.get("min_samples_leaf", 1)
    assert stats.samples.min() >= (least if least >= 1 else least * 300)
    assert BLEND not in nodes.fallback
    assert len(nodes.feature) == tree.n_leaves - 1  # no surrogates

    for node, rows in rows_by_node(tree, values).items():
        y = np.array(data["y"])[rows]
        assert stats.samples[node] == len(rows)
        assert stats.counts[node].tolist() == [(y == label).sum() for label in tree.classes]
        assert n_classes or stats.std[node] == pytest.approx(y.std())
        if below := children(nodes, node):
            column = values[nodes.feature[nodes.split_start[node]], rows]
            assert nodes.learned[node] == np.isnan(column).any()
            assert nodes.learned[node] or nodes.fallback[node] == stats.weight[below].argmax()


@pytest.mark.parametrize(
    ("low", "high", "threshold"),
    [
        (40_990.17, 41_016.37, 41_000),
        (2, 3, 2.5),
        (0.1234, 0.1301, 0.13),
        (-7.5, 0.01, 0),
        (-130, -90, -100),
        (0, 1e-9, 5e-10),
        (0.9999999999999999, 1, 0.9999999999999999),
        (1e308, 1.7e308, 1.3e308),
    ],
)
def test_a_threshold_is_the_shortest_decimal_between_two_values(low, high, threshold):
    values = np.array([low, high], float)
    assert Bins(values, values).threshold(0, Kind.NUMERIC) == pytest.approx(threshold, 0.08, 0)
    model = dtcore.train({"x": [low, low, high, high], "y": list("aabb")}, "y")
    assert len(repr(float(model.tree.nodes.threshold[0]))) == len(repr(float(threshold)))
    assert model.predict({"x": values}).tolist() == ["a", "b"]


RULES = {
    "and": (lambda a, b, c, kind: (a > 41_000) & (kind == "rent"), 3),
    "choice": (lambda a, b, c, kind: np.where(a > 50_000, b > 30_000, c > 70_000), 4),
    "exclusive or": (lambda a, b, c, kind: (a > 50_000) ^ (b > 50_000), 4),
    "steps": (lambda a, b, c, kind: 0.1 * (a > 20_000) + 2.5 * (kind == "own"), 4),
}


@pytest.mark.parametrize("name", RULES)
@pytest.mark.parametrize("seed", range(4))
def test_a_rule_that_fits_exactly_comes_out_as_that_rule(name, seed):
    rng, (rule, n_leaves) = np.random.default_rng(seed), RULES[name]
    data = dict(zip("abc", rng.uniform(0, 100_000, (3, 1500)), strict=True))
    data["kind"] = rng.choice(["rent", "own", "free"], 1500)
    data["y"] = rule(*data.values())
    model = dtcore.train(data, "y")
    assert model.n_leaves == n_leaves
    np.testing.assert_array_equal(model.predict(data), data["y"])


def test_being_missing_can_be_the_signal():
    rng = np.random.default_rng(0)
    gap = rng.random(400) < 0.3
    y = gap ^ (rng.random(400) < 0.05)
    model = dtcore.train({"x": np.where(gap, np.nan, rng.normal(size=400)), "y": y}, "y")
    answer = model.decide({"x": None})
    assert (answer["prediction"], answer["path"][0]["op"]) == (True, "missing")
    assert model.predict({"x": [-9.0, 0.0, 9.0]}).tolist() == [False] * 3


@pytest.mark.parametrize("n_classes", [0, 3])
def test_it_beats_pruned_cart_on_new_rows(n_classes):
    def error(algorithm, seed):
        data = random_table(seed, 3300, n_classes=n_classes, gaps=0)
        model = dtcore.train({k: v[:300] for k, v in data.items()}, "y", algorithm=algorithm)
        rest, y = {k: v[300:] for k, v in data.items()}, np.array(data["y"][300:])
        if not n_classes:
            return np.mean((model.predict(rest) - y) ** 2)
        return np.mean((model.predict_proba(rest) - (y[:, None] == model.classes)) ** 2)

    assert sum(error("auto", s) for s in range(3)) < sum(error("cart", s) for s in range(3))


@pytest.mark.parametrize("heavier", [{"weight": "w"}, {"class_weight": {"L00": 8}}])
def test_weights_move_the_answers(heavier):
    data = random_table(0, 300)
    plain = dtcore.train(data, "y").predict(data)
    weights = {"w": np.where(np.array(data["y"]) == "L00", 8.0, 1.0)} if "weight" in heavier else {}
    weighted = dtcore.train(data | weights, "y", **heavier).predict(data)
    assert (weighted == "L00").mean() > (plain == "L00").mean() + 0.1


@pytest.mark.parametrize(
    "data",
    [
        {"x": [1], "y": ["a"]},
        {"x": [1, 1], "y": ["a", "b"]},
        {"x": [1, 1, 2, 2, 2], "gone": [None] * 5, "y": [0.5, 1.5, 0.5, 1.5, 9]},
        {"y": list("aab")},
        {"x": [-1e308, 1e308, 0, 5e-324] * 5, "y": list("abbab") * 4},
        {"x": np.arange(300), "y": np.arange(300) % 2},
    ],
)
def test_awkward_tables_give_sound_trees(data):
    tree = format.loads(format.dumps(dtcore.train(data, "y").tree))
    rows = read_rows(data, tree.features)
    reached = np.bincount(route.answer(tree, rows.columns, rows.n_rows).leaf, None, tree.n_nodes)
    np.testing.assert_array_equal(reached, tree.stats.samples * is_leaf(tree.nodes))


def normal_columns(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    return rng, dict(zip("abcd", rng.normal(size=(4, n_rows)), strict=True))


@pytest.mark.parametrize("n_rows", [40, 1500])
@pytest.mark.parametrize("n_classes", [0, 2, 5])
def test_noise_gives_one_leaf(n_rows, n_classes):
    rng, data = normal_columns(n_rows)
    data["y"] = rng.integers(n_classes, size=n_rows) if n_classes else rng.normal(size=n_rows)
    assert dtcore.train(data, "y").n_leaves == 1


@pytest.mark.parametrize("bears_on_target", [False, True])
def test_a_column_of_many_categories_is_used_only_if_it_bears_on_the_target(bears_on_target):
    rng, data = normal_columns(1500)
    shop = rng.integers(300, size=1500)
    data["shop"] = shop.astype(str)
    data["y"] = (data["a"] > 0) + bears_on_target * (shop % 2) + rng.normal(0, 0.4, 1500)
    model = dtcore.train(data, "y")
    used = {model.tree.features[at].name for at in model.tree.nodes.feature}
    assert used == ({"a", "shop"} if bears_on_target else {"a"})
    assert model.n_leaves <= 5


@pytest.mark.parametrize(("max_leaves", "n_leaves"), [(None, 4), (2, 2)])
def test_a_table_of_counts_answers_with_its_own_shares(max_leaves, n_leaves):
    counts = [5000, 1000, 2000, 3000, 1000, 4000, 3000, 2500]
    data = {"a": list("ppppqqqq"), "b": list("uuvvuuvv"), "y": list("nynynyny"), "w": counts}
    model = dtcore.train(data, "y", weight="w", max_leaves=max_leaves)
    assert model.n_leaves == n_leaves
    shares = model.predict_proba(data)[::2, 0]
    assert max_leaves or shares == pytest.approx([5 / 6, 2 / 5, 1 / 5, 6 / 11])


def test_a_heavily_weighted_rare_class_is_not_fitted_row_by_row():
    rng, data = normal_columns(4000)
    data["y"] = (data["a"] > 2.5) & (rng.random(4000) < 0.85) | (rng.random(4000) < 0.001)
    model = dtcore.train(data, "y", class_weight="balanced")
    assert model.n_leaves <= 4
    assert model.predict(data)[data["a"] > 2.6].all()


def test_one_column_can_tell_hundreds_of_classes_apart():
    def table(seed):
        rng, data = normal_columns(4500, seed)
        data["a"] = rng.uniform(0, 300, 4500)
        return data | {"y": np.floor(data["a"] + 0.05 * data["b"]).astype(str)}

    fresh = table(1)
    assert (dtcore.train(table(0), "y").predict(fresh) == fresh["y"]).mean() > 0.8


@pytest.mark.parametrize("n_classes", [0, 3])
def test_the_tree_is_the_same_whatever_the_jobs(n_classes):
    data = random_table(1, 600, n_classes=n_classes)
    one, three = (dtcore.train(data, "y", jobs=jobs).tree for jobs in (1, 3))
    np.testing.assert_equal((one.nodes, one.stats), (three.nodes, three.stats))


def test_a_weak_signal_gives_a_small_tree_that_comes_near_the_truth():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(5, 4500))
    truth, table = np.sign(x[0]) / 2, {f"x{at}": column for at, column in enumerate(x)}
    known = {name: column[:500] for name, column in table.items()}
    model = dtcore.train(known | {"y": truth[:500] + rng.normal(size=500)}, "y")
    assert model.n_leaves <= 8
    assert np.mean((model.predict(table) - truth) ** 2) < 0.06
