"""A raw column as the values of a feature. Training and prediction share this one encoder."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.errors import DataError, quote
from dtcore.model.features import MISSING, Feature, Kind, Label, fold
from dtcore.model.rows import EXACT
from dtcore.table.columns import Column, Dates, Numbers, token_numbers

# Only what reads back as it was written, so that 007 and 1.10 stay apart from 7 and 1.1.
_WHOLE = re.compile(r"(-?(?:0|[1-9][0-9]{0,17}))(?:\.0+)?")
_FRACTION = re.compile(r"-?(?:0|[1-9][0-9]{0,14})\.[0-9]{0,16}[1-9]")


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
    found = read_ordered(column, feature)
    # A column that was empty in training is numeric only for want of a kind, and no split reads it.
    if len(found.strays) and not (feature.n_missing and feature.low is None):
        raise _stray(column, int(found.strays[0]), feature.kind)
    values = found.values
    # -200 may be written -200,0.
    if feature.kind is Kind.NUMERIC and (numbers := token_numbers(feature)):
        values = np.where(np.isin(values, numbers), np.nan, values)
    return Encoded(values, {})


def read_ordered(column: Column, feature: Feature) -> Numbers | Dates:
    """The cells as the numbers, dates or times that a feature takes."""
    if feature.kind is Kind.DATE:
        return column.dates(feature.date_order)
    return column.times() if feature.kind is Kind.TIME else column.numbers(feature.decimal_mark)


def _stray(column: Column, row: int, kind: Kind) -> DataError:
    what = "is numeric" if kind is Kind.NUMERIC else f"holds {kind}s"
    spelling = " say with --date-format how the dates are written," if kind is Kind.DATE else ""
    return DataError(
        f"Column {quote(column.name)} {what}, but {column.holds(row)}. Correct or empty the "
        f"cell,{spelling} or train with that value under --missing or the column under "
        "--categorical."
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
    levels = levels_of(distinct, feature)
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


def level_of(label: Label, feature: Feature) -> int | None:
    """The level that a cell or an option spells, or None if the feature has no such category."""
    level = feature.level_of(label)
    return levels_of([label], feature)[0] if level is None else level


def levels_of(labels: Sequence[Label], feature: Feature) -> list[int | None]:
    """Each label's level, by its spelling or else by the number that it spells.

    Files and frames lose types: 1 comes back as "+1" or "1.0", and "007" or true as a number.
    Two texts that spell one number stay apart.
    """
    levels = list(map(feature.level_of, labels))
    of_texts = not feature.categories or isinstance(feature.categories[0], str)
    unmatched = {
        at: label
        for at, label in enumerate(labels)
        if levels[at] is None and not (of_texts and isinstance(label, str))
    }
    if unmatched:
        by_number = defaultdict(list)
        for level, number in enumerate(_numbers_of(feature.categories, feature)):
            by_number[number].append(level)
        numbers = _numbers_of(list(unmatched.values()), feature)
        for at, number in zip(unmatched, numbers, strict=True):
            if number is not None and len(by_number[number]) == 1:
                levels[at] = by_number[number][0]
    return levels


def _numbers_of(labels: Sequence[Label], feature: Feature) -> list[int | float | None]:
    """The number that each label is, or that a numeric column would read it as."""
    numbers = [spelled_number(label) if isinstance(label, str) else label for label in labels]
    texts = {
        at: label
        for at, label in enumerate(labels)
        if isinstance(label, str) and any(map(str.isdigit, label))
    }
    if texts:
        from dtcore.table.cells import text_column

        column = text_column(feature.name, list(texts.values()), feature.decimal_mark)
        for at, number in zip(texts, column.numbers().values.tolist(), strict=True):
            if abs(number) < EXACT:
                numbers[at] = number
    return numbers
