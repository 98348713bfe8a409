import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import dtcore
from dtcore.cli.describe import score_source
from dtcore.folds import deal
from dtcore.options import Options
from dtcore.table import read_training

FULL = {"algorithm": "cart", "prune": "none"}


def customers(n_copies=6, n=120):
    """No tree can be right for more than about 70% of new customers."""
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, n)).round(3)
    rows = pd.DataFrame({"who": rng.permutation(n) + 500, "a": a, "b": b})
    rows["y"] = np.where((a > 0.5) ^ (rng.random(n) < 0.3), "bad", "good")
    return pd.concat([rows] * n_copies, ignore_index=True)


def visits():
    """The same customers, but no two rows are alike."""
    return customers().assign(b=lambda rows: rows.b + rows.index * 1e-7)


def from_file(rows, tmp_path, **options):
    rows.to_csv(tmp_path / "rows.csv", index=False)
    return read_training(tmp_path / "rows.csv", "y", Options.of(options))


def test_groups_are_dealt_whole_and_stratified():
    rng = np.random.default_rng(0)
    groups = rng.integers(200, size=1000)
    y = 1.0 * (groups % 5 == 0)
    folds = deal(y, 4, groups)
    assert pd.Series(folds).groupby(groups).nunique().max() == 1
    assert np.bincount(folds) == pytest.approx([250] * 4, rel=0.15)
    assert np.bincount(folds, y) == pytest.approx([y.sum() / 4] * 4, rel=0.35)
    assert list(deal(y, 4, np.arange(1000))) == list(deal(y, 4))


@pytest.mark.parametrize("role", ["group", "id"])
def test_a_customer_is_never_scored_by_a_tree_that_saw_them(role):
    leaky = dtcore.train(visits(), "y", ignore="who", folds=5, **FULL)
    model = dtcore.train(visits(), "y", folds=5, **{role: "who"}, **FULL)
    assert model.scores["accuracy"] < 0.75 < 0.95 < leaky.scores["accuracy"]
    assert model.tree.provenance.scoring.items() >= {"group": "who", "groups": 120}.items()
    assert [feature["name"] for feature in model.features] == ["a", "b"]
    assert model.tree.row_id == ("who" if role == "id" else None)
    assert model.tree.provenance.data_sha256 != leaky.tree.provenance.data_sha256


@pytest.mark.parametrize("name", ["customer", "customer_id", "PolicyNo", "device_id"])
@pytest.mark.parametrize("spelling", ["{}", "C{}"])
def test_a_repeating_identifier_is_left_out_and_is_the_group(tmp_path, name, spelling):
    rows = visits().assign(who=lambda t: t.who.map(spelling.format)).rename(columns={"who": name})
    table = from_file(rows, tmp_path)
    assert table.ignored == [{"name": name, "reason": "identifier"}]
    assert list(table.groups) == list(range(120)) * 6
    assert f"Column {name!r} repeats" in table.notes[-1]
    frame = read_training(rows, "y", Options())
    assert (len(frame.features), frame.n_groups) == (3, 120)
    assert from_file(rows, tmp_path, categorical=name).groups is None


@pytest.mark.parametrize(
    ("name", "n_values"),
    [("customer", 4), ("store_id", 30), ("loan", 120), ("customers", 120), ("price_index", 120)],
)
def test_categories_and_quantities_are_no_identifiers(tmp_path, name, n_values):
    rows = visits().assign(who=lambda t: t.who % n_values).rename(columns={"who": name})
    table = from_file(rows, tmp_path)
    assert (table.ignored, table.groups) == ([], None)


def test_an_ignored_column_is_the_group_only_if_named_like_an_identifier(tmp_path):
    assert from_file(visits(), tmp_path, ignore="who").groups is None
    rows = visits().rename(columns={"who": "file_no"})
    assert from_file(rows, tmp_path, ignore="file_no").n_groups == 120


def test_rows_without_a_group_stand_alone_and_few_groups_make_few_folds(tmp_path):
    rows = pd.DataFrame({"g": ["b", None, "a", "B", "?", None], "x": range(6), "y": list("pqpqpq")})
    assert list(from_file(rows, tmp_path, group="g").groups) == [0, 1, 2, 0, 3, 4]
    model = dtcore.train(rows.assign(g=list("aabbcc")), "y", group="g", folds=10, **FULL)
    assert model.tree.provenance.scoring["folds"] == 3
    with pytest.raises(dtcore.DataError, match="at least two groups"):
        dtcore.train(rows.assign(g="a"), "y", group="g")


