from functools import partial
from itertools import product

import numpy as np
import pytest
from sklearn.metrics import mean_pinball_loss, mean_tweedie_deviance
from sklearn.tree import DecisionTreeRegressor

import dtcore
from dtcore.folds import deal
from dtcore.model.nodes import children, is_leaf
from dtcore.model.reshape import cut
from dtcore.prune import ccp
from dtcore.sklearn import from_sklearn
from tests.tables import eighty_rows, random_table
from tests.trees import random_tree


def cart(data, **options):
    return dtcore.train(data, "y", algorithm="cart", **options)


def every_pruning(nodes, risk, node=0):
    """(risk, leaves that are not empty) of each way to prune a subtree."""
    found = [(risk[node], int(nodes.share[node] > 0))]
    if below := [every_pruning(nodes, risk, child) for child in children(nodes, node)]:
        found += [tuple(map(sum, zip(*parts, strict=True))) for parts in product(*below)]
    return found


@pytest.mark.parametrize("seed", range(30))
def test_each_alpha_gives_the_smallest_tree_of_least_cost(seed):
    if seed % 2:
        tree = random_tree(seed, 7, task="classification")
    else:
        tree = cart(random_table(seed, 40, n_classes=3), prune="none", max_depth=4).tree
    measure = ccp.impurity_risk if seed % 4 == 2 else ccp.misclassification_risk
    prunings = ccp.Prunings(tree.nodes, measure(tree.stats))
    risks, leaves = np.array(every_pruning(tree.nodes, measure(tree.stats))).T
    for alpha in [*prunings.steps, *prunings.steps * 0.999, *prunings.steps * 1.3, 9]:
        costs = risks + alpha * leaves
        nodes, stats = cut(tree.nodes, tree.stats, prunings.cuts(alpha))
        ends = is_leaf(nodes) & (nodes.share > 0)
        assert measure(stats)[ends].sum() + alpha * ends.sum() == pytest.approx(costs.min())
        assert ends.sum() == leaves[costs <= costs.min() + 1e-12].min()


def column(path, name):
    return [entry[name] for entry in path]


@pytest.mark.parametrize("one_se", [False, True])
def test_the_eighty_rows_by_misclassification(one_se):
    model = cart(eighty_rows(), one_se=one_se)
    path = model.pruning_path
    assert column(path, "leaves") == [6, 5, 3, 2, 1]
    assert column(path, "alpha") == pytest.approx([0, 0.0125, 0.0375, 0.0375, 0.125])
    assert column(path, "risk") == pytest.approx(np.array([5, 6, 12, 15, 25]) / 80)
    assert column(path, "error") == pytest.approx(np.array([8, 8, 15, 15, 25]) / 80)
    assert path[1]["se"] == pytest.approx(0.0335, abs=1e-4)
    assert model.n_leaves == 5


def test_the_eighty_rows_by_impurity():
    path = cart(eighty_rows(), prune="none").pruning_path
    assert column(path, "leaves") == [6, 5, 4, 2, 1]
    expected = [0, 0.037556, 0.050417, 0.058167, 0.127604]
    assert column(path, "alpha") == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("alpha", [0, 0.002, 0.01, 0.1])
def test_ccp_alpha_means_what_it_does_in_scikit_learn(alpha):
    rng = np.random.default_rng(0)
    x = rng.permutation(300)
    y = np.sin(x / 30) + rng.normal(size=300) / 3
    peer = DecisionTreeRegressor(ccp_alpha=alpha).fit(x[:, None], y)
    model = cart({"x": x, "y": y}, ccp_alpha=alpha)
    assert model.n_leaves == peer.get_n_leaves()
    np.testing.assert_allclose(model.predict({"x": x}), peer.predict(x[:, None]))


def test_a_poisson_trees_own_path_is_scikit_learns():
    rng = np.random.default_rng(0)
    x = rng.permutation(300)
    y, peer = rng.poisson(x / 99), DecisionTreeRegressor(criterion="poisson", max_depth=3)
    expected = peer.cost_complexity_pruning_path(x[:, None], y).ccp_alphas
    ours = cart({"x": x, "y": y}, criterion="poisson", prune="none", max_depth=3)
    for model in (ours, from_sklearn(peer.fit(x[:, None], y))):
        np.testing.assert_allclose(column(model.pruning_path, "alpha"), expected)


