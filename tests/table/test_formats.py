import bz2
import gzip
import json
import lzma
import shutil
from datetime import date

import numpy as np
import polars as pl
import pytest
import xlsxwriter

import dtcore
from dtcore import DataError
from dtcore.options import Options
from dtcore.table import read_rows, read_training
from dtcore.table.files.packing import zstd
from tests.table.reading import decoded

FRAME = pl.DataFrame(
    {
        "dose": [1.25e-12, None, 1 / 3],
        "city": ["Köln", "it's, here", None],
        "seen": [date(2024, 2, 1), date(1960, 12, 31), None],
        "owner": [True, None, False],
        "y": ["a", "b", "a"],
    }
)
EXPECTED = [
    [1.25e-12, None, 1 / 3],
    ["Köln", "it's, here", None],
    ["2024-02-01", "1960-12-31", None],
    [True, None, False],
]
CSV = FRAME.write_csv().encode()
ARFF = rf"""% a comment
@RELATION r
@attribute dose real
@attribute 'city' {{Köln, 'it\'s, here'}}
@attribute seen date "yyyy-MM-dd"
@attribute owner {{TRUE,FALSE}}
@attribute y{{a,b}}
@data
1.25e-12, Köln, "2024-02-01", TRUE, a % another
?,'it\'s, here',1960-12-31,?,b
{{0 {1 / 3}, 1 ?, 2 ?, 3 FALSE}}
"""


def archive(kind):
    def write(path):
        (folder := path.parent / "packed").mkdir()
        FRAME.write_ndjson(folder / "t.jsonl")
        shutil.move(shutil.make_archive(folder, kind, folder), path)

    return write


WRITERS = {
    "t.csv": FRAME.write_csv,
    "t.XLSX": lambda path: FRAME.write_excel(path, position="B3"),
    "t[1].parquet": FRAME.write_parquet,
    "t.jsonl": FRAME.write_ndjson,
    "t.json": FRAME.write_json,
    "t.arff": lambda path: path.write_bytes(ARFF.encode()),
    "t.csv.gz": lambda path: path.write_bytes(gzip.compress(CSV)),
    "t.csv.bz2": lambda path: path.write_bytes(bz2.compress(CSV)),
    "t.csv.xz": lambda path: path.write_bytes(lzma.compress(CSV)),
    "t.jsonl.zst": lambda path: path.write_bytes(zstd.compress(FRAME.write_ndjson().encode())),
    "t.zip": archive("zip"),
    "t.tar.gz": archive("gztar"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_table(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    table = read_training(path, "y", Options())
    assert decoded(table) == EXPECTED
    assert table.y.tolist() == [0, 1, 0]
    np.testing.assert_array_equal(read_rows(path, table.features).values, table.values)


@pytest.mark.parametrize("name", [name for name in WRITERS if name not in ("t.csv", "t.arff")])
def test_a_file_cut_short_is_refused(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(DataError, match=r"Cannot read|not JSON|is empty"):
        read_training(path, "y", Options())


def test_the_sheet_is_the_first_with_a_table_or_the_named_one(tmp_path):
    sheets = {
        "Notes": [["Read me"], ["Made in June"]],
        "May": [["Loans"], [], ["x", "y"], [1, "a"], [], ["one", "b"]],
        "June": [["x", "y"], [2, "a"]],
    }
    with xlsxwriter.Workbook(path := tmp_path / "t.xlsx") as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    with pytest.raises(DataError, match="row 6 holds 'one'"):
        read_training(path, "y", Options(numeric=("x",)))
    for sheet in ("june", "3"):
        assert decoded(read_training(path, "y", Options(sheet=sheet))) == [[2]]
    with pytest.raises(DataError, match="'Notes', 'May', 'June'"):
        read_training(path, "y", Options(sheet="July"))


def test_a_key_or_a_type_may_first_come_on_the_last_line(saved):
    path = saved('{"x": 1, "y": "a"}\n\n{"y": "b", "x": "2.5", "z": true}\n', "t.jsonl")
    assert decoded(read_training(path, "y", Options())) == [[1, 2.5], [None, True]]


def test_declared_categories_stay_categories(saved):
    path = saved("@attribute x {1,2}\n@attribute y {a,b}\n@data\n1,a\n2,b\n", "t.arff")
    assert read_training(path, "y", Options()).features[0].categories == (1, 2)


def test_test_rows_are_read_with_the_same_options(saved):
    train, test = saved("1,a\n1,a\n2,b\n-9,a\n" * 5), saved("1,a\n2,b\n2,-9\n", "test.csv")
    model = dtcore.train(train, "c2", no_header=True, missing=-9, test=test, algorithm="cart")
    assert (model.tree.provenance.scoring["rows"], model.scores["accuracy"]) == (2, 1)


@pytest.mark.parametrize(
    ("name", "kinds", "left_out"),
    [
        ("bank-additional.csv", (10, 10, 0), []),
        ("adult-slice.data", (6, 8, 0), []),
        ("Telco-Customer-Churn.csv", (4, 15, 0), ["customerID"]),
        ("titanic.csv", (5, 3, 0), ["PassengerId", "Name", "Ticket"]),
        ("AirQualityUCI.csv", (12, 1, 1), []),
        ("Credit Risk Data.xlsx", (9, 5, 0), []),
        ("watermelon-utf8.csv", (2, 6, 0), []),
        ("watermelon-gbk.csv", (2, 6, 0), []),
        ("labor.arff", (8, 8, 0), []),
    ],
)
def test_public_files_read_as_a_person_reads_them(shared, name, kinds, left_out):
    folder = shared / "data/raw"
    about = next(e for e in json.loads((folder / "index.json").read_bytes()) if e["file"] == name)
    is_air = name.startswith("Air")
    options = Options(no_header=about["target"] is None, missing=("-200",) * is_air)
    table = read_training(folder / name, about["target"] or "c15", options)
    assert table.n_rows == (8991 if is_air else about["rows"])
    assert table.target.nominal == (about["task"] == "classification")
    found = [feature.kind for feature in table.features]
    assert tuple(map(found.count, ("numeric", "categorical", "date"))) == kinds
    assert [column["name"] for column in table.ignored] == left_out
    assert read_rows(folder / name, table.features, options).n_rows == about["rows"]


@pytest.mark.parametrize("algorithm", ["auto", "id3", "cart"])
def test_both_watermelon_files_give_the_same_tests(shared, algorithm):
    first, second = (
        dtcore.train(shared / f"data/raw/watermelon-{name}.csv", "好瓜", algorithm=algorithm)
        for name in ("utf8", "gbk")
    )
    # The files name the classes differently, and spell one category with a variant character.
    renamed = str(second).replace(": 是", ": 1").replace(": 否", ": 0").replace("; 是", "; 好瓜=1")
    assert str(first).replace("粘", "黏") == renamed


@pytest.mark.parametrize("name", ["value", "variable", "*", "^a.*$"])
@pytest.mark.parametrize("form", ["parquet", "ndjson", "frame"])
def test_a_name_that_means_something_to_polars_is_just_a_name(tmp_path, form, name):
    data = frame = pl.DataFrame({name: ["p", None, "q"], "n": ["1.5", "2", None], "y": list("aba")})
    if form != "frame":
        getattr(frame, f"write_{form}")(data := tmp_path / f"table.{form}")
    table = read_training(data, "y", Options())
    assert table.features[0].name == name
    assert decoded(table)[0] == ["p", None, "q"]
    np.testing.assert_array_equal(read_rows(data, table.features).columns, table.values)
