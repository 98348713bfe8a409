"""The latest rows of a table, on which `--time` scores."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.errors import DataError, quote
from dtcore.model.features import Feature, Kind, Label
from dtcore.model.nodes import Flags
from dtcore.table.columns import Column
from dtcore.table.kinds import choose_kind

_EARLIER_SHARE = 0.75
_YEARS = range(1950, 2100)


class Latest(NamedTuple):
    """Which rows are the latest, and the first of their moments as users write it."""

    rows: Flags
    start: Label


def latest_quarter(column: Column) -> Latest:
    """As near to a quarter of the rows as it can be, with all of one moment on one side."""
    feature, times = _read(column)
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
    if feature.kind is Kind.NUMERIC and _end_in_years(moments):
        raise DataError(
            f"--time would sort column {quote(column.name)} as numbers, but they look like dates "
            f"that end in the year: {column.holds(0)}. Put the year first or, in a text file, "
            "say how they are written, as in --date-format %m.%Y or --date-format %d%m%Y."
        )
    start = moments[1 + np.abs(n_rows.cumsum()[:-1] - _EARLIER_SHARE * len(times)).argmin()]
    return Latest(times >= start, feature.decode(float(start)))


def _end_in_years(numbers: NDArray[Any]) -> bool:
    """Whether these are dates like 09.2024, 92024 or 31012024, which sort by month or day."""
    if np.abs(numbers).max() < 13 and (numbers % 1).any():
        numbers = (numbers * 10_000).round(6)
    head, year = np.divmod(numbers, 10_000)
    is_month, is_day_and_month = (head >= 1) & (head <= 12), (head >= 101) & (head <= 3112)
    is_year = np.isin(year, _YEARS)
    return bool(np.ptp(head) and is_year.all() and (is_month.all() or is_day_and_month.all()))


def _read(column: Column) -> tuple[Feature, NDArray[Any]]:
    """Each row's moment as a number, NaN if it has none, and the feature that spells those."""
    kind = choose_kind(column, [])
    if kind is Kind.NUMERIC or (kind is not Kind.DATE and not len(column.numbers().strays)):
        return Feature(column.name, Kind.NUMERIC), column.numbers().values
    return Feature(column.name, Kind.DATE), column.dates().values
