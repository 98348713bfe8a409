"""Imported trees, with scikit-learn itself as the oracle."""

import json
import subprocess
import sys
from importlib.resources import files

import jsonschema
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.tree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
)

import dtcore
from dtcore.model.loss import Loss
from dtcore.model.nodes import PRESENCE
from dtcore.sklearn import TreeClassifier, from_sklearn
from dtserve import create_app

TREES = [
    DecisionTreeClassifier(),
    DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=20),
    DecisionTreeClassifier(class_weight="balanced", ccp_alpha=0.004),
    DecisionTreeClassifier(class_weight={0: 0.1, 1: 0.3, 2: 0}, min_samples_leaf=4),
    DecisionTreeClassifier(ccp_alpha=1.0),
    ExtraTreeClassifier(),
    DecisionTreeRegressor(),
    DecisionTreeRegressor(criterion="absolute_error", max_depth=5),
    DecisionTreeRegressor(criterion="poisson", max_leaf_nodes=25),
    DecisionTreeRegressor(ccp_alpha=100.0),
    ExtraTreeRegressor(),
]


def table(gaps=0.0):
    """Columns of very different scales, one of neighbouring float32s, and a target from 0 to 3."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 5)) * [1, 1e-4, 1e30, 3, 4]
    x[:, 3], x[:, 4] = x[:, 3].round(), 2**24 + 2 * x[:, 4].round()
    x[rng.random(x.shape) < gaps] = np.nan
    return x, rng.random(300) + (x[:, 0] > 0) + np.isnan(x[:, 1])


def near(threshold):
    """The float32s around a threshold, their midpoints, and the float64s next to all those."""
    single = np.float32(threshold)
    low, high = (float(np.nextafter(single, np.float32(end))) for end in (-np.inf, np.inf))
    single = float(single)
    marks = np.array([threshold, low, single, high, (low + single) / 2, (single + high) / 2])
    return [*marks, *np.nextafter(marks, -np.inf), *np.nextafter(marks, np.inf)]


def hard_rows(fitted, x):
    """For each split, a row that reaches it, with values on the edge and with none."""
    source, reached, rows = fitted.tree_, fitted.decision_path(x).toarray(), [x]
    for node in np.flatnonzero(source.children_left >= 0):
        threshold = source.threshold[node]
        values = [np.nan, *(near(threshold) if np.isfinite(threshold) else [-3e38, 3e38])]
        rows.append(np.tile(x[reached[:, node].argmax()], (len(values), 1)))
        rows[-1][:, source.feature[node]] = values
    return np.concatenate(rows)


def reloaded(model, folder):
    model.save(folder / "tree.json")
    return dtcore.load(folder / "tree.json")


@pytest.mark.parametrize("gaps", [0, 0.2])
@pytest.mark.parametrize("tree", TREES, ids=str)
def test_every_row_gets_the_same_answer_before_and_after_saving(tree, gaps, tmp_path):
    x, y = table(gaps)
    fitted = clone(tree).set_params(random_state=0).fit(x, y // 1 if is_classifier(tree) else y)
    rows, model = hard_rows(fitted, x), from_sklearn(fitted)
    for each in (model, reloaded(model, tmp_path)):
        np.testing.assert_array_equal(each.predict(rows), fitted.predict(rows))
        if is_classifier(tree):
            expected = fitted.predict_proba(rows)
            np.testing.assert_allclose(each.predict_proba(rows), expected, rtol=1e-9)
    assert (model.n_leaves, model.depth) == (fitted.get_n_leaves(), fitted.get_depth())


def test_an_infinite_threshold_is_a_presence_test():
    model = from_sklearn(DecisionTreeClassifier().fit([[1], [2], [np.nan]], ["a", "a", "b"]))
    assert model.tree.nodes.threshold.tolist() == [PRESENCE]
    assert [model.decide({"x0": x})["path"][0]["op"] for x in (9, None)] == ["present", "missing"]


def test_a_lead_of_one_rounding_error_still_decides(tmp_path):
    fitted = DecisionTreeClassifier().fit([[0]] * 3, [0, 1, 1], sample_weight=[0.3, 0.1, 0.2])
    model = reloaded(from_sklearn(fitted), tmp_path)
    assert model.decide({"x0": 0})["prediction"] == fitted.predict([[0]])[0] == 1


@pytest.mark.parametrize(
    "labels", [["a", "A", " a"], [True, False], [True], [-1.0, 2.0], [7, 2**60], ["1", "01"]]
)
def test_labels_keep_their_type_and_spelling(labels, tmp_path):
    x = np.arange(len(labels))[:, None]
    model = reloaded(from_sklearn(DecisionTreeClassifier().fit(x, labels)), tmp_path)
    assert repr(model.predict(x).tolist()) == repr(labels)
    schema = json.loads((files("dtcore.model.format") / "schema.json").read_text())
    jsonschema.validate(json.loads((tmp_path / "tree.json").read_text()), schema)


def test_nodes_hold_the_weighted_counts():
    x, y = table(0.1)
    y, weight = y.astype(int), np.random.default_rng(1).uniform(0.1, 3, len(y))
    fitted = DecisionTreeClassifier(max_leaf_nodes=12, random_state=0).fit(x, y, weight)
    model = from_sklearn(fitted)
    reached = np.zeros((model.n_nodes, len(x)))
    for at, row in enumerate(x):
        answer = model.decide({f"x{i}": value for i, value in enumerate(row)})
        reached[[answer["leaf"], *(step["node"] for step in answer["path"])], at] = 1
    stats = model.tree.stats
    np.testing.assert_array_equal(stats.samples, reached.sum(axis=1))
    np.testing.assert_allclose(stats.weight, reached @ weight)
    np.testing.assert_allclose(stats.counts, reached * weight @ np.eye(3)[y], atol=1e-9)
    np.testing.assert_allclose(list(model.importances.values()), fitted.feature_importances_)


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error", "poisson"])
def test_std_is_the_spread_of_the_leaf(criterion):
    y = np.random.default_rng(0).normal(100, 7, 2000)
    fitted = DecisionTreeRegressor(criterion=criterion).fit(np.zeros((len(y), 1)), y)
    assert from_sklearn(fitted).decide({"x0": 0})["std"] == pytest.approx(y.std(), rel=0.02)
    assert from_sklearn(fitted).tree.loss == Loss.named(criterion)


def test_a_frame_with_dummy_columns_is_read_by_name():
    frame = pd.get_dummies(pd.DataFrame({"age": [30, 40, 50, 60], "home": list("abab")}))
    model = from_sklearn(DecisionTreeClassifier().fit(frame, [0, 1, 0, 1]), target="late")
    assert model.tree.target.name == "late"
    assert model.predict(frame.iloc[:, ::-1]).tolist() == [0, 1, 0, 1]


def test_the_service_answers_as_the_original(tmp_path):
    x, y = table(0.2)
    fitted = DecisionTreeClassifier(max_depth=4, random_state=0).fit(x, np.where(y > 1, "hi", "lo"))
    dtcore.Store(tmp_path).publish(from_sklearn(fitted, list("abcde")), "old")
    rows = hard_rows(fitted, x)
    sent = [dict(zip("abcde", row, strict=True)) for row in np.where(rows == rows, rows, None)]
    client = create_app(store=tmp_path).test_client()
    answers = client.post("/predict", json={"instances": sent}).json["predictions"]
    assert [answer["prediction"] for answer in answers] == fitted.predict(rows).tolist()
    assert {step["via"] for answer in answers for step in answer["path"]} == {"value", "learned"}


X, Y = pd.DataFrame({"a": [0, 1, 2, 3], "b": [1, 0, 1, 0]}), [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (DecisionTreeClassifier, "not fitted"),
        (lambda: DecisionTreeRegressor().fit(X, X), "2 outputs"),
        (lambda: RandomForestClassifier(2).fit(X, Y), "ensemble"),
        (lambda: make_pipeline(DecisionTreeClassifier()).fit(X, Y), r"pipeline\[-1\]"),
        (lambda: GridSearchCV(DecisionTreeClassifier(), {}, cv=2).fit(X, Y), "best_estimator_"),
        (lambda: TreeClassifier().fit(X, Y), "model_"),
        (lambda: DecisionTreeClassifier().fit(X, np.array(Y, "datetime64[ns]")), "Convert"),
        (lambda: DecisionTreeClassifier().fit(X, Y, [3, 3, -1, -1]), "negative"),
        (lambda: "tree.pkl", "Pass a fitted"),
    ],
)
def test_what_cannot_be_imported_is_refused_with_the_reason(make, reason):
    with pytest.raises(dtcore.ModelError, match=reason):
        from_sklearn(make())


@pytest.mark.parametrize(
    ("names", "reason"),
    [
        ("ab", "lists 1"),
        (["c", "c"], "its own"),
        (["c", ""], "its own"),
        (["b", "a"], "order"),
        (["a", "target"], "another name"),
    ],
)
def test_names_that_cannot_be_right_are_refused(names, reason):
    with pytest.raises(dtcore.OptionError, match=reason):
        from_sklearn(DecisionTreeClassifier().fit(X, Y), names)


def test_without_scikit_learn_the_error_names_the_extra():
    script = "import sys; sys.modules['sklearn'] = None; import dtcore.sklearn"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "pip install '.[sklearn]'" in done.stderr.splitlines()[-1]


@pytest.mark.parametrize("class_weight", [None, "balanced", {"bad": 9}])
def test_the_event_is_the_rarer_class_of_the_real_rows(class_weight):
    x, y = np.arange(10.0)[:, None], ["bad"] * 2 + ["good"] * 8
    fitted = DecisionTreeClassifier(class_weight=class_weight).fit(x, y)
    assert from_sklearn(fitted).event == "bad"
    assert from_sklearn(fitted, event="good").event == "good"
    assert TreeClassifier(class_weight=class_weight).fit(x, y).model_.event == "bad"


def test_an_event_must_be_a_class():
    x, y = [[0], [1]], [0, 1]
    with pytest.raises(dtcore.OptionError, match="names '2', which is no class"):
        from_sklearn(DecisionTreeClassifier().fit(x, y), event=2)
    with pytest.raises(dtcore.OptionError, match="the tree is a regressor"):
        from_sklearn(DecisionTreeRegressor().fit(x, y), event=1)


class LaterTree(DecisionTreeClassifier):
    """Stands in for the tree of a later scikit-learn."""

    def __init__(self, oblique=False):
        super().__init__(random_state=0)
        self.oblique = oblique


class Contrary(DecisionTreeClassifier):
    def predict(self, rows):
        return 1 - super().predict(rows)


def test_what_is_not_understood_is_refused():
    x, y = [[0], [1], [2], [3]], [0, 1, 1, 0]
    categorical, recoding = LaterTree().fit(x, y), LaterTree().fit(x, y)
    categorical.is_categorical_ = np.array([True])
    recoding.predict = lambda rows: LaterTree.predict(recoding, rows + 1)
    refused = {
        "categorical_features": categorical,
        "parameter 'oblique'": LaterTree(oblique=True).fit(x, y),
        "`predict` of its own": Contrary().fit(x, y),
        "does not answer as its thresholds say": recoding,
    }
    for reason, fitted in refused.items():
        with pytest.raises(dtcore.ModelError, match=reason):
            from_sklearn(fitted)
    assert from_sklearn(LaterTree().fit(x, y)).predict(np.array(x)).tolist() == y
