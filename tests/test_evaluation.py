import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

import dtcore
from tests.trees import loans


def table(seed, n_classes):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(2, 400))
    y = a + b * b + rng.normal(size=400)
    if n_classes:
        y = np.digitize(y, np.linspace(0, 2, n_classes - 1))
    a[::9] = np.nan
    return {"a": a, "b": b, "w": rng.uniform(0.1, 3, 400), "y": y}


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize(
    ("n_classes", "options"), [(2, {"cutoff": "1=0.8"}), (4, {}), (3, {"algorithm": "c45"})]
)
def test_class_scores_are_scikit_learns(n_classes, options, weight):
    options = {"algorithm": "cart", "ignore": "w", "min_samples_leaf": 20} | options
    model, rows = dtcore.train(table(0, n_classes), "y", **options), table(1, n_classes)
    y, guess, shares = rows["y"], model.predict(rows), model.predict_proba(rows)
    weighed = {"sample_weight": rows.get(weight)}
    report = model.evaluate(rows, weight=weight)

    assert report["accuracy"] == pytest.approx(metrics.accuracy_score(y, guess, **weighed))
    np.testing.assert_allclose(report["confusion"], metrics.confusion_matrix(y, guess, **weighed))
    theirs = metrics.precision_recall_fscore_support(y, guess, zero_division=np.nan, **weighed)
    for name, expected in zip(["precision", "recall", "f1"], theirs, strict=False):
        np.testing.assert_allclose(
            np.array([c[name] for c in report["per_class"]], float), expected
        )
    score = shares[:, 1] if n_classes == 2 else shares
    auc = metrics.roc_auc_score(y, score, multi_class="ovr", **weighed)
    assert report["auc"] == pytest.approx(auc)
    floored = shares.clip(min=1e-6)
    log_loss = metrics.log_loss(y, floored / floored.sum(1, keepdims=True), **weighed)
    assert report["log_loss"] == pytest.approx(log_loss, rel=1e-4)


@pytest.mark.parametrize("weight", [None, "w"])
def test_regression_scores_are_scikit_learns(weight):
    model, rows = dtcore.train(table(0, 0), "y", algorithm="cart"), table(1, 0)
    report = model.evaluate(rows, weight=weight)
    oracles = {
        "r2": metrics.r2_score,
        "rmse": metrics.root_mean_squared_error,
        "mae": metrics.mean_absolute_error,
    }
    for name, oracle in oracles.items():
        expected = oracle(rows["y"], model.predict(rows), sample_weight=rows.get(weight))
        assert report[name] == pytest.approx(expected)


ROWS = {
    "income": [1, 50_000, 50_000, 1, 1],
    "age": [30] * 5,
    "housing": ["own", "boat", "own", "own", "own"],
    "default": ["yes", "no", "no", None, "late"],
}


@pytest.mark.parametrize(("unseen", "n_right"), [("missing", 2), ("reject", 1)])
def test_rows_that_cannot_be_scored_as_usual_are_counted(unseen, n_right):
    report = dtcore.Model(loans()).evaluate(ROWS, unseen=unseen)
    assert report["confusion"] == [[n_right, 0], [0, 1], [0, 1]]
    assert report["accuracy"] == pytest.approx((n_right + 1) / (n_right + 2))
    assert (report["rows_without_target"], report["unseen_rows"]) == (1, 1)
    assert report["unknown_classes"] == {"late": 1}


def test_unknown_classes_do_not_add_up_to_a_baseline():
    report = dtcore.Model(loans()).evaluate(ROWS | {"default": ["yes", "yes", "a", "b", "c"]})
    assert report["baseline_accuracy"] == 2 / 5


def test_a_score_that_is_not_defined_is_none():
    report = dtcore.Model(loans()).evaluate({name: cells[:1] for name, cells in ROWS.items()})
    assert (report["auc"], report["per_class"][0]["precision"]) == (None, None)


def test_rows_without_any_target_are_refused():
    with pytest.raises(dtcore.DataError, match="No row has a value in the target 'default'"):
        dtcore.Model(loans()).evaluate(ROWS | {"default": [None] * 5})
    with pytest.raises(dtcore.DataError, match="'default'"):
        dtcore.Model(loans()).evaluate({name: ROWS[name] for name in list(ROWS)[:3]})


@pytest.mark.parametrize(
    ("n_classes", "options"), [(2, {}), (2, {"class_weight": "balanced"}), (4, {"event": 2})]
)
def test_the_events_scores_are_scikit_learns_and_scipys(n_classes, options):
    train, rows = table(0, n_classes), table(1, n_classes)
    model = dtcore.train(train, "y", algorithm="cart", min_samples_leaf=60, weight="w", **options)
    shares = model.predict_proba(rows)
    is_event, score = rows["y"] == model.event, shares[:, model.event]
    ks = stats.ks_2samp(score[is_event], score[~is_event]).statistic
    assert model.evaluate(rows)["ks"] == pytest.approx(ks)

    report, weighed = model.evaluate(rows, weight="w"), {"sample_weight": rows["w"]}
    auc = metrics.roc_auc_score(is_event, score, **weighed)
    false, true, _ = metrics.roc_curve(is_event, score, **weighed)
    expected = [auc, 2 * auc - 1, abs(true - false).max()]
    assert [report["auc"], report["gini"], report["ks"]] == pytest.approx(expected)
    prior = np.tile(np.bincount(train["y"], train["w"]) / train["w"].sum(), (400, 1))
    floored = shares.clip(min=1e-6)
    ours, null = (
        metrics.log_loss(rows["y"], each / each.sum(1, keepdims=True), **weighed)
        for each in (floored, prior)
    )
    assert report["d2"] == pytest.approx(1 - ours / null, abs=1e-4)


@pytest.mark.parametrize(
    ("y", "options", "event"),
    [
        ("abb", {}, "a"),
        ("abb", {"class_weight": "a=9"}, "a"),
        ("abb", {"weight": "w"}, "b"),
        ("abb", {"event": "B"}, "b"),
        ("ab", {}, "b"),
        ("abc", {}, None),
    ],
)
def test_the_event_is_the_rarer_of_two_classes_unless_named(y, options, event):
    data = {"w": [5, 1, 1][: len(y)], "y": list(y)}
    assert dtcore.train(data, "y", algorithm="cart", **options).event == event
