"""Inputs that break other trainers, under every algorithm and pruner."""

import numpy as np
import pandas as pd
import pytest

import dtcore
from dtcore.model import format
from tests.tables import random_table

ALGORITHMS = ["id3", "c45", "cart"]


def unpruned(algorithm, data, **options):
    return dtcore.train(data, "y", algorithm=algorithm, prune="none", **options)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_close_values_are_told_apart(algorithm):
    for x in (np.arange(1, 5) * 1e-9, np.arange(1, 5) + 1_700_000_000):
        model = unpruned(algorithm, {"x": x, "y": list("aabb")})
        assert (model.n_leaves, "".join(model.predict({"x": x}))) == (2, "aabb")
    assert model.tree.nodes.threshold[0] == (1700000002 if algorithm == "c45" else 1700000002.5)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(("seed", "jobs"), [(0, 1), (7, 2)])
def test_the_first_of_equally_good_features_wins(algorithm, seed, jobs):
    data = {"a": [1, 2, 3, 4], "b": [40, 30, 20, 10], "c": [1, 2, 3, 4], "y": list("aabb")}
    assert unpruned(algorithm, data, seed=seed, jobs=jobs).importances == {"a": 1, "b": 0, "c": 0}


@pytest.mark.parametrize(("algorithm", "expected"), [("id3", 0.6), ("c45", 0.6), ("cart", 1)])
def test_a_new_category_is_answered_as_a_missing_value(algorithm, expected):
    model = unpruned(algorithm, {"x": ["red"] * 3 + ["tan"] * 2, "y": list("aaabb")})
    assert model.predict_proba({"x": ["pink", None]})[:, 0] == pytest.approx([expected] * 2)


def test_a_row_of_no_weight_gives_c45_no_threshold():
    data = {"x": [1, 1, 2, 5, 5], "y": list("aabbb"), "w": [1, 1, 0, 1, 1]}
    assert unpruned("c45", data, weight="w").tree.nodes.threshold.tolist() == [1]


# REP and MEP charge a leaf of one row less than the half error that it costs in a large leaf.
# EBP charges 3/4, and keeps just the first split, which saves a whole error.
@pytest.mark.parametrize(("prune", "depth"), [("rep", 2999), ("mep", 2999), ("pep", 0), ("ebp", 1)])
def test_a_very_deep_tree_can_be_pruned(prune, depth):
    data = {"x": np.arange(3000), "y": np.arange(3000) % 2}
    rows = {"prune_data": data} if prune == "rep" else {}
    model = dtcore.train(data, "y", algorithm="cart", prune=prune, **rows)
    assert model.depth == depth


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("prune", ["none", "ccp", "rep", "pep", "mep", "ebp"])
def test_every_tree_survives_its_file(algorithm, prune):
    weighted = random_table(3, 200, n_classes=3, n_levels=12, gaps=0.3)
    weighted["w"] = np.random.default_rng(0).choice([0, 1e-3, 1, 7.5], 200)
    bare = [
        {"x": [1], "y": ["a"], "w": [1]},
        {"x": [None, None], "y": list("ab"), "w": [1e-9, 1e-9]},
        {"x": list("pqr"), "y": list("aab"), "w": [1, 1, 0]},
    ]
    for data in (weighted, *bare):
        model = dtcore.train(data, "y", algorithm=algorithm, prune=prune, weight="w", folds=2)
        loaded = dtcore.Model(format.loads(saved := format.dumps(model.tree)))
        assert format.dumps(loaded.tree) == saved
        np.testing.assert_array_equal(loaded.predict_proba(data), model.predict_proba(data))


def test_test_rows_are_scored_and_leave_no_path_in_the_model(tmp_path):
    data = {"x": [1, 2, 3, 4], "y": list("aabb")}
    rows = pd.DataFrame({"y": ["a", "b", "b", "new", None], "x": [1, 1, 4, 4, 4]})
    rows.to_csv(path := tmp_path / "rows.csv", index=False)
    for test in (rows, path):
        model = unpruned("cart", data, test=test)
        assert (model.scores["accuracy"], model.scores["brier"]) == (0.5, 1)
        assert model.tree.provenance.scoring == {"method": "test", "rows": 4}
        assert b"rows.csv" not in format.dumps(model.tree)
    with pytest.raises(dtcore.DataError, match="--test: There is no column 'y'"):
        unpruned("cart", data, test={"x": [1]})
