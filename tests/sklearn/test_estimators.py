"""The estimators, by scikit-learn's own checks and beside `dtcore.train`."""

import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_diabetes
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    check_estimator,
)

import dtcore
from dtcore.sklearn import TreeClassifier, TreeRegressor

ROOT = Path(__file__).parents[2]
PENGUINS = pd.read_csv(ROOT / "examples/penguins.csv")
X, Y = PENGUINS.drop(columns="species"), PENGUINS["species"]


@pytest.mark.parametrize("estimator", [TreeClassifier(), TreeRegressor()], ids=str)
def test_the_defaults_pass_every_check_of_scikit_learn(estimator):
    results = check_estimator(estimator, on_skip=None)
    passed = {result["check_name"] for result in results if result["status"] == "passed"}
    assert "check_sample_weight_equivalence_on_dense_data" in passed
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.parametrize(
    "options",
    [
        {"algorithm": "auto", "max_leaves": 4},
        {"algorithm": "c45"},
        {"algorithm": "cart", "class_weight": {"Gentoo": 3}, "ignore": ["island"], "folds": 2},
    ],
    ids=str,
)
def test_a_named_algorithm_gives_the_tree_of_train(options):
    fitted = TreeClassifier(**options).fit(X, Y)
    model = dtcore.train(PENGUINS, "species", **options)
    assert (str(fitted.model_), fitted.model_.features) == (str(model), model.features)
    assert fitted.model_.scores == model.scores
    np.testing.assert_array_equal(fitted.predict_proba(X), model.predict_proba(X))
    assert fitted.feature_importances_.tolist() == [model.importances.get(name, 0) for name in X]


@pytest.mark.parametrize("limits", [{"min_samples_leaf": 20}, {"ccp_alpha": 60.0}], ids=str)
def test_the_default_is_the_tree_of_scikit_learn(limits):
    x, y = load_diabetes(return_X_y=True)
    weight = np.random.default_rng(0).uniform(0.5, 2, len(y))
    ours, theirs = (
        kind(random_state=0, **limits).fit(x, y, sample_weight=weight).predict(x)
        for kind in (TreeRegressor, DecisionTreeRegressor)
    )
    np.testing.assert_allclose(ours, theirs)


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: pl.read_csv(x.to_csv(index=False).encode()),
        lambda x: x.astype({"island": "category"}),
        lambda x: x.convert_dtypes(),
        lambda x: x.to_numpy(),
        lambda x: x.to_numpy().tolist(),
    ],
)
def test_every_form_of_a_table_keeps_its_categories_and_gaps(convert):
    expected, data = TreeClassifier().fit(X, Y), convert(X)
    fitted = TreeClassifier().fit(data, Y)
    for ours, theirs in zip(fitted.model_.features, expected.model_.features, strict=True):
        assert ours | {"name": ""} == theirs | {"name": ""}
    np.testing.assert_array_equal(fitted.predict_proba(data), expected.predict_proba(X))


def test_a_search_over_a_pipeline_survives_pickling():
    encode = make_column_transformer(
        (OneHotEncoder(), ["island", "sex"]), remainder="passthrough", sparse_threshold=1
    )
    grid = {"treeclassifier__max_depth": np.array([1, 4])}
    search = GridSearchCV(make_pipeline(encode, TreeClassifier()), grid, cv=3).fit(X, Y)
    assert search.best_params_ == {"treeclassifier__max_depth": 4}
    assert search.best_score_ > 0.9
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))


def test_random_state_is_the_seed():
    drawn = TreeClassifier(splitter="random")
    a, b, c = (
        str(clone(drawn).set_params(**given).fit(X, Y).model_)
        for given in ({"seed": 1}, {"random_state": 1}, {"random_state": np.random.RandomState(2)})
    )
    assert a == b != c


def test_columns_may_bear_the_names_of_the_target_and_the_weights():
    x = pd.DataFrame({"Target": [0, 0, 1, 1], "sample_weight": [0, 1, 0, 1]})
    fitted = TreeRegressor().fit(x, [1, 2, 3, 4], sample_weight=[1, 2, 1, 2])
    assert fitted.predict(x).tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize("labels", [[True, True], [False, True], [2.0, 10.0], ["10", "9"]])
def test_labels_keep_their_type(labels):
    fitted = TreeClassifier().fit([[0], [1]], labels)
    assert repr(fitted.predict([[0], [1]]).tolist()) == repr(labels)
    assert fitted.classes_[fitted.predict_proba([[0], [1]]).argmax(axis=1)].tolist() == labels


def test_labels_are_never_merged_in_silence():
    assert TreeClassifier().fit([[0], [1]], ["a", "A"]).predict([[0], [1]]).tolist() == ["a", "A"]


def test_a_frame_without_columns_is_refused():
    with pytest.raises(dtcore.DataError, match="no columns"):
        TreeClassifier().fit(X[[]], Y)


def test_a_sparse_matrix_too_large_to_be_dense_is_refused():
    with pytest.raises(dtcore.DataError, match="fewer features"):
        TreeRegressor().fit(sparse.csr_array((10**5, 10**5)), np.zeros(10**5))


def test_the_examples_of_the_manual_publish_their_models(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/sklearn.md").read_text(), re.DOTALL)
    exec("".join(blocks), {})
    for name in ("tuned", "imported"):
        assert (dtcore.Store("models").load(name).predict(X) == Y).mean() > 0.9


def test_a_poisson_tree_passes_every_check_of_scikit_learn():
    results = check_estimator(TreeRegressor(criterion="poisson"), on_skip=None)
    assert "failed" not in {result["status"] for result in results}


def test_rates_weighted_by_exposure_give_the_tree_of_train():
    rng = np.random.default_rng(0)
    x, years = pd.DataFrame({"age": rng.integers(18, 80, 300)}), rng.uniform(0.1, 1, 300)
    claims = rng.poisson(years * 60 / x["age"])
    options = {"algorithm": "cart", "prune": "none", "max_leaves": 5, "criterion": "tweedie"}
    fitted = TreeRegressor(power=1.2, **options).fit(x, claims / years, sample_weight=years)
    data = x.assign(claims=claims, years=years)
    model = dtcore.train(data, "claims", exposure="years", power=1.2, **options)
    np.testing.assert_allclose(fitted.predict(x), model.predict(x))


@pytest.mark.parametrize("role", ["id", "group", "time"])
def test_a_column_with_a_role_is_no_feature(role):
    x = X.assign(number=np.arange(len(X)))
    fitted = TreeClassifier(event="Gentoo", **{role: "number"}).fit(x, Y)
    assert fitted.feature_importances_[-1] == 0
    assert fitted.model_.tree.classes[fitted.model_.tree.event] == "Gentoo"
    np.testing.assert_array_equal(fitted.predict(x), TreeClassifier().fit(X, Y).predict(X))
