"""C4.5 against Weka's J48 and worked examples."""

import numpy as np
import pandas as pd
import pytest

import dtcore
from dtcore.model import format
from dtcore.model.nodes import is_leaf
from tests.tables import public_table


def c45(data, target="y", **options):
    return dtcore.train(data, target, algorithm="c45", **options)


def test_j48s_trees_and_answers_are_reproduced(shared, subtests):
    for name, *expected, exact in pd.read_csv(shared / "reference/j48.csv").to_numpy():
        with subtests.test(name):
            frame, target, kinds = public_table(shared, name)
            model = dtcore.Model(format.loads(format.dumps(c45(frame, target, **kinds).tree)))
            labels = model.predict(frame).astype(str)
            n_right = (labels == frame[target]).sum()
            # J48 never cuts between values closer than 1e-5, which only `glass` has.
            assert [model.n_leaves, model.n_nodes, n_right] == (
                expected if exact == "yes" else [26, 51, 201]
            )
            if exact == "yes" and (path := shared / f"reference/j48/{name}.csv").exists():
                theirs = pd.read_csv(path, dtype=str, keep_default_na=False).to_numpy()
                assert labels.tolist() == theirs[:, 0].tolist()
                found = model.predict_proba(frame).max(axis=1)
                np.testing.assert_allclose(found, theirs[:, 1].astype(float), atol=1e-6)


def test_labor_step_by_step(shared):
    frame, target, kinds = public_table(shared, "labor")
    tree = c45(frame, target, **kinds).tree
    nodes, stats = tree.nodes, tree.stats
    names = [tree.features[at].name for at in nodes.feature]
    assert names == ["wage-increase-first-year", "statutory-holidays"]
    assert nodes.threshold.tolist() == [2.5, 10]
    assert nodes.merit[0] / stats.weight[0] == pytest.approx(0.2336, abs=1e-4)
    assert nodes.share[1:3] == pytest.approx([15 / 56, 41 / 56])
    leaves = [[13, 2.268], [6, 4.775], [1, 29.958]]
    np.testing.assert_allclose(stats.counts[is_leaf(nodes)], leaves, atol=1e-3)


def test_a_split_that_mends_no_error_is_collapsed_even_without_pruning():
    data = {"x": ["p"] * 10 + ["q"] * 10, "y": ["a"] * 16 + ["b"] * 4}
    assert dtcore.train(data, "y", algorithm="id3").n_leaves == 2
    assert c45(data, prune="none").n_leaves == 1


def test_the_least_branch_is_a_weight():
    data = {"x": [1, 2, 3, 4], "y": list("aabb"), "w": [0.25] * 4}
    assert c45(data, ignore="w", prune="none").n_leaves == 2
    assert c45(data, ignore="w", prune="none", min_samples_leaf=3).n_leaves == 1
    assert c45(data, weight="w", prune="none").n_leaves == 1


@pytest.mark.parametrize("algorithm", ["id3", "c45"])
def test_a_split_that_would_exhaust_memory_is_refused(algorithm):
    data = {"zip": [f"z{n}" for n in range(10_000)] + [None] * 10_000, "y": ["a", "b"] * 10_000}
    with pytest.raises(dtcore.DataError, match="'zip' has 10,000 categories and 10,000 missing"):
        dtcore.train(data, "y", algorithm=algorithm)


def test_the_worked_gains_and_gain_ratios():
    # The first branch holds 8 a and 5 b under T1, and 9 a and 3 b under T2.
    y = ["a"] * 10 + ["b"] * 10
    columns = {"T1": list("ppppppppqq" + "pppppqqqqq"), "T2": list("pppppppppq" + "pppqqqqqqq")}
    for name, gain, ratio in [("T1", 0.073, 0.078), ("T2", 0.296, 0.305)]:
        nodes = c45({name: columns[name], "y": y}, prune="none").tree.nodes
        information = -nodes.share[1:] @ np.log2(nodes.share[1:])
        assert nodes.merit[0] / 20 == pytest.approx(gain, abs=5e-4)
        assert nodes.merit[0] / 20 / information == pytest.approx(ratio, abs=5e-4)
    assert c45(columns | {"y": y}).tree.nodes.feature[0] == 1
