"""Numbers, labels and gaps mean the same however they are spelled, and whoever reads them."""

from datetime import time

import numpy as np
import pandas as pd
import polars as pl
import pytest

import dtcore
from dtcore import DataError
from dtcore.options import Options
from dtcore.table import read_rows, read_training
from tests.table.reading import decoded, one_column

AMOUNTS = [f"{100 + 37.25 * n:.2f}" for n in range(45)]
MONEY = ["{} €", "€{}", "$ {}", "-{}€", "'{}'", "({} €)", "{}\u00a0£"]


def read(saved, cells, separator=","):
    return read_training(saved(one_column(cells, separator)), "y", Options())


@pytest.mark.parametrize("money", MONEY)
def test_a_currency_sign_does_not_settle_what_a_point_means(saved, money):
    with pytest.raises(DataError, match=r"line 3 .* could be -?31.25 or -?31250"):
        read(saved, map(money.format, ["640", "31.250"]), ";")
    features = read(saved, ["640", "31250"], ";").features
    with pytest.raises(DataError, match=r"could be -?25 or -?25000"):
        read_rows(saved(one_column([money.format("25.000")], ";")), features)
    shown = read(saved, map(money.format, ["640,50", "31.250"]), ";")
    assert abs(shown.values).tolist() == [[640.5, 31250]]


def test_a_minus_may_follow_an_amount(saved):
    assert decoded(read(saved, ["1.250,50-", "3,00"], ";")) == [[-1250.5, 3]]


def test_points_that_training_took_for_decimal_stay_so(saved):
    path = saved(one_column(["1.250", "2.125"], ";"))
    features = read_training(path, "y", Options()).features
    assert read_rows(path, features).values.tolist() == [[1.25, 2.125]]


@pytest.mark.parametrize("one", ["+1", "1e0", "+1.0", "1,0", "100%"])
@pytest.mark.parametrize("task", [None, "classification"])
def test_a_class_is_read_alike_in_training_scoring_pruning_and_options(saved, one, task):
    path = saved("x;y\n" + "".join(f"{n};{one if 20 <= n < 40 else -1}\n" for n in range(60)))
    naming = {"event": one, "cutoff": {one: 0.4}, "class_weight": {one: 2}}
    model = dtcore.train(
        path, "y", task=task, algorithm="cart", prune="rep", prune_data=path, test=path, **naming
    )
    assert (model.classes, model.event, model.n_leaves) == ([-1, 1], 1, 3)
    assert model.scores["accuracy"] == model.evaluate(path)["accuracy"] == 1


def test_a_frames_numbers_find_the_classes_that_spell_them():
    model = dtcore.train({"x": [1, 2], "y": ["-1", "+1"]}, "y", algorithm="id3")
    assert model.evaluate({"x": [1, 2], "y": [-1, 1]})["accuracy"] == 1


@pytest.mark.parametrize("use", ["test", "prune_data", "evaluate"])
def test_rows_without_any_known_class_are_refused(use):
    rows, dotted = ({"x": [1, 2], "y": y} for y in (["no", "yes"], ["no.", "yes."]))
    options = {"algorithm": "cart", "prune": "rep" if use == "prune_data" else "none"}
    beside = {} if use == "evaluate" else {use: dotted}
    with pytest.raises(DataError, match=r"No row has a class .* 'no\.'.* are 'no', 'yes'"):
        dtcore.train(rows, "y", **options, **beside).evaluate(dotted)


def test_a_lone_point_is_a_gap(saved):
    table = read(saved, ["."] * 5 + AMOUNTS)
    assert decoded(table) == [[None] * 5 + list(map(float, AMOUNTS))]
    assert "Read '.' as missing in 'x'." in table.notes


@pytest.mark.parametrize(
    "cells",
    [
        AMOUNTS,
        [f"2024-01-{day:02}" for day in range(1, 30)],
        [f"9:{minute:02}" for minute in range(30)],
    ],
    ids=["amounts", "dates", "times"],
)
@pytest.mark.parametrize(("word", "n_gaps"), [("unknown", 5), ("-", 12), (".a", 80)])
def test_an_unusual_word_for_a_gap_is_refused(saved, cells, word, n_gaps):
    with pytest.raises(DataError, match=f"line 2 holds '{word}'.*--missing"):
        read(saved, [word] * n_gaps + cells)


def test_a_word_among_a_few_numbers_is_a_category(saved):
    assert read(saved, ["2", "3", "4", "more"] * 5).features[0].kind == "categorical"


def test_a_few_numbers_among_mostly_words_are_categories(saved):
    years = ["0.5", *map(str, range(11))]
    assert read(saved, ["none", "some"] * 20 + years * 2).features[0].kind == "categorical"


