"""CART through `dtcore.train`, against other implementations and published figures."""

import pickle

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import dtcore
from dtcore.model.nodes import children
from tests.grow.naive import mass, splits_at, thresholds
from tests.tables import TELEVISION, eighty_rows, public_table, random_table


def cart(data, target="y", **options):
    return dtcore.train(data, target, **{"algorithm": "cart", "prune": "none"} | options)


def condition(tree, feature, test, flipped=False):
    """What goes left."""
    feature = tree.features[feature]
    if isinstance(test, dict):
        return f"{feature.name} in {[feature.categories[v] for v in test if not test[v]]}"
    return f"{feature.name} {'>' if flipped else '<='} {test:.8g}"


def root_of(model):
    gain, *split = splits_at(model.tree.nodes, 0)[0]
    return condition(model.tree, *split), gain


@pytest.mark.parametrize(
    ("criterion", "n_classes"), [("gini", 2), ("gini", 5), ("squared_error", 0)]
)
@pytest.mark.parametrize("weighted", [False, True])
def test_trees_are_scikit_learns_down_to_the_first_ties(criterion, n_classes, weighted):
    rng = np.random.default_rng(n_classes)
    x = rng.integers(0, [2**20, 2**20, 500, 12], (1500, 4)).T / 64
    y = x[0] / x[0].max() * np.cos(x[2]) + x[3] + rng.normal(size=1500) / 4
    y = np.digitize(y, np.quantile(y, np.arange(1, n_classes) / n_classes)) if n_classes else y
    w = rng.integers(4, 17, 1500) / 8 if weighted else np.ones(1500)  # sums that do not round
    peer = (DecisionTreeClassifier if n_classes else DecisionTreeRegressor)(criterion=criterion)
    theirs = peer.fit(x.T, y, w).tree_
    data = dict(zip("abcd", x, strict=True)) | {"y": y, "w": w}
    ours = cart(data, weight="w", criterion=criterion).tree.nodes

    def left_over(rows, feature, threshold):
        left = x[feature, rows] <= threshold
        return sum(mass(criterion, y[half], w[half]) for half in (rows[left], rows[~left]))

    pairs, n_same = [(0, 0, np.arange(1500))], 0
    while pairs:
        node, other, rows = pairs.pop()
        assert bool(children(ours, node)) == (theirs.children_left[other] > 0)
        if not children(ours, node):
            continue
        split = splits_at(ours, node)[0][1:3]
        assert split[1] in thresholds(x[split[0], rows])
        if split != (their_split := (theirs.feature[other], theirs.threshold[other])):
            assert left_over(rows, *split) == pytest.approx(left_over(rows, *their_split))
            continue
        n_same += 1
        left = x[split[0], rows] <= split[1]
        below = theirs.children_left[other], theirs.children_right[other]
        pairs += zip(children(ours, node), below, (rows[left], rows[~left]), strict=True)
    assert n_same > 100


# rpart 4.1.19: the split, its gain, the rows each way, the first surrogate and its agreement,
# and the features of the others, for each inner node from the root down.
RPART = {
    "titanic": """
        Sex in ['female'] | 124.426 | 314 577 | Fare > 77.6229 | 0.679 | Parch
        Pclass <= 2.5 | 31.163 | 170 144 | Fare > 25.69795 | 0.799 | Embarked SibSp Parch Age
        Age <= 6.5 | 10.789 | 24 553 | | |
        Fare <= 28.85625 | 0.527 | 70 100 | Pclass > 1.5 | 0.894 | Embarked SibSp Parch
        Fare <= 23.35 | 10.051 | 117 27 | SibSp <= 2.5 | 0.882 | Parch
        SibSp <= 2.5 | 8.889 | 15 9 | Pclass <= 2.5 | 0.792 | Fare Embarked
        Pclass <= 1.5 | 11.084 | 120 433 | Fare > 26.26875 | 0.911 |""",
    "auto-mpg": """
        displacement <= 190.5 | 13982.733 | 227 171 | cylinders <= 5.5 | 0.960 | \
            weight horsepower origin acceleration
        horsepower <= 70.5 | 2634.563 | 73 154 | weight <= 2121.5 | 0.874 | \
            displacement acceleration
        horsepower <= 127 | 1011.168 | 75 96 | displacement <= 284.5 | 0.976 | \
            cylinders acceleration weight model
        model <= 77.5 | 793.230 | 29 44 | weight <= 1964 | 0.726 | \
            displacement acceleration origin horsepower
        model <= 78.5 | 1140.914 | 94 60 | displacement <= 140.5 | 0.688 | \
            acceleration weight origin
        model <= 78.5 | 152.557 | 61 14 | displacement <= 261 | 0.840 | horsepower
        model <= 76.5 | 176.909 | 76 20 | horsepower > 139.5 | 0.812 |""",
}


@pytest.mark.parametrize("name", RPART)
def test_rparts_trees_are_reproduced(shared, name):
    frame, target, kinds = public_table(shared, name)
    tree = cart(frame, target, max_depth=3, min_samples_split=20, min_samples_leaf=7, **kinds).tree
    assert tree.n_nodes == 15
    for node, line in enumerate(RPART[name].strip().splitlines()):
        test, gain, rows, surrogate, agreement, others = (s.strip() for s in line.split("|"))
        own, *rest = splits_at(tree.nodes, node)
        assert condition(tree, *own[1:]) == test
        assert own[0] == pytest.approx(float(gain), abs=1e-3)
        assert [str(int(tree.stats.samples[c])) for c in children(tree.nodes, node)] == rows.split()
        assert (condition(tree, *rest[0][1:]) if rest else "") == surrogate
        assert (rest[0][0] if rest else 0) == pytest.approx(float(agreement or 0), abs=1e-3)
        assert [tree.features[split[1]].name for split in rest[1:]] == others.split()


