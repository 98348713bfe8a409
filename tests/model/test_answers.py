import datetime as dt
import json

import numpy as np
import pandas as pd
import pytest

from dtcore.errors import DataError, OptionError
from dtcore.model.answers import decide
from dtcore.model.nodes import BLEND, PRESENCE, children
from dtcore.model.walk import STAY, choose_branch
from tests import trees
from tests.trees import build, categorical, leaf, mean, numeric, split

YES_NO = categorical("y", "no", "yes")
COLOUR = categorical("colour", "blue", "green", "red", n_missing=1)


def holds(step):
    """Whether a step's condition is true of its value, judged from the JSON alone."""
    op, value = step["op"], step["value"]
    if op in ("missing", "present"):
        return (value is None) == (op == "missing")
    if op == "in":
        return value in step["categories"]
    threshold = step["threshold"]
    if isinstance(threshold, str):
        value, threshold = (pd.to_datetime(text, utc=True) for text in (value, threshold))
    return (value <= threshold) == (op == "<=")


def reach(tree, values, node=0):
    """The weight with which a row ends in each node, by plain recursion."""
    below = children(tree.nodes, node)
    branch = choose_branch(tree.nodes, node, values)[0] if below else STAY
    if branch == STAY:
        return {node: 1.0}
    if branch != BLEND:
        return reach(tree, values, below[branch])
    return {
        end: tree.nodes.share[child] * weight
        for child in below
        if tree.nodes.share[child]
        for end, weight in reach(tree, values, child).items()
    }


@pytest.mark.parametrize("seed", range(30))
def test_answers_of_random_trees_are_right_and_their_paths_true(seed):
    tree = trees.random_tree(seed, 30)
    values = trees.random_values(tree, 30, seed, missing=0.3)
    for row, encoded in zip(trees.as_rows(tree, values), values.T, strict=True):
        answer = decide(tree, row)
        assert json.loads(json.dumps(answer, allow_nan=False)) == answer
        ends = reach(tree, encoded)
        expected = sum(weight * tree.stats.value[end] for end, weight in ends.items())
        found = answer["probabilities"].values() if tree.classes else [answer["prediction"]]
        assert list(found) == pytest.approx(list(expected))
        assert ends[answer["leaf"]] == pytest.approx(max(ends.values()))
        assert type(answer["samples"]) is int
        for way in answer.get("blend", [answer]):
            stops = [step["node"] for step in way["path"]] + [way["leaf"]]
            assert stops[0] == 0
            for step, after in zip(way["path"], stops[1:], strict=True):
                stayed = step["via"] == "parent" and after == step["node"]
                assert stayed or after in children(tree.nodes, step["node"])
                assert step["value"] == row[step["feature"]]
                assert step["via"] != "value" or holds(step)
                assert step["via"] != "surrogate" or holds(step["surrogate"])


def test_a_whole_answer():
    assert decide(trees.loans(), {"income": 41_000, "age": 30, "housing": "OWN"}) == {
        "prediction": "no",
        "probabilities": {"no": 0.9, "yes": 0.1},
        "samples": 50,
        "leaf": 3,
        "path": [
            {"node": 0, "feature": "income", "op": ">", "threshold": 30_000}
            | {"value": 41_000, "via": "value"},
            {"node": 2, "feature": "housing", "op": "in", "categories": ["free", "own"]}
            | {"value": "own", "via": "value"},
        ],
    }


def test_a_gap_follows_the_surrogate_and_then_the_majority():
    row = {"income": None, "age": 20, "housing": "own"}
    [step] = decide(trees.loans(), row)["path"]
    assert (step["op"], step["value"], step["via"]) == ("<=", None, "surrogate")
    assert (step["surrogate"]["feature"], step["surrogate"]["value"]) == ("age", 20)
    step = decide(trees.loans(), row | {"age": None})["path"][0]
    assert (step["op"], step["via"]) == (">", "majority")


@pytest.mark.parametrize(
    ("sent", "op", "via"),
    [("red", "present", "value"), (None, "missing", "value"), ("pink", "missing", "learned")],
)
def test_a_presence_test(sent, op, via):
    tree = build(split("colour", PRESENCE, leaf(3, 0), leaf(0, 1)), [COLOUR], YES_NO)
    [step] = decide(tree, {"colour": sent})["path"]
    assert (step["op"], step["value"], step["via"]) == (op, sent, via)


@pytest.mark.parametrize("sent", ["green", "red"])
def test_a_category_with_an_empty_branch_or_none_is_answered_by_the_parent(sent):
    root = split("colour", [["blue"], ["green"]], leaf(3, 1), leaf(0, 0), fallback=BLEND)
    answer = decide(build(root, [COLOUR], YES_NO), {"colour": sent})
    assert (answer["leaf"], answer["probabilities"]) == (0, {"no": 0.75, "yes": 0.25})
    assert [step["via"] for step in answer["path"]] == ["parent"]


def test_a_blend_lists_the_heaviest_paths_and_predicts_from_all():
    labels = range(1, 21)
    leaves = (mean(float(n), weight=n, std=2.0) for n in labels)
    root = split("n", [[n] for n in labels], *leaves, fallback=BLEND)
    answer = decide(build(root, [categorical("n", *labels)], numeric("y")), {"n": None})
    assert [way["leaf"] for way in answer["blend"]] == list(range(20, 4, -1))
    assert answer["blend"][0]["weight"] == pytest.approx(20 / 210)
    assert answer["omitted_weight"] == pytest.approx(10 / 210)
    assert (answer["prediction"], answer["std"]) == pytest.approx((root.value[0], root.std))
    assert (answer["leaf"], answer["path"][0]["via"]) == (20, "blend")


def test_the_cutoff_chooses_the_label_which_keeps_its_type():
    tree = build(leaf(7, 3), [numeric("x")], trees.boolean("y"), cutoff=(1, 0.3))
    answer = decide(tree, {"x": 1})
    assert answer["prediction"] is True
    assert (answer["probabilities"], answer["path"]) == ({"false": 0.7, "true": 0.3}, [])


def test_a_very_deep_tree():
    assert len(decide(trees.chain(3000), {"x": 3000})["path"]) == 3000


def test_values_from_frames_are_taken():
    tree = build(split("day", 0.0, mean(1), mean(2)), [trees.date("day")], numeric("y"))
    for day in (dt.date(1970, 1, 2), pd.Timestamp("1970-01-02"), np.datetime64(1, "ns") + 1000):
        assert decide(tree, {"day": day})["prediction"] == 2
    for gap in (np.nan, np.float32("nan"), pd.NaT, pd.NA, np.datetime64("NaT", "s")):
        assert decide(tree, {"day": gap})["path"][0]["value"] is None
    assert decide(trees.marked(1), pd.Series({"x": np.int64(60)}))["prediction"] == 1.5


def test_changing_an_answer_does_not_change_the_next():
    tree, row = trees.loans(), {"income": 1, "age": 30, "housing": "own"}
    decide(tree, row)["probabilities"].clear()
    assert decide(tree, row)["probabilities"]


def test_mistakes_are_named():
    row = {"income": 1, "age": 30, "housing": "rnt"}
    assert "'rnt'" in decide(trees.loans(), row)["warnings"][0]
    with pytest.raises(DataError, match=r"'housing'.*Did you mean 'rent'"):
        decide(trees.loans(), row, unseen="reject")
    with pytest.raises(DataError, match="an object of features"):
        decide(trees.loans(), [1, 30, "own"])
    with pytest.raises(OptionError, match="'reject' or 'missing'"):
        decide(trees.loans(), row, unseen="skip")