@pytest.mark.parametrize("one_se", [False, True])
def test_cross_validation_is_the_same_as_training_each_fold_at_each_alpha(one_se):
    data = {name: np.array(cells, object) for name, cells in random_table(1, n_classes=0).items()}
    data["w"] = w = np.random.default_rng(0).uniform(1, 3, 60)
    y, settings = data["y"].astype(float), {"weight": "w", "min_samples_leaf": 4}
    model = cart(data, one_se=one_se, **settings)
    alphas = column(model.pruning_path, "alpha")
    losses, folds = np.empty((len(alphas), 60)), deal(y, 10)
    for (step, alpha), fold in product(enumerate(ccp.typical_alphas(np.array(alphas))), range(10)):
        rest, held_out = ({k: v[(folds == fold) == s] for k, v in data.items()} for s in (0, 1))
        tree = cart(rest, ccp_alpha=min(alpha, 1e9), **settings)
        losses[step, folds == fold] = (tree.predict(held_out) - y[folds == fold]) ** 2
    error = losses @ w / w.sum()
    se = np.sqrt((losses - error[:, None]) ** 2 @ w) / w.sum()
    np.testing.assert_allclose(column(model.pruning_path, "error"), error)
    np.testing.assert_allclose(column(model.pruning_path, "se"), se)
    good = np.flatnonzero(error <= error.min() + one_se * se[error.argmin()] + 1e-12)
    assert model.n_leaves == model.pruning_path[good[-1]]["leaves"]


@pytest.mark.parametrize(
    ("options", "measure"),
    [
        ({"criterion": "poisson"}, partial(mean_tweedie_deviance, power=1)),
        ({"criterion": "tweedie", "power": 1.7}, partial(mean_tweedie_deviance, power=1.7)),
        ({"criterion": "gamma"}, partial(mean_tweedie_deviance, power=2)),
        (
            {"criterion": "quantile", "quantile": 0.8},
            lambda *both: 2 * mean_pinball_loss(*both, alpha=0.8),
        ),
    ],
)
def test_cross_validation_judges_by_the_criterions_own_loss(options, measure):
    rng = np.random.default_rng(0)
    x = rng.permutation(40)
    y = rng.gamma(2, 1 + x / 4)
    y[x < 2] = 1e-25  # their leaf's loss on another row would drown a running sum
    options = options | {"max_depth": 2}
    path = cart({"x": x, "y": y}, **options).pruning_path
    folds, predicted = deal(y, 10), np.empty(40)
    for entry, alpha in zip(path, ccp.typical_alphas(np.array(column(path, "alpha"))), strict=True):
        for held_out in (folds == fold for fold in range(10)):
            rest = {"x": x[~held_out], "y": y[~held_out]}
            tree = cart(rest, ccp_alpha=min(alpha, 1e9), **options)
            predicted[held_out] = tree.predict({"x": x[held_out]})
        assert entry["error"] == pytest.approx(measure(y, predicted))


@pytest.mark.parametrize("prune", ["ccp", "rep"])
def test_copies_of_a_row_in_one_group_are_no_evidence(prune):
    x, y = np.random.default_rng(0).normal(size=(2, 60)).repeat(6, axis=1)
    data = {"x": x, "y": y, "customer": np.arange(60).repeat(6)}
    assert cart({"x": x, "y": y}, prune=prune).n_leaves > 40
    assert cart(data, prune=prune, group="customer").n_leaves < 5


@pytest.mark.parametrize("prune", ["ccp", "rep"])
def test_no_leaf_predicts_zero_when_one_group_has_every_claim(prune):
    x = np.arange(30)
    data = {"x": x, "y": 1 * (x >= 25), "customer": x // 5}
    model = cart(data, criterion="poisson", prune=prune, group="customer")
    assert model.tree.stats.value.min() > 0
    assert np.isfinite([list(entry.values()) for entry in model.pruning_path]).all()
