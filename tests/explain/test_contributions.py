import math
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
import shap
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from dtcore import Model
from dtcore.model.features import label_text
from dtcore.model.nodes import BLEND, children
from dtcore.model.walk import STAY, choose_branch
from dtcore.sklearn import from_sklearn
from tests import trees


def explained_number(answer):
    if "probabilities" in answer:
        return answer["probabilities"][label_text(answer["prediction"])]
    return answer["prediction"]


def expectation(tree, row, known, node=0):
    nodes = tree.nodes
    if not (below := children(nodes, node)):
        return tree.stats.value[node]
    tested = nodes.feature[nodes.split_start[node]]
    branch = choose_branch(nodes, node, row)[0] if tested in known else BLEND
    if branch == STAY:
        return tree.stats.value[node]
    if branch == BLEND:
        return sum(nodes.share[child] * expectation(tree, row, known, child) for child in below)
    return expectation(tree, row, known, below[branch])


@pytest.mark.parametrize("style", ["cart", "c45", "auto"])
@pytest.mark.parametrize("seed", range(8))
def test_contributions_are_the_shapley_values_by_their_definition(style, seed):
    tree = trees.random_tree(seed, 10, style=style)
    n = len(tree.features)
    groups = [frozenset(group) for size in range(n + 1) for group in combinations(range(n), size)]
    values = trees.random_values(tree, 4, seed)
    for row, sent in zip(values.T, trees.as_rows(tree, values), strict=True):
        answer = Model(tree).explain(sent)
        column = tree.classes.index(answer["prediction"]) if tree.classes else 0
        worth = {group: expectation(tree, row, group)[column] for group in groups}
        expected = [
            sum((worth[g | {i}] - worth[g]) / n / math.comb(n - 1, len(g)) for g in groups[:-1])
            for i in range(n)
        ]
        found = list(answer["contributions"].values())
        assert found == pytest.approx(expected, abs=1e-11)
        assert answer["baseline"] == pytest.approx(worth[frozenset()], abs=1e-11)
        assert answer["baseline"] + sum(found) == pytest.approx(explained_number(answer), abs=1e-11)


@pytest.mark.parametrize("kind", [DecisionTreeClassifier, DecisionTreeRegressor])
@pytest.mark.parametrize("missing", [0, 0.15])
def test_contributions_equal_the_shap_packages(kind, missing):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1500, 12))
    y = x[:, 0] * x[:, 1] + x[:, 2] + rng.normal(size=len(x))
    y = np.digitize(y, [-1, 1]) if kind is DecisionTreeClassifier else y
    x[rng.random(x.shape) < missing] = np.nan
    fitted = kind(max_leaf_nodes=300, random_state=0).fit(x, y, rng.uniform(0.5, 2, len(x)))
    model, theirs = from_sklearn(fitted), shap.TreeExplainer(fitted)
    for row, expected in zip(x[:25], theirs.shap_values(x[:25]), strict=True):
        answer = model.explain({f"x{i}": value for i, value in enumerate(row)})
        column = answer["prediction"] if model.classes else 0
        expected = expected.reshape(len(row), -1)[:, column]
        assert list(answer["contributions"].values()) == pytest.approx(expected, abs=1e-9)
        assert answer["baseline"] == pytest.approx(theirs.expected_value[column], abs=1e-9)


def test_the_baseline_comes_from_the_leaves_whatever_the_inner_nodes_say():
    tree = trees.marked(1.0)
    tree = replace(tree, stats=tree.stats._replace(value=np.array([[40.0], [1.0], [1.5]])))
    answer = Model(tree).explain({"x": 0})
    assert (answer["baseline"], answer["contributions"]) == (1.25, {"x": pytest.approx(-0.25)})


def test_a_path_through_hundreds_of_features_is_still_exact():
    n, node = 400, trees.mean(1.0, weight=1)
    for index in range(n):  # only a row that is high in all of them gets 1
        node = trees.split(f"x{index}", 50.0, trees.mean(0.0, node.weight / 20), node)
    names = [f"x{index}" for index in range(n)]
    tree = trees.build(node, list(map(trees.numeric, names)), trees.numeric("y"))
    found = Model(tree).explain(dict.fromkeys(names, 60))["contributions"]
    assert list(found.values()) == pytest.approx([(1 - (20 / 21) ** n) / n] * n, abs=1e-13)


def test_a_very_deep_tree():
    answer = Model(trees.chain(3000)).explain({"x": 2990}, desired={"min": 2999})
    assert answer["baseline"] + answer["contributions"]["x"] == pytest.approx(2990, abs=1e-8)
    assert [one["changes"] for one in answer["counterfactuals"]] == [{"x": 2999}]


def test_a_lone_leaf():
    tree = trees.build(trees.leaf(1, 3), [trees.numeric("x")], trees.boolean("y"))
    answer = Model(tree).explain({"x": 1})
    assert (answer["baseline"], answer["contributions"]) == (0.75, {"x": 0})
    assert answer["reasons"] == answer["counterfactuals"] == []
