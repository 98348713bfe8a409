"""ID3 against a slow twin, and the worked examples of entropy and gain."""

import numpy as np
import pytest

import dtcore
from dtcore.model.nodes import children
from dtcore.options import Options
from dtcore.table import read_training
from tests.tables import random_table

FISH = {
    "no surfacing": [1, 1, 1, 0, 0],
    "flippers": [1, 1, 0, 1, 1],
    "y": ["yes", "yes", "no", "no", "no"],
}


def id3(data, **options):
    return dtcore.train(data, "y", algorithm="id3", **options)


def entropy(y, weight):
    shares = np.bincount(y, weight) / weight.sum()
    return -sum(p * np.log2(p) for p in shares if p > 0)


def candidates(table, weight, unit):
    """(gain, feature, the rows of each branch) of every split, in the order that settles ties."""
    y = table.y.astype(int)
    for feature, x in enumerate(table.values):
        known = ~np.isnan(x) & (weight > 0)
        seen = np.unique(x[known])
        if table.features[feature].nominal:
            splits = [[x == level for level in seen]]
        else:
            splits = [[x <= low, x > low] for low in seen[:-1]]
        for branches in splits:
            if sum(weight @ rows >= unit * (1 - 1e-6) for rows in branches) >= 2:
                before, *after = (weight @ r * entropy(y, weight * r) for r in (known, *branches))
                yield (before - sum(after)) / weight.sum(), feature, branches


@pytest.mark.parametrize("seed", range(8))
def test_every_node_is_what_exhaustive_search_makes_it(seed):
    data = random_table(seed, 40, n_classes=2 + seed % 3, gaps=0.15 * (seed > 1))
    data["w"] = np.random.default_rng(seed).uniform(0.5, 3, 40) if seed % 2 else np.ones(40)
    table, tree = read_training(data, "y", Options(weight="w")), id3(data, weight="w").tree
    y, unit, todo = table.y.astype(int), min(1, table.weight.min()), [(0, table.weight)]
    for node, weight in todo:
        assert tree.stats.counts[node] == pytest.approx(np.bincount(y, weight))
        found = list(candidates(table, weight, unit)) if len(set(y[weight > 0])) > 1 else []
        assert bool(found) == bool(children(tree.nodes, node))
        if found:
            least = max(gain for gain, *_ in found) - 1e-10 * entropy(y, weight)
            _, feature, branches = next(split for split in found if split[0] >= least)
            assert tree.nodes.feature[tree.nodes.split_start[node]] == feature
            gaps = np.isnan(table.values[feature])
            for child, rows in zip(children(tree.nodes, node), branches, strict=True):
                todo.append((child, weight * (rows + gaps * (weight @ rows) / (weight @ ~gaps))))
    assert len(todo) == tree.n_nodes > 5


def root_gain(model):
    return model.tree.nodes.merit[0] / model.tree.stats.weight[0]


def test_the_fish():
    kinds = {"categorical": ["no surfacing", "flippers"]}
    model = id3(FISH, **kinds)
    assert model.tree.stats.impurity[0] == pytest.approx(0.971, abs=1e-3)
    assert root_gain(model) == pytest.approx(0.420, abs=1e-3)
    assert root_gain(id3(FISH, ignore="no surfacing")) == pytest.approx(0.171, abs=1e-3)
    assert (model.tree.nodes.feature.tolist(), model.n_leaves) == ([0, 1], 3)
    assert model.predict(FISH).tolist() == FISH["y"]
    assert dtcore.train(FISH, "y", algorithm="c45", **kinds).n_leaves == 2


@pytest.mark.parametrize("algorithm", ["id3", "c45"])
def test_the_test_with_more_gain_wins(algorithm):
    data = {
        "t1": list("ppppppppqq" + "pppppqqqqq"),
        "t2": list("pppppppppq" + "pppqqqqqqq"),
        "y": ["a"] * 10 + ["b"] * 10,
    }
    for left_out, gain, entropies in [("t2", 0.073, [0.961, 0.863]), ([], 0.296, [0.811, 0.544])]:
        model = dtcore.train(data, "y", algorithm=algorithm, prune="none", ignore=left_out)
        assert root_gain(model) == pytest.approx(gain, abs=1e-3)
        assert model.tree.stats.impurity[1:3] == pytest.approx(entropies, abs=1e-3)


def test_exclusive_or_is_learned_unless_a_stop_rule_says_no():
    data = {"a": list("ppqq"), "b": list("pqpq"), "y": list("0110")}
    limits = [{}, {"max_depth": 1}, {"min_impurity": 1.01}, {"min_samples_leaf": 2}]
    assert [id3(data, **limit).n_leaves for limit in limits] == [4, 2, 1, 2]


def test_a_level_without_a_branch_gets_the_nodes_own_shares():
    data = {"a": list("pppqqqq"), "b": list("uuvuuvw"), "y": list("xxyzzzz")}
    answer = id3(data).decide({"a": "p", "b": "w"})
    assert answer["probabilities"] == pytest.approx({"x": 2 / 3, "y": 1 / 3, "z": 0})
    assert answer["path"][-1]["via"] == "parent"