@pytest.mark.parametrize("n_distinct", [15, 60], ids=["kept", "left out"])
def test_padded_amounts_get_a_note(saved, n_distinct):
    rows = "".join(f"{n % n_distinct * 30:05},{n % 4},{n % 2}\n" for n in range(60))
    notes = read_training(saved("spend,k,y\n" + rows), "y", Options()).notes
    assert any("'spend'" in note and "--numeric" in note for note in notes)


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame])
def test_a_blank_cell_does_not_make_a_frames_amounts_categories(make):
    frame = make({"x": [" ", *AMOUNTS], "zip": list(map(str, range(46))), "y": [0, 1] * 23})
    table = read_training(frame, "y", Options())
    assert [feature.kind for feature in table.features] == ["numeric", "categorical"]
    assert decoded(table)[0] == [None, *map(float, AMOUNTS)]
    np.testing.assert_array_equal(read_rows(frame, table.features).values, table.values)


def test_a_frames_text_of_many_dates_is_ordered():
    data = {"x": [f"{day}/1/2024" for day in range(1, 31)], "y": [0, 1] * 15}
    assert decoded(read_training(data, "y", Options()))[0][:2] == ["2024-01-01", "2024-01-02"]


def test_a_frames_categories_stay_categories():
    data = {"x": pd.Categorical([" ", *AMOUNTS]), "y": [0, 1] * 23}
    assert read_training(data, "y", Options()).features[0].kind == "categorical"


@pytest.mark.parametrize("pair", [["a", "A"], ["a", "a "], ["2", "²"]])
def test_what_a_frame_holds_apart_stays_apart(pair):
    from dtcore.sklearn import TreeClassifier

    frame, y = pd.DataFrame({"x": pair * 5}), pair * 5
    fitted = TreeClassifier().fit(frame, y)
    assert fitted.predict(frame).tolist() == y
    assert [fitted.model_.decide({"x": cell})["prediction"] for cell in pair] == pair


LENGTHS = pd.Series(pd.to_timedelta([1, 2, 30, 40], "h"))
MONTHS = pd.Series(pd.period_range("2023-11", periods=4, freq="M"))


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (pd.cut([1, 2, 30, 40], [0, 10, 50]), "(0, 10]"),
        (pd.Series(pd.interval_range(0, 4)), "(0, 1]"),
        (LENGTHS, 3600),
        (LENGTHS.astype(object), 3600),
        (list(LENGTHS.to_numpy()), 3600),
        (pl.Series(LENGTHS.to_numpy()), 3600),
        (MONTHS, "2023-11-01"),
        (MONTHS.astype(object), "2023-11-01"),
        (MONTHS.astype("category"), "2023-11-01"),
        ([time(8, 30), time(9), time(17), time(18)], "08:30"),
    ],
)
def test_intervals_durations_periods_and_times_are_taken(cells, first):
    data = {"x": cells, "y": ["a", "a", "b", "b"]}
    assert decoded(read_training(data, "y", Options()))[0][0] == first
    model = dtcore.train(data, "y", algorithm="id3")
    assert model.predict(data).tolist() == data["y"]
    assert [model.explain({"x": cell})["prediction"] for cell in cells] == data["y"]


def test_integer_labels_name_columns():
    frame = pd.DataFrame([[5, 1, 1, "a"], [6, 2, 1, "b"]])
    model = dtcore.train(frame, 3, ignore=0, weight=2, categorical=[1], algorithm="id3")
    assert model.predict(frame).tolist() == ["a", "b"]
    assert model.decide({1: 2})["prediction"] == "b"


@pytest.mark.parametrize(
    ("name", "start", "step", "reason"),
    [
        ("CLIENTNUM", 7000, 13, "identifier"),
        ("ORDERNUM", 7000, 13, "identifier"),
        ("SK_ID_CURR", 7000, 13, "identifier"),
        ("Vertragsnummer", 7000, 13, "identifier"),
        ("k", 700_000_000, 1013, "identifier"),
        ("k", 0, 1, "identifier"),
        ("Unnamed: 0", 5, 0, "row index"),
        ("amount_paid", 7000, 13, None),
        ("seen", 1_700_000_000, 1013, None),
    ],
)
def test_numbers_that_only_name_rows_are_left_out(saved, name, start, step, reason):
    order = np.random.default_rng(0).permutation(120)
    rows = "".join(f"{start + step * n},{n % 7},{n < 60}\n" for n in order)
    table = read_training(saved(f"{name},x,y\n{rows}"), "y", Options())
    assert table.ignored == ([{"name": name, "reason": reason}] if reason else [])


def test_a_saved_index_is_left_out_of_files_and_frames(tmp_path):
    frame = pl.DataFrame({"__index_level_0__": [7, 2, 2, 9], "x": [1, 2, 1, 2], "y": [0, 1, 1, 0]})
    frame.write_parquet(tmp_path / "t.parquet")
    for data in (frame, tmp_path / "t.parquet"):
        with pytest.warns(dtcore.DataWarning, match="Left out column '__index_level_0__'"):
            model = dtcore.train(data, "y", algorithm="id3")
        assert [feature["name"] for feature in model.features] == ["x"]
