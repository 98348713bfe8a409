"""CART's limits mean what they do in scikit-learn, and options that clash are refused."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import dtcore
from dtcore.model import format
from tests.tables import random_table

THEIR_NAMES = {"max_leaves": "max_leaf_nodes"}


def cart(data, **options):
    return dtcore.train(data, "y", **{"algorithm": "cart", "prune": "none"} | options)


def assert_same_as_scikit_learn(n_classes, options):
    rng = np.random.default_rng(1)
    x = rng.integers(0, 2**20, (3, 600)) / 2**20
    y = x[0] ** 2 + np.sin(5 * x[1]) * x[2] + rng.normal(size=600) / 3
    y = np.digitize(y, [0, 0.8]) if n_classes else y
    w = rng.uniform(0.5, 2, 600)
    # Large nodes only: in small ones scores tie, and scikit-learn then draws lots.
    options = {"min_samples_split": 40} | options
    peer = (DecisionTreeClassifier if n_classes else DecisionTreeRegressor)(
        random_state=0, **{THEIR_NAMES.get(name, name): value for name, value in options.items()}
    ).fit(x.T, y, w)
    data = dict(zip("abc", x, strict=True)) | {"y": y, "w": w}
    model = dtcore.Model(format.loads(format.dumps(cart(data, weight="w", **options).tree)))
    assert model.n_leaves == peer.get_n_leaves() > 2
    answer = "predict_proba" if n_classes else "predict"
    np.testing.assert_allclose(getattr(model, answer)(data), getattr(peer, answer)(x.T), atol=1e-9)
    np.testing.assert_allclose(list(model.importances.values()), peer.feature_importances_)


@pytest.mark.parametrize("n_classes", [0, 3])
@pytest.mark.parametrize(
    "options",
    [
        {"max_depth": 3},
        {"max_leaves": 9},
        {"max_leaves": 12, "max_depth": 4},
        {"min_samples_leaf": 0.05},
        {"min_samples_split": 0.2},
        {"min_weight_fraction_leaf": 0.04},
        {"min_impurity_decrease": 0.005},
    ],
    ids=str,
)
def test_limits(n_classes, options):
    assert_same_as_scikit_learn(n_classes, options)


@pytest.mark.parametrize(
    "options",
    [
        {"criterion": "entropy"},
        {"criterion": "log_loss", "max_leaves": 8},
        {"class_weight": {0: 3, 2: 0.5}},
    ],
    ids=str,
)
def test_criteria_and_weights_of_classes(options):
    assert_same_as_scikit_learn(3, options)


def test_absolute_error():
    assert_same_as_scikit_learn(0, {"criterion": "absolute_error", "max_depth": 3})


def test_friedmans_criterion_is_squared_error():
    data = random_table(0, n_classes=0)
    assert str(cart(data, criterion="friedman_mse")) == str(cart(data))


def test_best_first_growth_goes_as_deep_as_it_must():
    x = np.arange(60)
    model = cart({"x": x, "y": 4.0**x}, max_leaves=40)
    assert (model.n_leaves, model.depth) == (40, 39)
    assert cart({"x": x, "y": 4.0**x}, max_leaves=1).n_leaves == 1


def test_best_first_growth_splits_the_oldest_leaf_on_a_tie():
    data = {"x": range(4), "y": [0.1, 0.2, 10.1, 10.2]}
    assert cart(data, max_leaves=3).predict(data) == pytest.approx([0.1, 0.2, 10.15, 10.15])


@pytest.mark.parametrize(
    "options", [{"splitter": "random"}, *({"max_features": n} for n in (2, 0.3, "sqrt", "log2"))]
)
def test_random_draws_follow_the_seed_and_still_fit_every_row(options):
    data = random_table(0, gaps=0)
    models = [cart(data, seed=seed, **options) for seed in (1, 1, 2)]
    assert str(models[0]) == str(models[1]) != str(models[2])
    assert models[2].predict(data).tolist() == data["y"]


@pytest.mark.parametrize("algorithm", ["id3", "c45", "cart"])
def test_class_weights_shift_the_probabilities_but_not_the_scores(algorithm):
    data = {"x": [0] * 40, "y": ["a"] * 30 + ["b=1,c"] * 10}

    def train(weights):
        return dtcore.train(data, "y", algorithm=algorithm, class_weight=weights, folds=2)

    assert train("balanced").predict_proba(data)[0] == pytest.approx([0.5, 0.5])
    assert train({"b=1,c": 9}).predict_proba(data)[0] == pytest.approx([0.25, 0.75])
    assert train("A=0").predict_proba(data)[0].tolist() == [0, 1]
    assert train("A=0").scores["accuracy"] == 0.25


@pytest.mark.parametrize(
    ("n_classes", "options", "message"),
    [
        (2, {"prune": "none"}, "--prune does not apply to --algorithm auto.* cart or c45"),
        (2, {"max_features": 2}, "use --algorithm cart"),
        (2, {"confidence": 0.1}, "use --algorithm c45"),
        (2, {"algorithm": "c45", "max_leaves": 4}, "use --algorithm cart or auto"),
        (2, {"algorithm": "id3", "criterion": "gini"}, "defined by entropy"),
        (2, {"algorithm": "cart", "confidence": 0.1}, "needs --prune ebp"),
        (2, {"algorithm": "c45", "confidence": 0.6}, "up to 0.5"),
        (2, {"algorithm": "cart", "one_se": True, "ccp_alpha": 0.1}, "one of them"),
        (2, {"class_weight": "L0=2"}, "no class of 'y'. Did you mean 'L0"),
        (2, {"class_weight": "L00=0,L01=0"}, "no row"),
        (2, {"class_weight": "heavy"}, "A=2,B=1"),
        (2, {"folds": 3, "test": "rows.csv"}, "one of them"),
        (0, {"algorithm": "id3"}, "predicts classes"),
        (0, {"algorithm": "cart", "prune": "pep"}, "Use --prune ccp or rep"),
        (0, {"class_weight": "balanced"}, "Use --weight"),
    ],
)
def test_what_is_not_defined_is_refused_with_the_way_out(n_classes, options, message):
    with pytest.raises(dtcore.OptionError, match=message):
        dtcore.train(random_table(0, n_classes=n_classes), "y", **options)
