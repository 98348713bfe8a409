"""Tables that were built in code. Their columns keep their types, and numbers are not copied."""

import sys
from collections.abc import Collection, Mapping, Sequence, Set, Sized
from datetime import date, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from dtcore.errors import DataError, quote
from dtcore.model.features import Kind, Label
from dtcore.model.float32 import is_narrow, plain_scalar, widen
from dtcore.model.rows import EXACT
from dtcore.table.columns import (
    LAST_SECOND,
    NO_LABEL,
    ArrayColumn,
    CodedColumn,
    Codes,
    Column,
    DateColumn,
    Float32Column,
    Labels,
)
from dtcore.table.source import Source

if TYPE_CHECKING:
    import polars as pl

_FIRST_DAY, _LAST_DAY = np.datetime64("0001-01-01"), np.datetime64("9999-12-31")


def from_dict(columns: Mapping[Any, Any]) -> Source:
    names, cells = list(map(str, columns)), list(columns.values())
    for name, column in zip(names, cells, strict=True):
        is_flat = isinstance(column, Sized) and getattr(column, "ndim", 1) == 1
        if not is_flat or isinstance(column, str | bytes | Mapping | Set):
            raise DataError(
                f"Column {quote(name)} must be a list or a 1-D array with one value for each row, "
                f"not {quote(column)}."
            )
        if len(column) != len(cells[0]):
            raise DataError(
                f"Columns must be equally long, but {quote(names[0])} has {len(cells[0]):,} "
                f"values and {quote(name)} has {len(column):,}."
            )
    n_rows = len(cells[0]) if cells else 0
    return Source(names, n_rows, lambda at: _column(names[at], cells[at]), typed=True)


def from_records(rows: Sequence[Mapping[Any, Any]]) -> Source:
    """Rows as `POST /predict` takes them. There too, an absent key is no missing value."""
    for at, row in enumerate(rows):
        if differing := row.keys() ^ rows[0].keys():
            raise DataError(
                f"Of rows 0 and {at}, only one has {quote(min(map(str, differing)))}. Give every "
                "row the same keys, with None for a missing value."
            )
    return from_dict({name: [row[name] for row in rows] for name in rows[0]})


def from_pandas(frame: Any) -> Source:
    names = list(map(str, frame.columns))
    series = [each for _, each in frame.items()]  # far quicker than `iloc`
    return Source(names, len(frame), lambda at: _pandas(names[at], series[at]), typed=True)


def from_polars(frame: "pl.DataFrame") -> Source:
    names = frame.columns
    return Source(
        names, len(frame), lambda at: from_series(names[at], frame.to_series(at)), typed=True
    )


def from_matrix(matrix: NDArray[Any], names: Sequence[str]) -> Source:
    """An array with a row for each row, whose columns are known by their order alone."""
    if matrix.ndim != 2 or matrix.shape[1] != len(names):
        raise DataError(
            f"An array must have the shape (rows, {len(names)}), with a column for each feature "
            f"in the model's order, not {matrix.shape}."
        )
    return Source(names, len(matrix), lambda at: _array(names[at], matrix[:, at]), typed=True)


def _column(name: str, cells: Any) -> Column:
    if (polars := sys.modules.get("polars")) and isinstance(cells, polars.Series):
        return from_series(name, cells)
    if (pandas := sys.modules.get("pandas")) and isinstance(cells, pandas.Series):
        return _pandas(name, cells)
    if pandas and isinstance(cells, pandas.Index | pandas.api.extensions.ExtensionArray):
        return _pandas(name, pandas.Series(cells))
    return _array(name, cells) if isinstance(cells, np.ndarray) else _list(name, cells)


def _array(name: str, array: NDArray[Any]) -> Column:
    if array.dtype.kind == "M":
        days = array.astype("M8[D]")
        if ((days < _FIRST_DAY) | (days > _LAST_DAY)).any():
            raise DataError(f"Column {quote(name)} holds a year outside 1 to 9999. Correct it.")
        since = array.astype("M8[us]") - np.datetime64(0, "us")
        return DateColumn(name, Kind.DATE, np.minimum(since / np.timedelta64(1, "s"), LAST_SECOND))
    if array.dtype.kind == "m":
        return ArrayColumn(name, Kind.NUMERIC, array / np.timedelta64(1, "s"))
    if array.dtype.kind not in "biufOUT":
        raise _unsupported(name, array.dtype)
    if is_narrow(array.dtype):
        return Float32Column(name, Kind.NUMERIC, np.asarray(np.ma.filled(array, np.nan)))
    if array.dtype.kind in "OUT" or np.ma.is_masked(array):
        return _list(name, array.tolist())
    kind = Kind.BOOLEAN if array.dtype.kind == "b" else Kind.NUMERIC
    return ArrayColumn(name, kind, np.asarray(array))


def _list(name: str, cells: Sequence[Any]) -> Column:
    types = set(map(type, cells))
    if types <= {np.float32, type(None)} and np.float32 in types:
        return _array(name, np.array(cells, np.float32))
    if types <= {float, np.float64, type(None)}:
        return ArrayColumn(name, Kind.NUMERIC, np.array(cells, np.float64))
    try:
        places = {cell: at for at, cell in enumerate(dict.fromkeys(cells))}
    except TypeError:
        raise _unsupported(name, "lists or other containers") from None
    return _coded(name, places, np.fromiter(map(places.__getitem__, cells), np.intp, len(cells)))


