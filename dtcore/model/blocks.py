"""Many rows at once, column by column: a short cut to what `RowReader` says of the plain ones.

A row is *plain* if reading it alone would give no problem, and no warning but the one that
`transpose` gives for all and those for its `far` values. This may pass over a plain row, which is
then read alone, but it never vouches for any other.
"""

import math
import struct
from collections.abc import Sequence
from itertools import chain
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.model.float32 import widen
from dtcore.model.nodes import Flags, Floats
from dtcore.model.rows import EXACT, Column, Row, RowReader, unknown_warning

Cells = list[Any] | NDArray[Any]
"""One feature's values: those of JSON, or an array of numbers in which NaN is missing."""
Sheet = list[Cells] | NDArray[Any]
"""The cells of each feature in turn. One array of numbers is (n_features, n_rows), in any order."""

_NOT_PLAIN = math.inf
_FLOAT32_STEP = float(np.finfo(np.float32).eps)
_NUMBERS = {float, int, type(None)}


class Block(NamedTuple):
    """Rows that were read together. Only the plain ones have meaningful values.

    Attributes:
        values: (n_features, n_rows) in either order; as in `Row`, but for the `narrow` features.
        shown: For each feature, what a path reports.
        narrow: The features that came as float32, and stand for what `widen` makes of them.
        complete: Every row is known to be plain, with no value missing.
        far: If there are any, which `values` are far outside their range in training.
    """

    values: Floats
    shown: Sheet
    plain: Flags
    narrow: Flags
    complete: bool = False
    far: Flags | None = None

    @classmethod
    def of(cls, values: Floats) -> "Block":
        """Rows that are encoded already, and only to be walked."""
        n_features, n_rows = values.shape
        return cls(values, [], np.ones(n_rows, np.bool_), np.zeros(n_features, np.bool_))


class Transposed(NamedTuple):
    """Rows by feature, with the cells of their id column if they have it, and their warnings."""

    columns: Sheet
    ids: list[Any] | None
    warnings: list[str]


