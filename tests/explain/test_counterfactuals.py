import random
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from dtcore import Model
from dtcore.explain import counterfactuals
from dtcore.model.features import Kind
from dtcore.model.nodes import BLEND, PRESENCE
from dtcore.sklearn import from_sklearn
from dtcore.store import Store
from dtserve import create_app
from tests import trees
from tests.trees import DAY, build, categorical, leaf, numeric, split

TARGET = categorical("y", "no", "yes")
NO, YES = leaf(9, 1), leaf(1, 9)


def one_of_each_kind(tree, index):
    """A value from each stretch in which the tree cannot tell a feature's values apart."""
    feature = tree.features[index]
    if feature.nominal:
        return list(feature.categories)
    cuts = tree.nodes.threshold[tree.nodes.feature == index]
    cuts = cuts[np.isfinite(cuts)]
    if feature.whole:
        unit = DAY if feature.kind is Kind.DATE else 1
        values = (np.append(cuts // unit + 1, feature.low // unit - 1)) * unit
    else:
        values = np.append(cuts, feature.high + 1)
    return [feature.decode(value) for value in np.unique(values).tolist()]


@pytest.mark.parametrize("style", ["cart", "c45", "auto"])
@pytest.mark.parametrize("seed", range(8))
def test_counterfactuals_hold_and_no_row_has_fewer_changes(tmp_path, style, seed):
    rng = random.Random(seed)
    tree = trees.random_tree(seed, 8, style=style, n_surrogates=seed % 3)
    names = [feature.name for feature in tree.features]
    tree = replace(tree, fixed=tuple(rng.sample(names, seed % 2)))
    if len(tree.classes) == 2 and seed % 4 < 2:
        tree = replace(tree, cutoff=(1, 0.4))
    Store(tmp_path).publish(tree, "random")
    client = create_app(store=tmp_path).test_client()

    def predict(rows):
        body = {"instances": rows, "explain": False}
        return client.post("/predict", json=body).json["predictions"]

    # Every row that the tree can tell apart: other values only cost more changes.
    tested = sorted(set(tree.nodes.feature.tolist()))
    choices = {names[index]: one_of_each_kind(tree, index) for index in tested}
    values = np.hstack([trees.random_values(tree, 6, seed, missing) for missing in (0, 0.3)])
    for row in trees.as_rows(tree, values):
        asked, low = rng.sample(names, rng.randint(0, 3)), rng.uniform(-50, 40)
        desired = (
            rng.choice([None, *tree.classes]) if tree.classes else {"min": low, "max": low + 25}
        )
        body = {"features": row, "desired": desired, "fixed": asked}
        answer = client.post("/explain", json=body).json

        def wanted(outcome, desired=desired, own=answer["prediction"]):
            if isinstance(desired, dict):
                return desired["min"] <= outcome <= desired["max"]
            return outcome != own if desired is None else outcome == desired

        found, frozen = answer["counterfactuals"], {*asked, *tree.fixed}
        sizes = [len(one["changes"]) for one in found]
        assert sizes == sorted(sizes)[:3]
        for one, real in zip(found, predict([row | one["changes"] for one in found]), strict=True):
            assert (one["prediction"], one["leaf"]) == (real["prediction"], real["leaf"])
            assert wanted(one["prediction"])
            for name, value in one["changes"].items():
                assert name not in frozen
                assert None not in (row[name], value)
                assert value != row[name]
            assert type(one["changes"].get("count", 0)) is int
            assert len(one["changes"].get("opened", "2020-01-01")) == 10
        if None not in row.values():
            free = [name for name in choices if name not in frozen]
            options = [[{}] + [{name: value} for value in choices[name]] for name in free]
            most = sizes[0] - 1 if found else len(free)
            picks = (p for p in product(*options) if sum(map(len, p)) <= most)
            rivals = [row | {k: v for pick in p for k, v in pick.items()} for p in picks]
            for start in range(0, len(rivals), 20_000):
                outcomes = {real["prediction"] for real in predict(rivals[start : start + 20_000])}
                assert not any(map(wanted, outcomes))


def changes(tree, row, **wishes):
    return [one["changes"] for one in Model(tree).explain(row, **wishes)["counterfactuals"]]


@pytest.mark.parametrize(
    ("feature", "low", "high", "below", "above"),
    [
        (numeric("x", 32, 60), 42.35, 50.05, 42.4, 50),
        (numeric("x", 0, 1e7), 500.25, 900.75, 501, 900),
        (numeric("x", -1, 1), -0.3005, 0.0, -0.3, 0),
        (numeric("x"), 1.00001, 1.00003, 1.00002, 1.00003),
        (numeric("x", 0, 1e300), 1e299, 2e299, 1.0000000000000002e299, 2e299),
        (numeric("x", whole=True), 3.0, 7.5, 4, 7),
        (numeric("x", -9, 9, whole=True, missing_tokens=("0", "5")), -0.5, 5.5, 1, 4),
        (trees.date("x", whole=True), 18_262.5 * DAY, 18_270.5 * DAY, "2020-01-02", "2020-01-09"),
        (
            trees.date("x"),
            18_262.1 * DAY,
            18_262.3 * DAY,
            "2020-01-01T03:00:00Z",
            "2020-01-01T07:00:00Z",
        ),
    ],
)
def test_values_are_those_that_a_person_would_write(feature, low, high, below, above):
    tree = build(split("x", low, NO, split("x", high, YES, NO)), [feature], TARGET)
    assert changes(tree, {"x": feature.decode(feature.low)}) == [{"x": below}]
    assert changes(tree, {"x": feature.decode(feature.high)}) == [{"x": above}]


def test_a_leaf_with_no_whole_number_is_out_of_reach():
    root = split("x", 3.2, NO, split("x", 3.8, YES, NO))
    assert changes(build(root, [numeric("x", whole=True)], TARGET), {"x": 1}) == []


@pytest.mark.parametrize(("low", "high", "new"), [(0, 1, 1), (1.9, 3.01, 2.46), (-1, 1, 1)])
def test_an_imported_tree_gets_round_values_too(low, high, new):
    model = from_sklearn(DecisionTreeClassifier().fit([[low], [high]], [0, 1]))
    assert changes(model.tree, {"x0": low}) == [{"x0": new}]


def test_the_smaller_change_comes_first():
    root = split("a", 90.0, split("b", 20.0, NO, YES), YES)
    tree = build(root, [numeric("a"), numeric("b")], TARGET)
    assert changes(tree, {"a": 10, "b": 10}) == [{"b": 20.1}, {"a": 91}]
    assert changes(tree, {"a": 89, "b": 10}) == [{"a": 91}, {"b": 20.1}]


def test_going_further_the_same_way_is_no_second_counterfactual():
    root = split("x", 10.5, YES, split("x", 61.5, NO, split("x", 62.5, YES, YES)))
    tree = build(root, [numeric("x", whole=True)], TARGET)
    assert changes(tree, {"x": 50}) == [{"x": 62}, {"x": 10}]


def test_a_surrogate_can_change_where_the_value_is_missing():
    row = {"income": None, "age": 40, "housing": "own"}
    assert changes(trees.loans(), row, fixed=["housing"]) == [{"age": 25}]


def test_fixing_a_feature_that_the_version_has_dropped_breaks_no_caller(tmp_path):
    Store(tmp_path).publish(build(split("x", 50.0, NO, YES), [numeric("x")], TARGET), "m")
    client = create_app(store=tmp_path).test_client()
    body = {"features": {"x": 1, "age": 30}, "fixed": ["age"]}
    [found] = client.post("/explain", json=body).json["counterfactuals"]
    assert found["changes"] == {"x": 51}
    assert client.post("/explain", json=body | {"fixed": ["agee"]}).status_code == 422


def test_a_value_is_never_made_missing():
    assert changes(build(split("x", PRESENCE, NO, YES), [numeric("x")], TARGET), {"x": 1}) == []


def test_a_branch_too_light_to_turn_a_blend_is_not_offered():
    root = split("a", 50.0, leaf(90, 10), split("b", 50.0, NO, YES, fallback=BLEND), fallback=BLEND)
    tree = build(root, [numeric("a"), numeric("b")], TARGET)
    assert changes(tree, {"a": None, "b": 10}) == []
    assert changes(tree, {"a": 60, "b": 10}) == [{"b": 51}]


def test_a_row_that_has_the_desired_answer_needs_no_change():
    assert changes(trees.loans(), {"income": 1, "age": 40, "housing": "own"}, desired="yes") == [{}]


def test_regression_has_none_unless_asked():
    assert changes(trees.marked(1), {"x": 1}) == []
    assert changes(trees.marked(1), {"x": 1}, desired={"min": np.float32(1.5)}) == [{"x": 51}]


def test_a_search_that_is_cut_short_says_so(monkeypatch):
    monkeypatch.setattr(counterfactuals, "_MOST_WORK", 100)
    answer = Model(trees.chain(50)).explain({"x": 0}, desired={"min": 50})
    assert answer["counterfactuals"] == []
    assert "stopped at its limit" in answer["warnings"][0]
