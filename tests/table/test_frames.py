import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

from dtcore import DataError
from dtcore.options import Options
from dtcore.table import read_rows, read_training

COLUMNS = {
    "size": [1.5, None, 4.0, 2.0],
    "count": [3, 1, None, 3],
    "colour": ["red", None, "Blue", "red"],
    "owner": [True, None, False, True],
    "account": [2**60, 2**60 + 1, None, 2**60],
    "y": [1, 0, 1, 0],
}
NAN = np.nan
ENCODED = [[1.5, NAN, 4, 2], [3, 1, NAN, 3], [1, NAN, 0, 1], [1, NAN, 0, 1], [0, 1, NAN, 0]]
OPTIONS = Options(categorical=("account",))
FORMS = {
    "lists": lambda: COLUMNS,
    "arrays": lambda: {name: np.array(cells, object) for name, cells in COLUMNS.items()},
    "pandas objects": lambda: pd.DataFrame(COLUMNS, dtype=object),
    "pandas nullable": lambda: pd.DataFrame({n: pd.array(cells) for n, cells in COLUMNS.items()}),
    "pandas category": lambda: COLUMNS | {"colour": pd.Categorical(COLUMNS["colour"])},
    "polars": lambda: pl.DataFrame(COLUMNS),
    "polars category": lambda: pl.LazyFrame(COLUMNS).cast({"colour": pl.Categorical}),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_table_reads_alike(form):
    table = read_training(FORMS[form](), "y", OPTIONS)
    np.testing.assert_array_equal(table.values, ENCODED)
    assert repr([feature.categories for feature in (*table.features, table.target)]) == repr(
        [(), (), ("Blue", "red"), (False, True), (2**60, 2**60 + 1), (0, 1)]
    )
    assert [(f.low, f.typical, f.high, f.whole, f.n_missing) for f in table.features[:3]] == [
        (1.5, 2, 4, False, 1),
        (1, 3, 3, True, 1),
        (None, 1, None, False, 1),
    ]
    np.testing.assert_array_equal(read_rows(FORMS[form](), table.features).values, ENCODED)


@pytest.mark.parametrize("form", [dict, pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("n_rows", [0, 2])
def test_columns_without_values_fit_any_kind(form, n_rows):
    features = read_training(COLUMNS, "y", OPTIONS).features
    rows = read_rows(form({name: [None] * n_rows for name in COLUMNS}), features)
    np.testing.assert_array_equal(rows.values, np.full((5, n_rows), NAN))


def test_rows_of_weight_0_supply_a_class_but_no_level():
    data = {"c": ["a", "b", "z"], "x": [1, 2, np.inf], "w": [1, 2, 0], "y": ["n", "y", "rare"]}
    table = read_training(data, "y", Options(weight="w"))
    assert table.features[0].categories == ("a", "b")
    assert table.target.categories == ("n", "rare", "y")
    assert table.weight.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"w": [1, -1]}, "row 1 holds -1"),
        ({"w": [1, None]}, "row 1 holds no value"),
        ({"w": [0, 0]}, "add up to 0"),
        ({"x": [1, np.inf]}, "row 1 holds inf"),
        ({"y": [1, np.inf]}, "row 1 holds inf"),
        ({"y": [None, None]}, "no value in any row"),
        ({"x": [1]}, "equally long"),
        ({"x": 1}, "1-D array"),
        ({"x": [[1], [2]]}, "containers"),
    ],
)
def test_unusable_columns_are_refused(change, message):
    with pytest.raises(DataError, match=message):
        read_training({"x": [1, 2], "w": [1, 1], "y": [0, 1]} | change, "y", Options(weight="w"))


def test_rows_match_by_spelling_and_record_what_is_unseen():
    features = read_training({"Colour": ["red", "blue"], "y": [0, 1]}, "y", Options()).features
    rows = read_rows({"colour ": ["RED", "green", None]}, features)
    np.testing.assert_array_equal(rows.values, [[1, NAN, NAN]])
    assert rows.unseen == {"Colour": {1: "green"}}


def test_float_rows_are_not_copied():
    features = read_training({"a": [0.5], "b": [0.5], "y": [0]}, "y", Options()).features
    matrix = np.array([[1, np.inf], [3, 4]])
    for data in (matrix, {"b": matrix[:, 1], "a": matrix[:, 0]}):
        rows = read_rows(data, features)
        assert all(np.shares_memory(column, matrix) for column in rows.columns)
        np.testing.assert_array_equal(rows.values, matrix.T)


def test_a_dict_needs_no_table_library():
    script = (
        "import sys; from dtcore.options import Options; from dtcore.table import read_training;"
        "read_training({'x': [0.5, 1.5], 'c': ['a', 'b'], 'y': [0, 1]}, 'y', Options());"
        "print({'polars', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