class BlockReader:
    """Reads blocks by the rules of one `RowReader`."""

    def __init__(self, reader: RowReader, *, strict: bool = False) -> None:
        self._match_names, self._strict = reader.match_names, strict
        self._columns, self._id_column = reader.columns, reader.id_column
        self._names = [column.feature.name for column in self._columns]
        self._all_numeric = all(column.takes_any_number for column in self._columns)
        self._may_be_missing = np.array([[not column.expects_value] for column in self._columns])
        self._least = np.array([[max(column.least, -EXACT)] for column in self._columns])
        self._most = np.array([[min(column.most, EXACT)] for column in self._columns])
        self._usual_for_all = self._least.max(initial=-EXACT), self._most.min(initial=EXACT)

    def transpose(self, rows: Sequence[Any]) -> Transposed:
        """Rows as columns. A row with other keys than the first and the last is not plain."""
        found, warnings = self._keys(rows)
        keys = list(found.values())
        width = len(keys)
        all_keys = list(rows[0]) if warnings else None  # in order, as the warning lists them
        # The first key is repeated because a getter of one item would not give a tuple.
        pick = itemgetter(*keys, keys[0])
        unreadable: tuple[object, ...] = ([],) * (width + 1)

        def cells_of(row: Any) -> Any:
            try:
                fits = list(row) == all_keys if all_keys else len(row) == width
                return pick(row) if fits else unreadable
            except (KeyError, TypeError):
                return unreadable

        cells = list(chain.from_iterable(map(cells_of, rows)))
        columns = {name: cells[index :: width + 1] for index, name in enumerate(found)}
        ids = None if self._id_column is None else columns.get(self._id_column)
        return Transposed([columns[name] for name in self._names], ids, warnings)

    def _keys(self, rows: Sequence[Any]) -> tuple[dict[str, str], list[str]]:
        """The key of each column, as the first and the last row both have it; and any warning."""
        first, last = rows[0], rows[-1]
        if type(first) is type(last) is dict and first.keys() == last.keys():
            keys, unknown = self._match_names({key: key for key in first})
            if keys.keys() >= set(self._names) and not (unknown and self._strict):
                return keys, [unknown_warning(unknown)] if unknown else []
        return {name: name for name in self._names}, []

    def read(self, columns: Sheet) -> Block:
        """Check columns of one length, given in the order of the features."""
        with np.errstate(invalid="ignore"):  # converting a signalling NaN
            values, shown, narrow = self._convert(columns)
        least, most = self._usual_for_all
        if (values.min() > least and values.max() < most) or (
            usual := (values > self._least) & (values < self._most)
        ).all():
            return Block(values, shown, np.ones(values.shape[1], np.bool_), narrow, complete=True)
        usable = usual | (np.isnan(values) & self._may_be_missing)
        if usable.all():
            return Block(values, shown, usable.all(axis=0), narrow)
        # A value so near a bound that a float32's decimal could be across it is left to `Column`.
        beyond = np.maximum(self._least - values, values - self._most)
        far = (beyond > np.abs(values) * _FLOAT32_STEP) & (np.abs(values) < EXACT)
        return Block(
            values, shown, (usable | far).all(axis=0), narrow, far=far if far.any() else None
        )

    def _convert(self, columns: Sheet) -> tuple[Floats, Sheet, Flags]:
        narrow = np.zeros(len(columns), np.bool_)
        if self._all_numeric and not isinstance(columns, list):
            narrow[:] = columns.dtype.type is np.float32
            return columns.astype(np.float64), columns, narrow
        values, shown = np.empty((len(columns), len(columns[0]))), list(columns)
        for index, (column, cells) in enumerate(zip(self._columns, columns, strict=True)):
            if not column.takes_any_number:
                values[index], shown[index] = _read_distinct(column, as_json(cells))
            elif isinstance(cells, list):
                values[index] = _numbers(cells)
            else:
                values[index], narrow[index] = cells, cells.dtype.type is np.float32
        return values, shown, narrow


def as_json(cells: Cells) -> list[Any]:
    """The cells as a caller would send them in rows."""
    if isinstance(cells, list):
        return cells
    numbers = (widen(cells) if cells.dtype == np.float32 else cells).tolist()
    return [None if number != number else number for number in numbers]


def as_floats(cells: list[Any]) -> Floats | None:
    """JSON's numbers, with NaN for null, or None if there is anything else among them."""
    try:
        numbers = np.frombuffer(struct.Struct(f"{len(cells)}d").pack(*cells))
    except struct.error:
        return np.array(cells, np.float64) if set(map(type, cells)) <= _NUMBERS else None
    # Packing is several times as fast as NumPy's conversion, but takes true for 1.
    suspects = ((numbers == 0) | (numbers == 1)).nonzero()[0].tolist()
    return None if bool in set(map(type, map(cells.__getitem__, suspects))) else numbers


def _numbers(cells: list[Any]) -> Floats:
    if (numbers := as_floats(cells)) is not None:
        return numbers
    return np.array([cell if type(cell) in _NUMBERS else _NOT_PLAIN for cell in cells], np.float64)


def _read_distinct(column: Column, cells: list[Any]) -> tuple[list[float], list[Any]]:
    """The values and how they are shown. The column's own rules read each distinct cell once."""
    keys: Sequence[object] = cells
    if not set(map(type, cells)) <= {str, type(None)}:
        # 1, 1.0 and true are one key of a dict, and a list is none.
        keys = [None if isinstance(cell, list | dict) else repr(cell) for cell in cells]
    values, shown = {}, {}
    for key, cell in dict(zip(keys, cells, strict=True)).items():
        row = Row([], [], [], [])
        value, shown[key] = column.read(cell, row, reject_unseen=False)
        is_plain = not (row.problems or row.warnings) or column.is_far(value)
        values[key] = value if is_plain else _NOT_PLAIN
    return list(map(values.__getitem__, keys)), list(map(shown.__getitem__, keys))
