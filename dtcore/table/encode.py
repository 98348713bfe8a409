"""A raw column as the values of a feature. Training and prediction share this one encoder."""

import re
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.errors import DataError, quote
from dtcore.model.features import MISSING, Feature, Kind, Label, fold
from dtcore.table.columns import Column, token_numbers

# Only what reads back as it was written, so that 007 and 1.10 stay apart from 7 and 1.1.
_WHOLE = re.compile(r"(-?(?:0|[1-9][0-9]{0,17}))(?:\.0+)?")
_FRACTION = re.compile(r"-?(?:0|[1-9][0-9]{0,14})\.[0-9]{0,16}[1-9]")
_DIGITS = re.compile("[0-9]{1,18}")


class Encoded(NamedTuple):
    """A column's values, as `dtcore.model.features` describes them.

    Attributes:
        values: Of any real type, and maybe the caller's own memory.
        unseen: By row, each category that the feature does not have. Its value is NaN.
    """

    values: NDArray[Any]
    unseen: dict[int, Label]


def encode(column: Column, feature: Feature) -> Encoded:
    """Read a column as a feature. A cell that cannot be of the feature's kind is an error."""
    if feature.open:
        return Encoded(np.full(len(column.labels().codes), np.nan), {})
    if feature.missing_tokens:
        column = column.without_tokens(feature)
    if feature.nominal:
        return _levels(column, feature)
    is_date = feature.kind is Kind.DATE
    found = column.dates(feature.date_order) if is_date else column.numbers(feature.decimal_mark)
    # A column that was empty in training is numeric only for want of a kind, and no split reads it.
    if len(found.strays) and not (feature.n_missing and feature.low is None):
        raise _stray(column, int(found.strays[0]), is_date)
    values = found.values
    if not is_date and (numbers := token_numbers(feature)):  # -200 may be written -200,0
        values = np.where(np.isin(values, numbers), np.nan, values)
    return Encoded(values, {})


def _stray(column: Column, row: int, is_date: bool) -> DataError:
    if is_date:
        return DataError(
            f"Column {quote(column.name)} holds dates, but {column.holds(row)}. Correct or empty "
            "the cell, or say with --date-format how the dates are written."
        )
    return DataError(
        f"Column {quote(column.name)} is numeric, but {column.holds(row)}. Correct or empty the "
        "cell, or train with that value under --missing or the column under --categorical."
    )


def spells_token(label: Label, column: Column, feature: Feature) -> bool:
    """Whether a file's text spells a number that means missing, as 9.0 does 9."""
    is_text = column.kind is None and isinstance(label, str)
    return is_text and feature.means_missing(spelled_number(str(label)))


def spelled_number(text: str) -> int | float | None:
    """The number that a category's text plainly spells, if any."""
    if whole := _WHOLE.fullmatch(text):
        return int(whole[1])
    return float(text) if _FRACTION.fullmatch(text) else None


def _levels(column: Column, feature: Feature) -> Encoded:
    distinct, codes = column.labels()
    levels = [level_of(label, feature) for label in distinct]
    if None in levels and column.kind is Kind.NUMERIC:
        padded = _padded_codes(feature)
        levels = [padded.get(label, level) for label, level in zip(distinct, levels, strict=True)]
    values = np.array([*levels, None], np.float64).take(codes)
    is_unseen = [
        level is None
        and not (column.kind is None and fold(str(label)) in MISSING)
        and not spells_token(label, column, feature)
        for label, level in zip(distinct, levels, strict=True)
    ]
    if not any(is_unseen):
        return Encoded(values, {})
    rows = np.flatnonzero(np.array([*is_unseen, False])[codes])
    labels = map(distinct.__getitem__, codes[rows].tolist())
    return Encoded(values, dict(zip(rows.tolist(), labels, strict=True)))


def _padded_codes(feature: Feature) -> dict[Label, int]:
    """The levels of codes such as 007, by the numbers that a frame's reader has made of them."""
    levels = defaultdict(list)
    for level, label in enumerate(feature.categories):
        if isinstance(label, str) and _DIGITS.fullmatch(label):
            levels[int(label)].append(level)
    return {number: found[0] for number, found in levels.items() if len(found) == 1}


def level_of(label: Label, feature: Feature) -> int | None:
    """The level that a cell spells, or None if the feature has no such category."""
    level = feature.level_of(label)
    if level is not None:
        return level
    # Files and arrays lose types: 3 comes back as "3.0", and true as 1.
    number = spelled_number(label) if isinstance(label, str) else label
    if feature.kind is Kind.BOOLEAN:
        return int(number) if number is not None and number in (0, 1) else None
    if number is None or not feature.categories or isinstance(feature.categories[0], str):
        return None
    return feature.level_of(int(number) if isinstance(number, bool) else number)