def _pandas(name: str, series: Any) -> Column:
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return _array(name, series.to_numpy())
    if is_narrow(dtype):
        width = getattr(dtype, "subtype", dtype).itemsize
        return _array(name, series.to_numpy(f"f{width}", na_value=np.nan))
    if dtype.name == "category" and is_narrow(dtype.categories.dtype):
        decimals = widen(dtype.categories.to_numpy()).tolist()
        return _coded(name, decimals, series.array.codes, nominal=True)
    if dtype.name == "category":
        return _coded(name, dtype.categories.tolist(), series.array.codes, nominal=True)
    if dtype.name.startswith("period"):
        return _pandas(name, series.dt.to_timestamp())
    if dtype.kind == "M":
        return _array(name, series.to_numpy("M8[us]", na_value=np.datetime64("NaT", "us")))
    if dtype.kind in "iuf":  # past EXACT, floats would merge whole numbers, and so categories
        floats = series.to_numpy(np.float64, na_value=np.nan)
        if dtype.kind == "f" or not (abs(floats) >= EXACT).any():
            return _array(name, floats)
    try:
        codes, distinct = series.array.factorize()
    except TypeError:
        raise _unsupported(name, "lists or other containers") from None
    return _coded(name, distinct.tolist(), codes)


def from_series(name: str, series: "pl.Series") -> Column:
    import polars as pl

    from dtcore.table.texts import code_texts

    dtype, series = series.dtype, series.alias("")  # Polars reads a name like ^a$ as a pattern
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        labels = code_texts(series.cast(pl.String))
        return CodedColumn(name, Kind.CATEGORICAL, labels, nominal=dtype != pl.String)
    if dtype in (pl.Date, pl.Datetime, pl.Duration):
        return _array(name, series.to_numpy())
    if dtype.is_nested():
        raise _unsupported(name, dtype)
    if dtype == pl.Boolean:
        codes = series.cast(pl.Int8).fill_null(NO_LABEL).to_numpy().astype(np.intp)
        return CodedColumn(name, Kind.BOOLEAN, Labels([False, True], codes))
    if dtype.is_float():
        return _array(name, series.to_numpy())
    if dtype.is_numeric():
        floats = series.cast(pl.Float64).to_numpy()
        if not dtype.is_integer() or not (abs(floats) >= EXACT).any():
            return _array(name, floats)
    return _list(name, series.to_list())


def _coded(name: str, cells: Collection[Any], codes: Codes, *, nominal: bool = False) -> Column:
    """A column from its distinct cells, some of which may be missing, and each row's code."""
    labels = [cell if type(cell) is str else _label(name, cell) for cell in cells]
    known = [label for label in labels if label is not None]
    if len(known) < len(labels):
        is_known = np.array([label is not None for label in [*labels, None]])
        codes = np.where(is_known, is_known.cumsum() - 1, NO_LABEL)[codes]
    types = set(map(type, known))
    present = [cell for cell, label in zip(cells, labels, strict=True) if label is not None]
    if types == {bool}:
        kind = Kind.BOOLEAN
    elif nominal:
        kind = Kind.CATEGORICAL
    elif known and all(map(_is_date, present)):
        kind = Kind.DATE
    elif known and all(isinstance(cell, time) for cell in present):
        kind = Kind.TIME
    else:
        kind = Kind.CATEGORICAL if str in types else Kind.NUMERIC
    return CodedColumn(name, kind, Labels(known, codes), nominal=nominal)


def _is_date(cell: Any) -> bool:
    return isinstance(cell, date | np.datetime64) or type(cell).__name__ == "Period"


def _label(name: str, cell: Any) -> Label | None:
    """A cell as a plain Python value."""
    if isinstance(cell, str):
        return str.__str__(cell)
    if isinstance(cell, bool | np.bool_):
        return bool(cell)
    if isinstance(cell, np.timedelta64):  # which NumPy counts among its integers
        return _label(name, cell / np.timedelta64(1, "s"))
    if isinstance(cell, int | np.integer):
        if abs(int(cell)) > sys.float_info.max:
            raise DataError(f"Column {quote(name)} holds a number too large for float64. Scale it.")
        return int(cell)
    if isinstance(cell, np.float32 | np.float16):
        cell = plain_scalar(cell)
    if isinstance(cell, Real | Decimal):
        return None if cell != cell else float(cell)
    if cell is None or type(cell).__name__ in ("NAType", "NaTType"):  # pandas.NA and pandas.NaT
        return None
    if isinstance(cell, np.datetime64):
        return _label(name, cell.astype("M8[us]").item())
    if isinstance(cell, date):
        return cell.isoformat().removesuffix("T00:00:00")
    if isinstance(cell, time):
        return cell.isoformat()
    if isinstance(cell, timedelta):
        return cell.total_seconds()
    if type(cell).__name__ == "Period":
        return _label(name, cell.start_time)
    if type(cell).__name__ == "Interval":
        return str(cell)
    raise _unsupported(name, type(cell).__name__)


def _unsupported(name: str, found: object) -> DataError:
    return DataError(
        f"Column {quote(name)} holds {found}, but a tree reads numbers, dates, text and "
        "booleans. Convert the column, or leave it out with --ignore."
    )
