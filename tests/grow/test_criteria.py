"""Poisson, gamma, Tweedie and quantile loss, against brute force and scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import mean_pinball_loss, mean_tweedie_deviance
from sklearn.tree import DecisionTreeRegressor

import dtcore
from dtcore.grow import rules
from dtcore.grow.builder import grow
from dtcore.grow.columns import prepare
from dtcore.grow.rules import Rules
from dtcore.model.loss import Loss
from tests.grow import naive
from tests.grow.test_builder import columns_of, table_of
from tests.grow.test_cart import cart
from tests.grow.test_variants import best_of, gain_of, grown, visits

RULES = {name: Rules(rules.TWEEDIE, power=power) for name, power in naive.POWERS.items()}
RULES["quantile"] = Rules(rules.QUANTILE, quantile=naive.SHARES["quantile"])


def amounts(criterion, seed, n_rows=40, **shape):
    """A weighted table with a skewed target, which is often 0 unless the criterion is gamma."""
    table, rng = table_of(seed, n_rows, n_classes=0, **shape), np.random.default_rng(seed)
    y = np.exp(table.y) * ((rng.random(n_rows) < 0.6) | (criterion == "gamma"))
    return replace(table, y=y, weight=rng.uniform(0.1, 3, n_rows) if seed else table.weight)


@pytest.mark.parametrize("power", [0, 1, 1.01, 1.5, 1.99, 2])
def test_the_loss_is_scikit_learns_deviance(power):
    y, predicted = np.random.default_rng(0).lognormal(size=(2, 50))
    y[: 10 * (power < 2)] = 0
    expected = mean_tweedie_deviance(y, predicted, power=power)
    assert Loss(power).of(y, predicted).mean() == pytest.approx(expected)


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_the_loss_of_a_quantile_is_twice_scikit_learns(share):
    y, predicted = np.random.default_rng(0).normal(size=(2, 50))
    expected = 2 * mean_pinball_loss(y, predicted, alpha=share)
    assert Loss(quantile=share).of(y, predicted).mean() == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("criterion", RULES)
def test_every_node_is_what_exhaustive_search_finds(criterion, seed):
    table = amounts(criterion, seed, n_levels=(4, 6, 30)[seed % 3])
    columns, min_rows = columns_of(table, few=(0, 128)[seed % 2]), 1 + 2 * (seed == 3)
    settings = RULES[criterion]._replace(min_leaf_rows=min_rows)
    tree = grow(columns, table.y, table.weight, 0, settings)
    rows = table.values, table.y, table.weight
    naive.assert_is_cart(*tree, criterion, 0, columns.nominal, *rows, min_rows=min_rows)


@pytest.mark.parametrize("criterion", naive.POWERS)
def test_a_learned_side_is_as_good_as_any_stand_in_for_missing(criterion):
    table = amounts(criterion, 1, 30, gaps=0.3)
    nodes, _ = grown(table, RULES[criterion]._replace(gaps=rules.LEARNED_SIDE))
    for _, rows, split in visits(nodes, table):
        best = max(
            best_of(criterion, table, rows, feature, np.nan_to_num(column, nan=stand_in))
            for feature, column in enumerate(table.values[:, rows])
            for stand_in in (-99, 99)
        )
        assert (split[0] if split else -1) == pytest.approx(best)


@pytest.mark.parametrize("few", [0, 128])
@pytest.mark.parametrize("criterion", RULES)
def test_random_splits_have_their_true_gain(criterion, few):
    table = amounts(criterion, 1, 80)
    settings = RULES[criterion]._replace(gaps=rules.MAJORITY, random_splits=True)
    nodes, stats = grown(table, settings, few)
    assert len(nodes.feature) > 10
    assert criterion == "quantile" or stats.value.min() > 0
    for _, rows, split in visits(nodes, table):
        if split:
            side = naive.sides(split[2], table.values[split[1], rows])
            assert split[0] == pytest.approx(gain_of(criterion, table, rows, side))


def claims(n_rows=1500):
    rng = np.random.default_rng(0)
    x = rng.integers(0, [2**20, 2**20, 100, 12], (n_rows, 4)) / 64
    years = rng.uniform(0.1, 2, n_rows)
    counts = rng.poisson(years * np.exp(2 * x[:, 0] / x[:, 0].max() - 8 * x[:, 3] - 1))
    return dict(zip("abcd", x.T, strict=True)), x, counts, years


@pytest.mark.parametrize(
    "limit",
    [{"max_depth": 5}, {"max_leaves": 12}, {"ccp_alpha": 2e-3}, {"min_impurity_decrease": 2e-3}],
    ids=str,
)
@pytest.mark.parametrize("exposed", [False, True])
def test_poisson_trees_are_scikit_learns(limit, exposed):
    columns, x, counts, years = claims()
    years = years if exposed else np.ones(len(x))
    same = {name.replace("leaves", "leaf_nodes"): value for name, value in limit.items()}
    peer = DecisionTreeRegressor(criterion="poisson", min_samples_leaf=20, **same)
    peer.fit(x, counts / years, years)
    options = {"exposure": "years"} if exposed else {"criterion": "poisson", "ignore": "years"}
    options |= {"prune": "ccp" if "ccp_alpha" in limit else "none", "min_samples_leaf": 20}
    model = cart(columns | {"y": counts, "years": years}, **options, **limit)
    assert model.n_leaves == peer.get_n_leaves() > 3
    np.testing.assert_allclose(model.predict(columns), peer.predict(x))


@pytest.mark.parametrize("factor", [1e-9, 1e9])
@pytest.mark.parametrize("prune", [{"prune": "ccp", "one_se": True}, {"prune": "rep"}], ids=str)
@pytest.mark.parametrize("criterion", RULES)
def test_units_do_not_change_a_pruned_tree(criterion, prune, factor):
    columns, _, counts, years = claims(300)
    y = (counts + 0.1 * (criterion == "gamma")) * np.random.default_rng(1).uniform(1, 2, 300)
    options = {"criterion": criterion, "exposure": "years"} | prune
    if criterion == "quantile":
        options["quantile"] = 0.9

    def rates(y, years):
        return cart(columns | {"y": y, "years": years}, **options).predict(columns)

    np.testing.assert_allclose(rates(y * factor, years) / factor, rates(y, years))
    np.testing.assert_allclose(rates(y, years * factor) * factor, rates(y, years))


@pytest.mark.parametrize("few", [0, 128])
@pytest.mark.parametrize("order", [1, -1])
def test_a_small_side_is_not_lost_beside_a_huge_one(order, few):
    x, y = np.arange(9.0)[None] * order, np.repeat([1e20, 3, 1e-20], 3) * np.tile([1, 2, 3], 3)
    weight, settings = np.ones(9), RULES["gamma"]._replace(min_leaf_rows=3, max_depth=1)
    nodes, _ = grow(prepare(x, [None], 1, few), y, weight, 0, settings)
    gain, _, threshold = naive.best_split("gamma", 0, [False], x, y, weight, min_rows=3)
    assert (nodes.merit[0], nodes.threshold[0]) == (pytest.approx(gain), threshold)


def test_gamma_targets_may_span_every_magnitude():
    y = 10 ** np.random.default_rng(0).uniform(-300, 49, 40)
    model = cart({"x": np.arange(40), "y": y}, criterion="gamma", prune="ccp")
    assert np.isfinite([list(entry.values()) for entry in model.pruning_path]).all()


@pytest.mark.parametrize("criterion", naive.POWERS)
def test_a_small_step_in_large_targets_is_found(criterion):
    x = np.arange(300)
    y = 1e9 + 10 * (x >= 200) + np.random.default_rng(0).normal(size=300)
    assert cart({"x": x, "y": y}, criterion=criterion, max_depth=1).tree.nodes.threshold == [199.5]


@pytest.mark.parametrize("share", [1e-12, 0.25, 0.9, 1 - 1e-12])
def test_a_leaf_predicts_the_quantile_of_its_repeated_rows(share):
    rng = np.random.default_rng(0)
    data = {"x": np.arange(40), "y": rng.normal(size=40), "w": rng.integers(1, 5, 40)}
    model = cart(data, weight="w", criterion="quantile", quantile=share, max_depth=0)
    expected = np.quantile(data["y"].repeat(data["w"]), share, method="averaged_inverted_cdf")
    assert model.tree.stats.value[0, 0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"power": 1.2}, "--power needs --criterion tweedie"),
        ({"criterion": "poisson", "power": 1.2}, "--power needs --criterion tweedie"),
        ({"algorithm": "cart", "quantile": 0.9}, "--quantile needs --criterion quantile"),
        ({"criterion": "quantile"}, "use --algorithm cart"),
        ({"criterion": "absolute_error"}, "use --algorithm cart"),
        ({"criterion": "poisson", "algorithm": "c45"}, "predicts classes"),
        ({"criterion": "gini"}, "does not suit the target"),
    ],
    ids=str,
)
def test_a_criterion_that_does_not_fit_is_refused(options, message):
    with pytest.raises(dtcore.OptionError, match=message):
        dtcore.train({"x": np.arange(30), "y": np.arange(30) / 7}, "y", **options)
