import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dtcore import DataError
from dtcore.options import Options
from dtcore.table import read_rows, read_training
from dtcore.table.opening import open_whole
from tests.table.reading import decoded, one_column

CLEAN = "size,colour,y\n1.5,red,a\n2,,b\n,blue,a\n"


@given(
    rows=st.lists(st.lists(st.text('a1 ,;"\n好', max_size=4), min_size=3, max_size=3), max_size=6),
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_cells_come_back_as_they_were_written(tmp_path_factory, rows, separator, quoting):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator, quoting=quoting).writerows([["p", "q", "r"], *rows])
    source = open_whole(path, Options(encoding="utf-8"))
    found = [[source.load(at).cell(row) for at in range(3)] for row in range(source.n_rows)]
    end = max((n for n, row in enumerate(rows, 1) if "".join(row).strip()), default=0)
    assert found == [[cell.strip() or None for cell in row] for row in rows[:end]]


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\n" + CLEAN.replace("\n", "\n\n"),
        CLEAN.rstrip(),
        "Report, June\n\n" + CLEAN,
        "Report,,\nMade,2024-01-01,\n,,\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("\n", ",\n", 1),
        CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-le"),
        CLEAN.encode("utf-16-be"),
        CLEAN + ",,\n",
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace(",", ", ").replace("red", '"red"'),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(saved, content):
    table = read_training(saved(content), "y", Options())
    assert [feature.name for feature in table.features] == ["size", "colour"]
    assert decoded(table) == [[1.5, 2, None], ["red", None, "blue"]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("x,y\n", "no rows"),
        ("x,y\n1,a\n2\n", "line 3 has 1"),
        ("x,y\n1,a\n\n2,b,c\n", "line 4 has 3"),
        ("x,y\n1,a\n2,b\nTotal,3\n", "line 4, is marked 'Total'"),
        ("1,a\n2,b\n", "--no-header"),
        ('x,y\n1,a\n2,"b\n3,c\n', "starts on line 3"),
        ("x,y\n1,a\nx,y\n2,b\n", "header comes again on line 3"),
        ("x,x,y\n1,2,a\n", "both named 'x'"),
        ("x;y\n850;a\n12.500;b\n", "could be 12.5 or 12500"),
        ("x,z,y\nr,p,q,a\ns,p,r,b\n", "line 2 has 4"),
        ("x;y\n1,234;a\n", "could be 1234 or 1.234"),
        ('x,y\n1,"a\nb"\n2,\ninf,a\n', "line 5 holds 'inf'"),
        (one_column([*range(19), "ten"]), "line 21 holds 'ten'"),
    ],
)
def test_a_file_that_cannot_be_read_right_is_refused(saved, content, message):
    with pytest.raises(DataError, match=message):
        read_training(saved(content), "y", Options())


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["$1,234.50", "-$3", "(4.00)", "12.3%", "1 000 €"], [1234.5, -3, -4, 0.123, 1000]),
        ([" $1,234.50 ", " $-   ", " $(1,200.25)", "$ (3.00)"], [1234.5, 0, -1200.25, -3]),
        (["1.234,50 €", " -   € ", "-3,00 €"], [1234.5, 0, -3]),
        (["5", "£-", "7"], [5, 0, 7]),
        (["1.234,5", "2.000", "0,5"], [1234.5, 2000, 0.5]),
        (["1", "?", "NA", "n/a", "NaN", "null", " "], [1, *[None] * 6]),
        (["02134", "10001"], ["02134", "10001"]),
        (["TRUE", "false", "?"], [True, False, None]),
        (["US", "DE", "NA", "?"], ["US", "DE", "NA", None]),
        (["mild", "None", "NA"], ["mild", "None", None]),
        (["Red", "red ", "red", "ＲＥＤ"], ["red"] * 4),
    ],
)
def test_cells_mean_what_a_person_would_read(saved, cells, expected):
    path = saved(one_column(cells))
    table = read_training(path, "y", Options())
    assert repr(decoded(table)) == repr([expected])
    rows = read_rows(path, table.features)
    np.testing.assert_array_equal(rows.values, table.values)
    assert rows.unseen == {}


def test_the_training_file_settles_a_later_files_decimal_mark(saved):
    table = read_training(saved(one_column(["0,5", "2"], ";")), "y", Options())
    rows = read_rows(saved(one_column(["1,250"], ";")), table.features)
    assert rows.values.tolist() == [[1.25]]


def test_a_target_of_numbers_and_a_letter_can_be_declared_classes(saved):
    path = saved("x,y\n" + "1,3\n" * 30 + "2,U\n")
    with pytest.raises(DataError, match=r"line 32 holds 'U'.*--task classification"):
        read_training(path, "y", Options())
    assert read_training(path, "y", Options(task="classification")).target.categories == ("3", "U")


def test_a_word_that_comes_often_among_numbered_classes_is_a_class(saved):
    text = "x,y\n" + "1,3\n" * 300 + "2,U\n" * 10
    assert read_training(saved(text), "y", Options()).target.categories == ("3", "U")
    with pytest.raises(DataError, match="line 312 holds 'I'"):
        read_training(saved(text + "1,I\n"), "y", Options())


def test_a_stray_full_stop_is_pointed_out(saved):
    (note,) = read_training(saved("x,y\n1,good\n2,good.\n"), "y", Options()).notes
    assert "'good.' and 'good' are two categories" in note


def test_declared_tokens_are_missing_in_training_later_files_frames_and_payloads(saved):
    path = saved("x;c;code;y\n0,5;a;1;u\n-200,0;Unknown;9.0;v\n-;b;9;u\n9;-200;2;v\n1;a;1;-200\n")
    missing = ["-200", "X=-", "c=unknown", "code=9"]
    table = read_training(path, "y", Options.of({"missing": missing, "categorical": "code"}))
    assert decoded(table) == [[0.5, None, None, 9], ["a", None, "b", None], [1, None, None, 2]]
    assert table.features[0].missing_tokens == ("-200", "-")
    sent = {"x": [-200, "-"], "c": [" UNKNOWN", -200], "code": [9.0, "9"]}
    for data, rows in ((path, [1]), (sent, [0, 1])):
        later = read_rows(data, table.features)
        assert np.isnan(later.values[:, rows]).all()
        assert later.unseen == {}
    assert all(f.means_missing(cell) for f in table.features for cell in sent[f.name])
    with pytest.raises(DataError, match="no column 'cod' for --missing"):
        read_training(path, "y", Options(missing=("cod=9",)))


def test_columns_that_only_name_rows_are_left_out(saved):
    lines = [f"{i + 1},{900 - 7 * i},C{i},call {i} was not taken,{i * i},a\n" for i in range(30)]
    table = read_training(saved("n,LoanID,code,memo,income,y\n" + "".join(lines)), "y", Options())
    assert [feature.name for feature in table.features] == ["income"]
    assert {column["name"]: column["reason"] for column in table.ignored} == {
        "n": "row number",
        "LoanID": "identifier",
        "code": "identifier",
        "memo": "free text",
    }
