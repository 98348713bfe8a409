import numpy as np
import polars as pl
import pytest

from dtcore import DataError
from dtcore.model.features import Feature, Kind
from dtcore.options import Options
from dtcore.table import read_batches, read_rows, read_training
from dtcore.table.files import delimited, json_lines, parquet

X = Feature("x", Kind.NUMERIC, low=0, high=1)


@pytest.fixture(params=[1, 9, 40])
def _small_blocks(request, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", request.param)


def values(path, feature):
    return np.concatenate([b.rows.values[0] for b in read_batches(path, [feature], Options())])


@pytest.mark.usefixtures("_small_blocks")
def test_cells_and_lines_survive_any_cut_between_batches(saved):
    text = 'x,memo,memo\n1.50,"a\n""b"",\nc", d \n\n2,5" disk,007\n,,\n3,,\n'
    batches = list(read_batches(saved(text), [X], Options()))
    cells = pl.concat(batch.part.cells for batch in batches)
    assert cells.columns == ["x", "memo", "memo_3"]
    assert cells.rows() == [
        ("1.50", 'a\n"b",\nc', " d "),
        ("2", '5" disk', "007"),
        (None, None, None),
        ("3", None, None),
    ]
    np.testing.assert_array_equal(values(saved(text), X), [1.5, 2, np.nan, 3])
    with pytest.raises(DataError, match="line 9 holds 'four'"):
        values(saved(text + "four,,\n"), X)


@pytest.mark.usefixtures("_small_blocks")
def test_the_first_rows_settle_the_spelling_of_every_batch(saved):
    path = saved("x;y\n0,5;a\n" + "1.250;a\n" * 20)
    assert values(path, X).tolist() == [0.5, *[1250] * 20]
    day = Feature("x", Kind.DATE, low=0, high=1, date_order="mdy")
    path = saved("x,y\n13/01/1970,a\n" + "02/01/1970,a\n" * 20)
    assert values(path, day).tolist() == [12 * 86_400, *[86_400] * 20]


@pytest.mark.usefixtures("_small_blocks")
def test_unseen_categories_keep_their_rows_across_batches(saved):
    feature = Feature("x", Kind.CATEGORICAL, ("a",))
    path = saved("x,y\n" + "a,1\n" * 30 + "b,1\n")
    assert read_rows(path, [feature]).unseen == {"x": {30: "b"}}


@pytest.mark.parametrize(("module", "name"), [(parquet, "parquet"), (json_lines, "ndjson")])
def test_typed_files_stream_with_their_types(tmp_path, monkeypatch, module, name):
    monkeypatch.setattr(module, "_CELLS_AT_ONCE", 0)
    frame = pl.DataFrame({"x": np.arange(12_000) / 4, "n": [*[None] * 11_999, 7]})
    getattr(frame, f"write_{name}")(path := tmp_path / f"t.{name}")
    batches = list(read_batches(path, [X], Options()))
    assert len(batches) > 1
    assert pl.concat(batch.part.cells for batch in batches).equals(frame)
    assert read_training(path, "x", Options()).y.tolist() == frame["x"].to_list()


def test_a_file_without_rows_gives_its_columns(saved):
    (batch,) = read_batches(saved("x,y\n"), [X], Options())
    assert (batch.part.cells.columns, batch.rows.n_rows) == (["x", "y"], 0)
