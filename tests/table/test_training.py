import numpy as np
import pandas as pd
import polars as pl
import pytest

from dtcore import DataError
from dtcore.options import Options
from dtcore.table import read_rows, read_training

COLUMNS = {
    "income": [1200.5, None, 30.0, 4.0],
    "housing": ["rent", "own", "own", "own"],
    "guarantor": [True, False, None, True],
    "y": ["bad", "good", "good", "bad"],
}
ENCODED = [[1200.5, np.nan, 30, 4], [1, 0, 0, 0], [1, 0, np.nan, 1]]


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "table.csv").write_text(text, newline="")
        return read_training(tmp_path / "table.csv", "y", Options.of(options))

    return read


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame])
def test_dicts_and_frames_are_taken_as_typed(make):
    table = read_training(make(COLUMNS), "y", Options())
    assert [f.kind for f in table.features] == ["numeric", "categorical", "boolean"]
    assert table.features[1].categories == ("own", "rent")
    np.testing.assert_array_equal(table.values, ENCODED)


@pytest.mark.parametrize(
    "text",
    [
        "income,housing,guarantor,y\n1200.5,rent,true,bad\n,Own,false,good\n30,own,,good\n4,own,true,bad",
        'income;housing;guarantor;Y\r\n"1.200,5 €";rent;TRUE;bad\r\nNA;Own;False;good\r\n\r\n'
        "30; own ;?;good\r\n4;own;True;bad\r\n",
    ],
)
def test_a_file_gives_the_same_table_however_it_is_spelled(read, text):
    np.testing.assert_array_equal(read(text).values, ENCODED)


def test_a_stray_word_among_numbers_is_an_error_that_names_it(read):
    with pytest.raises(DataError, match="'x' is numeric, but line 32 holds 'tow'"):
        read("x,y\n" + "2,a\n" * 30 + "tow,b\n")


def test_codes_stay_text_and_na_is_a_country_among_countries(read):
    table = read("zip,land,colour,y\n02134,NA,NA,a\n10001,DE,None,b\n10001,FR,red,b\n")
    assert [f.categories for f in table.features] == [
        ("02134", "10001"),
        ("DE", "FR", "NA"),
        ("None", "red"),
    ]


def test_identifiers_and_rows_without_a_target_are_left_out_and_reported(read):
    table = read("n,name,x,y\n" + "".join(f"{n},u{n}z,{n % 3},{n % 2 or ''}\n" for n in range(30)))
    assert [column["reason"] for column in table.ignored] == ["row number", "identifier"]
    assert table.n_rows == 15
    assert "Dropped 15 rows without a target." in table.notes


def test_names_that_repeat_are_left_out_where_towns_are_not(read):
    rows = "".join(f"p{n % 150},t{n % 150},{n % 2}\n" for n in range(900))
    table = read("Applicant Name,town,y\n" + rows)
    assert table.ignored == [{"name": "Applicant Name", "reason": "identifier"}]


def test_callers_are_told_how_to_send_a_percentage(read):
    [note] = read("rate,y\n,a\n0%,a\n8.4%,a\n12%,b\n").notes
    assert note.endswith("callers must send '8.4%' as 0.084.")


@pytest.mark.parametrize(
    ("y", "classes"), [([0, 1, 2], (0, 1, 2)), ([0.5, 1, 2], ()), (list(range(21)), ())]
)
def test_few_whole_numbers_are_classes(y, classes):
    assert read_training({"x": y, "y": y}, "y", Options()).target.categories == classes


def test_later_rows_are_read_by_name_and_new_categories_are_recorded():
    features = read_training(COLUMNS, "y", Options()).features
    rows = read_rows({"guarantor": [0, 1], "Housing": ["RENT", "boat"], "income": [1, 2]}, features)
    np.testing.assert_array_equal(rows.values, [[1, 2], [1, np.nan], [0, 1]])
    assert rows.unseen == {"housing": {1: "boat"}}
    with pytest.raises(DataError, match="income"):
        read_rows({"guarantor": [True], "housing": ["own"]}, features)


@pytest.mark.parametrize("n_distinct", [12, 60], ids=["kept", "left out"])
def test_numbers_with_a_unit_are_warned_of(read, n_distinct):
    rows = "".join(f"{n % n_distinct}.5 kg,{n % 12}{'AB'[n % 2]},{n % 2}\n" for n in range(60))
    [warning] = [note for note in read(f"mass,seat,y\n{rows}").notes if "unit" in note]
    assert "'mass' is read as text, because 'kg' follows" in warning


@pytest.mark.parametrize(
    "y",
    [np.array([-128, 127, 0], np.int8), np.array([2**63 - 1, 2**63 - 3, 2**63 - 2]), [-5, 9, 0]],
)
def test_whole_classes_keep_their_values_at_the_ends_of_their_type(y):
    table = read_training({"y": np.asarray(y)}, "y", Options(task="classification"))
    assert [table.target.categories[int(level)] for level in table.y] == list(y)