def test_copies_are_a_group_but_rows_that_are_alike_by_chance_are_not():
    model = dtcore.train(customers().drop(columns="who"), "y", folds=5, **FULL)
    assert model.scores["accuracy"] < 0.75
    assert "Found 600 exact copies" in model.notes[-1]
    rng = np.random.default_rng(0)
    age, sex = rng.integers(18, 80, 900), rng.integers(2, size=900)
    for y in (age > 50, rng.random(900) < 0.03):
        assert read_training({"age": age, "sex": sex, "y": y}, "y", Options()).groups is None


@pytest.mark.parametrize(
    ("spell", "start"),
    [
        (int, 8),
        ("2024-01-{:02}".format, "2024-01-08"),
        (lambda day: pd.Timestamp(2024, 1, day), "2024-01-08"),
        ("2024-{:02}".format, "2024-08-01"),
        ("201{}Q3".format, "2018-07-01"),
        (lambda month: pd.Period(f"2024-{month:02}"), "2024-08-01"),
        (lambda month: 202400 + month, 202408),
        (lambda day: 20191200 + day, 20191208),
    ],
)
def test_time_scores_on_the_latest_quarter_by_a_tree_of_the_earlier_rows(spell, start):
    rows, days = customers(1).drop(columns="who"), np.arange(120) % 9 + 1
    model = dtcore.train(rows.assign(t=list(map(spell, days))), "y", time="t", **FULL)
    earlier = dtcore.train(rows[days < 8], "y", test=rows[days >= 8], **FULL)
    assert model.scores == earlier.scores
    made = model.tree.provenance
    assert made.scoring == {"method": "time", "time": "t", "from": start, "rows": 26}
    assert (made.rows, len(model.features)) == (120, 2)


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["2024-01-01", None, "2024-01-03"], "line 3 holds no value"),
        (["2024-01", "2024-02", "2024-13"], "line 4 holds '2024-13'"),
        ([1, 2, np.inf], "line 4 holds 'inf'"),
        (["spring", "summer", "autumn"], "line 2 holds 'spring'"),
        ([7, 7, 7], "one value"),
        (["11.2019", "12.2019", "01.2020"], "end in the year: line 2 holds '11.2019'"),
        ([112023, 122023, 12024], "end in the year"),
        ([30012024, 31012024, 1022024], "end in the year"),
    ],
)
def test_times_that_give_no_order_are_refused(tmp_path, times, message):
    with pytest.raises(dtcore.DataError, match=message):
        from_file(pd.DataFrame({"t": times, "x": 1, "y": list("pqp")}), tmp_path, time="t")


def test_scores_out_of_time_count_the_rows_whose_group_came_earlier():
    rows = {"who": list("abcdefag"), "t": range(8), "x": range(8), "y": list("pq" * 4)}
    made = dtcore.train(rows, "y", group="who", time="t", **FULL).tree.provenance
    assert (made.scoring["rows"], made.scoring["rows_of_earlier_groups"]) == (2, 1)
    assert score_source(made.scoring).endswith("seen the who of 1 row, which may flatter it")


def test_auc_is_the_folds_mean_and_d2_is_against_each_folds_own_shares():
    rows = customers(1).drop(columns="who")
    options = FULL | {"min_samples_leaf": 20}
    bad = (rows.y == "bad").to_numpy()
    folds, areas, ours, null = deal(1.0 * ~bad, 7), [], np.empty(120), np.empty(120)
    for held in (folds == fold for fold in range(7)):
        ours[held] = dtcore.train(rows[~held], "y", **options).predict_proba(rows[held])[:, 0]
        null[held] = bad[~held].mean()
        areas.append(metrics.roc_auc_score(bad[held], ours[held]))
    scores = dtcore.train(rows, "y", folds=7, **options).scores
    assert list(scores)[:5] == ["auc", "gini", "ks", "d2", "accuracy"]
    assert scores["auc"] == pytest.approx(np.mean(areas))
    d2 = 1 - metrics.log_loss(bad, ours) / metrics.log_loss(bad, null)
    assert scores["d2"] == pytest.approx(d2)
    leaf = dtcore.train(rows, "y", folds=7, **FULL, max_depth=0).scores
    assert (leaf["auc"], leaf["gini"], leaf["ks"], leaf["d2"]) == (0.5, 0, 0, pytest.approx(0))


def test_scores_that_no_fold_defines_are_none():
    scores = dtcore.train({"x": [1, 2, 3], "y": list("pqp")}, "y", folds=3, **FULL).scores
    assert (scores["auc"], scores["ks"]) == (None, None)
    scores = dtcore.train({"x": range(6), "y": [0.1] * 6}, "y", folds=2, **FULL).scores
    assert scores["d2"] is None