def test_the_television_example():
    by_job = {"job": TELEVISION["job"]}
    split, gain = root_of(cart(by_job | {"y": TELEVISION["married"]}))
    assert (split, 24 / 49 - gain / 7) == ("job in ['office']", pytest.approx(0.343, abs=1e-3))
    split, gain = root_of(cart(TELEVISION, "age", task="regression"))
    assert (split, 828 - gain) == ("job in ['office']", pytest.approx(239.3))
    split, gain = root_of(cart(TELEVISION, "married"))
    assert (split, 24 / 49 - gain / 7) == ("age <= 19.5", pytest.approx(0.229, abs=1e-3))


@pytest.mark.parametrize("categorical", [[], ["x1", "x2", "x3", "x4", "x5"]])
def test_importances_of_the_eighty_rows(categorical):
    model = cart(eighty_rows(), categorical=categorical)
    assert model.n_leaves == 6
    expected = [0.3845, 0.1697, 0.1519, 0.1131, 0.1808]
    assert list(model.importances.values()) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("n_classes", [0, 3])
def test_prediction_sends_training_rows_where_training_did(n_classes):
    data = random_table(3, 2000, n_classes=n_classes, n_levels=20)
    model = cart(data, min_samples_leaf=3)
    rows = (dict(zip(data, row, strict=True)) for row in zip(*data.values(), strict=True))
    answers = [model.decide(row) for row in rows]
    reached = np.bincount([answer["leaf"] for answer in answers], minlength=model.n_nodes)
    assert all(reached[answer["leaf"]] == answer["samples"] for answer in answers)
    assert model.predict(data).tolist() == [answer["prediction"] for answer in answers]


def test_a_weight_of_three_is_three_copies():
    data = random_table(5, 200, gaps=0)
    copies = np.random.default_rng(0).integers(1, 4, 200)
    repeated = {name: np.repeat(column, copies) for name, column in data.items()}
    weighted, plain = cart(data | {"w": copies}, weight="w").tree, cart(repeated).tree
    np.testing.assert_array_equal(weighted.stats.counts, plain.stats.counts)


@pytest.mark.parametrize("start", [1e-9, 1_700_000_001])
def test_close_values_are_told_apart(start):
    x = start + np.arange(4) * min(start, 1)
    model = cart({"x": x, "y": list("aabb")})
    assert model.predict({"x": x}).tolist() == list("aabb")
    assert model.tree.nodes.threshold.tolist() == [x[1] / 2 + x[2] / 2]


@pytest.mark.parametrize(
    ("low", "high", "threshold"),
    [(0.1, 0.2, 0.15000000000000002), (0.9999999999999999, 1, 0.9999999999999999)],
)
def test_a_value_on_the_threshold_goes_left(low, high, threshold, tmp_path):
    cart({"x": [low, low, high, high], "y": list("aabb")}).save(tmp_path / "tree.json")
    model = dtcore.load(tmp_path / "tree.json")
    assert model.predict({"x": [threshold, np.nextafter(threshold, 2)]}).tolist() == ["a", "b"]


@pytest.mark.parametrize(("low", "high"), [(1e-12, 3e-12), (1e15, 1e15 + 1)])
@pytest.mark.parametrize("prune", ["none", "ccp"])
def test_the_scale_of_the_target_does_not_matter(low, high, prune):
    data = {"x": [1, 2, 3, 4], "y": [low, low, high, high]}
    model = cart(data, task="regression", prune=prune)
    assert root_of(model)[0] == "x <= 2.5"
    assert model.predict(data).tolist() == data["y"]


def test_a_row_without_weight_supplies_no_threshold():
    model = cart({"x": [1, 2, 5], "y": list("abb"), "w": [1, 0, 1]}, weight="w")
    assert root_of(model)[0] == "x <= 3"
    with pytest.raises(dtcore.DataError, match="weight"):
        cart({"x": [1, 2], "y": list("ab"), "w": [0, 0]}, weight="w")


@pytest.mark.parametrize(("seed", "jobs"), [(0, 1), (7, 2)])
def test_the_first_of_equally_good_features_wins(seed, jobs):
    data = {"p": [1, 2, 3, 4], "q": [40, 30, 20, 10], "r": [1, 2, 3, 4], "y": list("aabb")}
    assert cart(data, seed=seed, jobs=jobs).importances == {"p": 1, "q": 0, "r": 0}


def test_a_new_category_goes_with_the_majority():
    model = cart({"x": ["red"] * 3 + ["tan"] * 2, "y": list("aaabb")})
    assert model.predict_proba({"x": ["pink"]}).tolist() == [[1, 0]]


def test_a_very_deep_tree(tmp_path):
    data = {"x": np.arange(3000), "y": np.arange(3000) % 2}
    model = cart(data)
    assert (model.n_leaves, model.depth, root_of(model)[0]) == (3000, 2999, "x <= 0.5")
    model.decide({"x": 2999})
    model.save(tmp_path / "deep.json")
    for copy in (dtcore.load(tmp_path / "deep.json"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.predict(data), data["y"])
    assert "2998.5" in str(model)
    assert cart(data, prune="ccp", ccp_alpha=0.1).n_leaves == 1


@pytest.mark.parametrize(
    "data",
    [
        {"x": [1, 2, 3], "y": list("aaa")},
        {"x": [1], "y": ["a"]},
        {"x": [1, 1, 1], "z": [None] * 3, "y": list("aab")},
    ],
)
@pytest.mark.parametrize("prune", ["none", "ccp"])
def test_a_table_with_nothing_to_split_gives_one_leaf(data, prune):
    model = cart(data, prune=prune, folds=10)
    assert (model.n_leaves, set(model.predict(data))) == (1, {"a"})
