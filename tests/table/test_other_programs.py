"""The files of SAS, SPSS, Stata and Spark."""

import sys
from datetime import date

import polars as pl
import pyreadstat
import pytest

from dtcore import DataError
from dtcore.options import Options
from dtcore.table import read_training
from tests.table.reading import decoded

FRAME = pl.DataFrame(
    {
        "dose": [0.125, None, 3.0],
        "town": ["Köln", "Ely", ""],
        "seen": [date(2024, 2, 1), date(1960, 12, 31), None],
        "y": [1.0, 2.0, 1.0],
    }
)
EXPECTED = [[0.125, None, 3], ["Köln", "Ely", None], ["2024-02-01", "1960-12-31", None]]
WRITERS = {"dta": pyreadstat.write_dta, "sav": pyreadstat.write_sav, "xpt": pyreadstat.write_xport}


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_statistics_file_is_read_whole_or_not_at_all(tmp_path, suffix):
    WRITERS[suffix](FRAME, path := tmp_path / f"t.{suffix}")
    table = read_training(path, "y", Options())
    assert (decoded(table), table.target.categories) == (EXPECTED, (1, 2))
    path.write_bytes(path.read_bytes()[:-90])
    with pytest.raises(DataError, match="Cannot read"):
        read_training(path, "y", Options())


@pytest.mark.parametrize("suffix", ["dta", "sav"])
def test_a_code_is_read_as_its_label(tmp_path, suffix):
    labels = {"y": {1: "paid", 2: "late"}}
    WRITERS[suffix](FRAME, path := tmp_path / f"t.{suffix}", variable_value_labels=labels)
    assert read_training(path, "y", Options()).target.categories == ("late", "paid")


def test_the_extra_is_named(saved, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(DataError, match=r"dtserve\[stats\]"):
        read_training(saved(b"\0" * 99, "t.sas7bdat"), "y", Options())


@pytest.mark.parametrize(
    ("folders", "keys"),
    [
        (["", "", ""], []),
        (["k=007", "k=__HIVE_DEFAULT_PARTITION__", "k=a%2Fb"], [["007", None, "a/b"]]),
    ],
)
def test_a_folder_of_parts_is_one_table(tmp_path, folders, keys):
    for at, name in enumerate(folders):
        (folder := tmp_path / name).mkdir(exist_ok=True)
        FRAME[at].write_parquet(folder / f"part-{at}.snappy.parquet")
        (folder / f".part-{at}.snappy.parquet.crc").write_bytes(b"crc")
    (tmp_path / "_SUCCESS").touch()
    assert decoded(read_training(tmp_path, "y", Options())) == EXPECTED + keys


@pytest.mark.parametrize(("name", "message"), [("_delta_log", "Delta"), ("b.csv", "not Parquet")])
def test_a_folder_that_holds_more_than_parts_is_refused(tmp_path, name, message):
    FRAME.write_parquet(tmp_path / "a.parquet")
    (tmp_path / name).write_text("x,y\n")
    with pytest.raises(DataError, match=message):
        read_training(tmp_path, "y", Options())
