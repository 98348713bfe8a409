from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import polars as pl
import pytest

import dtcore
from dtcore import DataError
from dtcore.options import Options
from dtcore.table import read_rows, read_training
from tests.table.reading import decoded, one_column

MOMENTS = [datetime(1970, 1, 1) + timedelta(seconds=n * 31_234_567) for n in range(1, 90)]


@pytest.mark.parametrize(
    "pattern",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y年%m月%d日", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%y"),
        *("%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%a, %d %b %Y %H:%M:%S GMT"),
        *("%Y-%m-%dT%H:%M:%S.25Z", "%Y-%m-%d %H:%M:%S-05:30", "%m/%d/%Y %I:%M %p"),
        *("%d%b%Y", "%d%b%y", "%d%b%Y:%H:%M:%S", "%b. %d, %Y", "%a %b %d %H:%M:%S %Y"),
        *("%Y%m%dT%H%M%S", "%Y. %m. %d.", "%Y년 %m월 %d일", "%d of %B %Y", "%d.%b.%Y"),
        *("%Y-%m", "%Y/%m", "%m/%Y", "%YM%m", "%Y年%m月", "%b %Y", "%B, %Y", "%b-%y", "%b%Y"),
    ],
)
def test_dates_read_as_the_standard_library_reads_them(saved, pattern):
    texts = [moment.strftime(pattern) for moment in MOMENTS]
    exact = pattern.replace(".25Z", ".%f%z").replace("-05:30", "%z")
    moments = [datetime.strptime(text, exact) for text in texts]
    table = read_training(saved(one_column([*texts, "NA"])), "y", Options())
    assert table.features[0].kind == "date"
    expected = [m.replace(tzinfo=m.tzinfo or UTC).timestamp() for m in moments]
    np.testing.assert_array_equal(table.values[0], [*expected, np.nan])


@pytest.mark.parametrize(
    "cell", ["2024Q4", "2024-Q4", "Q4 2024", "1. Oktober 2024", "1 de octubre de 2024", "oct. 2024"]
)
def test_quarters_and_other_languages_are_read(saved, cell):
    assert decoded(read_training(saved(one_column([cell])), "y", Options())) == [["2024-10-01"]]


def test_a_month_can_be_sent_as_it_was_written(saved):
    path = saved("x,y\n2023-11,a\n2023-12,a\n2024-01,b\n")
    model = dtcore.train(path, "y", algorithm="id3")
    assert model.decide({"x": "2025-06"})["prediction"] == "b"


@pytest.mark.filterwarnings("error::DeprecationWarning")
def test_reading_dates_uses_nothing_that_numpy_deprecates(saved):
    assert decoded(read_training(saved(one_column(["29/2/2024"])), "y", Options())) == [
        ["2024-02-29"]
    ]


@pytest.mark.parametrize("cells", [["1.2.10", "1.3.11"], ["18.00.00", "19.00.00"], ["May", "June"]])
def test_versions_times_and_months_are_no_dates(saved, cells):
    assert decoded(read_training(saved(one_column(cells)), "y", Options())) == [cells]


@pytest.mark.parametrize(
    ("cell", "date_format", "expected"),
    [
        ("01/02/2024", "dmy", "2024-02-01"),
        ("01/02/2024", "%m/%d/%Y", "2024-01-02"),
        ("01/02/24", "%d/%m/%Y", "2024-02-01"),
        ("20240201", "%Y%m%d", "2024-02-01"),
    ],
)
def test_a_stated_format_is_obeyed_and_settles_later_files(saved, cell, date_format, expected):
    path = saved(one_column([cell]))
    table = read_training(path, "y", Options(date_format=date_format))
    assert decoded(table) == [[expected]]
    assert read_rows(path, table.features).values == table.values


def test_an_order_is_never_guessed(saved):
    unclear = saved(one_column(["01/01/2024", "01/02/2024"]), "unclear.csv")
    message = "line 3 holds '01/02/2024'.*--date-format dmy or --date-format mdy"
    with pytest.raises(DataError, match=message):
        read_training(unclear, "y", Options())
    (iso,) = read_training(saved(one_column(["2024-01-31"])), "y", Options()).features
    with pytest.raises(DataError, match=message):
        read_rows(unclear, [iso])
    (american,) = read_training(saved(one_column(["1/31/2024"])), "y", Options()).features
    assert american.decode(read_rows(unclear, [american]).values[0, 1]) == "2024-01-02"
    european = read_rows(saved(one_column(["01/02/2024", "31/01/2024"])), [american])
    assert american.decode(european.values[0, 0]) == "2024-02-01"


def test_a_day_that_does_not_exist_is_named(saved):
    with pytest.raises(DataError, match="line 22 holds '2023-02-29'"):
        read_training(saved(one_column(["2024-02-29"] * 20 + ["2023-02-29"])), "y", Options())


@pytest.mark.parametrize("date_format", ["mdy", "%m/%d/%Y"])
def test_a_wrong_format_is_an_error(saved, date_format):
    with pytest.raises(DataError, match="line 2 holds '31/01/2024'"):
        read_training(saved(one_column(["31/01/2024"])), "y", Options(date_format=date_format))


def test_the_end_of_time_can_be_written_back(saved):
    table = read_training(saved(one_column(["9999-12-31 23:59:59.9999999"])), "y", Options())
    assert decoded(table) == [["9999-12-31T23:59:59Z"]]


NOON = datetime(2024, 3, 1, 12)
IN_TOKYO = datetime(2024, 3, 1, 21, tzinfo=timezone(timedelta(hours=9)))


@pytest.mark.parametrize(
    "cells",
    [
        [NOON, None],
        [IN_TOKYO, None],
        np.array([NOON, None], "M8[ns]"),
        pd.Series([NOON, None]),
        pd.Series([IN_TOKYO, None]),
        pd.Series([NOON, pd.NaT], dtype=object),
        pl.Series([NOON, None]),
        pl.Series([IN_TOKYO, None]).dt.convert_time_zone("Asia/Tokyo"),
    ],
)
def test_frames_hold_dates_in_any_form(cells):
    table = read_training({"x": cells, "y": [0, 1]}, "y", Options())
    assert decoded(table) == [["2024-03-01T12:00:00Z", None]]
    assert not table.features[0].whole


def test_a_saved_model_reads_dates_in_frames_and_payloads_alike(tmp_path):
    days = [date(2024, 1, day) for day in range(1, 31)]
    late = [day.day > 15 for day in days]
    dtcore.train({"x": days, "y": late}, "y", algorithm="cart").save(tmp_path / "m.json")
    model, texts = dtcore.load(tmp_path / "m.json"), [day.isoformat() for day in days]
    assert model.tree.features[0].whole
    assert model.predict({"x": days}).tolist() == model.predict({"x": texts}).tolist() == late
    assert [model.decide({"x": text})["prediction"] for text in texts] == late
    with pytest.raises(DataError, match="holds dates"):
        model.predict({"x": [45064]})
