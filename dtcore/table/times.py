"""The latest rows of a table, on which `--time` scores."""

from typing import NamedTuple

import numpy as np

from dtcore.errors import DataError, quote
from dtcore.model.features import Feature, Kind, Label
from dtcore.model.nodes import Flags
from dtcore.table.columns import Column
from dtcore.table.kinds import choose_kind

_EARLIER_SHARE = 0.75


class Latest(NamedTuple):
    """Which rows are the latest, and the first of their moments as users write it."""

    rows: Flags
    start: Label


def latest_quarter(column: Column) -> Latest:
    """As near to a quarter of the rows as it can be, with all of one moment on one side."""
    kind = choose_kind(column, [])
    if kind is not Kind.DATE and (kind is Kind.NUMERIC or not len(column.numbers().strays)):
        kind, times = Kind.NUMERIC, column.numbers().values
    else:
        kind, times = Kind.DATE, column.dates().values
    if (unknown := ~np.isfinite(times)).any():
        raise DataError(
            f"--time needs a date or a number in every row, but in column {quote(column.name)} "
            f"{column.holds(int(unknown.argmax()))}. Correct the cell, or say with --date-format "
            "how the dates are written."
        )
    moments, n_rows = np.unique(times, return_counts=True)
    if len(moments) < 2:
        raise DataError(
            f"--time needs earlier and later rows, but column {quote(column.name)} has one value "
            "in all of them. Choose another column, or leave it out with --ignore."
        )
    start = moments[1 + np.abs(n_rows.cumsum()[:-1] - _EARLIER_SHARE * len(times)).argmin()]
    return Latest(times >= start, Feature(column.name, kind).decode(float(start)))
