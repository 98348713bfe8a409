import warnings

import numpy as np
import polars as pl
import pytest

import dtcore
from tests import trees

MODEL = dtcore.Model(trees.loans())
ROWS = {"income": [1, 50_000], "age": [20, 30], "housing": ["own", "own"]}


def test_a_store_gives_back_a_model(tmp_path):
    store = dtcore.Store(tmp_path)
    version = store.publish(MODEL, "loans")
    assert list(store.load("loans").predict(ROWS)) == ["yes", "no"]
    assert str(store.load("loans", version)) == str(MODEL)


@pytest.mark.parametrize("method", ["predict", "predict_proba", "evaluate"])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"housing": ["boat", "own"]}, r"1 row had an unseen category \(1 in 'housing'\)"),
        ({"income": [3e6, 5e6]}, "most values of 'income' lie outside 0 to 100000"),
    ],
)
def test_values_that_training_never_saw_give_a_warning(method, change, message):
    rows = ROWS | {"default": ["yes", "no"]}
    with warnings.catch_warnings(action="error"):
        getattr(MODEL, method)(rows)
    with pytest.warns(dtcore.DataWarning, match=message) as caught:
        getattr(MODEL, method)(rows | change)
    assert [warning.filename for warning in caught] == [__file__]


def test_an_array_in_another_unit_gives_a_warning():
    with pytest.warns(dtcore.DataWarning, match="most values of 'x'"):
        dtcore.Model(trees.chain(3)).predict(np.full((1000, 1), 1e9))


def test_codes_whose_zeros_a_frame_has_lost_are_still_their_categories(tmp_path):
    file = tmp_path / "branches.csv"
    file.write_text("branch,y\n" + "007,a\n012,b\n120,c\n,d\n" * 10)
    model = dtcore.train(file, "y")
    assert list(model.predict(pl.read_csv(file))) == list("abcd") * 10


def test_a_number_that_two_codes_spell_is_neither():
    model = dtcore.train({"code": ["07", "007"] * 10, "y": ["a", "b"] * 10}, "y")
    with pytest.warns(dtcore.DataWarning, match="unseen category"):
        model.predict({"code": [7]})


def test_rows_may_be_a_list_of_dicts():
    rows = pl.DataFrame(ROWS).to_dicts()
    assert list(MODEL.predict(rows)) == ["yes", "no"]
    del rows[1]["age"]
    with pytest.raises(dtcore.DataError, match="Of rows 0 and 1, only one has 'age'"):
        MODEL.predict(rows)


@pytest.mark.parametrize("path", [3, b"tree.json", ["tree.json"], "a\0.json"])
@pytest.mark.parametrize(
    "call", [dtcore.load, dtcore.Store, MODEL.save, lambda path: MODEL.export("svg", path)]
)
def test_what_is_no_path_is_refused(call, path):
    with pytest.raises(dtcore.OptionError, match="is no path"):
        call(path)


def test_other_wrong_types_are_refused(tmp_path):
    with pytest.raises(dtcore.OptionError, match="is no model"):
        dtcore.Store(tmp_path).publish("tree.json", "loans")
    with pytest.raises(dtcore.OptionError, match="is no tree"):
        dtcore.Model("tree.json")
    with pytest.raises(dtcore.DataError, match="no column '3'"):
        MODEL.evaluate(ROWS | {"default": ["yes", "no"]}, weight=3)
