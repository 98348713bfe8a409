"""What kind of feature a column is, where the user has not said."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from dtcore.errors import DataError, quote
from dtcore.model.features import MISSING, Kind, fold, time_seconds
from dtcore.table.columns import CodedColumn, Column, Dates, Numbers

if TYPE_CHECKING:
    from dtcore.table.cells import TextColumn

NUMERIC_PERCENT = 95
"""With this many numbers, dates or times among the known cells, the others are mistakes."""
_MOST_CODES = 20
"""More different values than this are a quantity, and no list of grades."""
_MOST_GAP_WORDS = 5
_GLANCE = 100


def choose_kind(column: Column, notes: list[str]) -> Kind:
    """The kind that the source states, or else the one that the cells show. May add a note."""
    if column.kind is None:
        return _guess(cast("TextColumn", column), notes)
    if column.kind is Kind.CATEGORICAL and isinstance(column, CodedColumn) and not column.nominal:
        return _kind_of_strings(column, notes)
    return column.kind


def padding_note(column: Column) -> str | None:
    """A sentence about a file's text column of many numbers, which leading zeros kept as text."""
    numbers = column.numbers()
    if len(column.counts) < _MOST_CODES / 2 or not _fits(column, numbers):
        return None
    if not cast("TextColumn", column).has_leading_zeros():
        return None
    return (
        f"Column {quote(column.name)} is read as codes, because its numbers have leading zeros. "
        "If they are amounts, give it to --numeric."
    )


def _guess(column: "TextColumn", notes: list[str]) -> Kind:
    kind = None if column.nominal else _ordered_kind(column, notes)
    if kind is not None:
        return kind
    is_boolean = all(
        (word := fold(str(label))) in ("true", "false") or word in MISSING
        for label in column.labels().distinct
    )
    return Kind.BOOLEAN if is_boolean else Kind.CATEGORICAL


def _ordered_kind(column: "TextColumn", notes: list[str]) -> Kind | None:
    """Numeric, date or time, if the cells are. Only the user's pattern makes 20240131 a date."""
    numbers = column.numbers()
    n_numbers, n_others = _n_known(numbers), len(numbers.strays)
    may_be_dates = n_others > n_numbers or "%" in (column.style.date_format or "")
    n_dates, n_undated = column.count_dates() if may_be_dates else (0, 0)
    if n_dates and _nearly_all(n_dates, n_undated):
        return Kind.DATE
    if n_numbers and column.has_leading_zeros():
        return None
    if _fits(column, numbers):
        if (row := column.first_percentage()) is not None and not np.isnan(numbers.values[row]):
            notes.append(
                f"Column {quote(column.name)} holds percentages, so callers must send "
                f"{quote(column.cell(row))} as {numbers.values[row]:g}."
            )
        return Kind.NUMERIC
    found: Numbers | Dates = numbers
    kind = Kind.NUMERIC
    if n_dates > max(n_numbers, min(n_undated, _MOST_CODES)):
        kind, found = Kind.DATE, column.dates()
    elif n_others > n_numbers and any(time_seconds(text) is not None for text in column.glance()):
        kind, found = Kind.TIME, column.times()
    if _fits(column, found):
        return kind
    if _n_known(found) > len(found.strays):
        most = "numbers" if kind is Kind.NUMERIC else f"{kind}s"
        notes.append(
            f"Column {quote(column.name)} is read as text though most of it is {most}: "
            f"{column.holds(int(found.strays[0]))}. If that means no value, give it to --missing."
        )
    return None


def _kind_of_strings(column: CodedColumn, notes: list[str]) -> Kind:
    """A frame's text is categories, unless it is plainly a quantity that was left unconverted.

    One blank cell is enough to make a frame's reader keep a whole column of amounts as text.
    """
    counts = column.counts
    texts = [label for label in counts if isinstance(label, str)]
    n_texts = sum(counts[text] for text in texts)
    if 0 < len(texts) < len(counts) and _nearly_all(sum(counts.values()) - n_texts, n_texts):
        return Kind.NUMERIC
    n_words = sum(not any(map(str.isdigit, text)) for text in texts[:_GLANCE])
    is_codes = len(texts) == len(counts) and all(map(str.isdecimal, texts))
    if is_codes or not texts or n_words > min(_MOST_GAP_WORDS, len(counts) - 2):
        return Kind.CATEGORICAL

    from dtcore.table.cells import text_column

    kind, cells = None, text_column(column.name, list(map(str, counts)))
    with suppress(DataError):  # dates that read in two ways stay text
        kind = _ordered_kind(cells, [])
        if kind is Kind.DATE:
            cells.dates()
        has_gap = kind is Kind.NUMERIC and any(fold(text) in MISSING for text in texts)
        if kind and (len(counts) > _MOST_CODES or (has_gap and _has_fractions(cells.numbers()[0]))):
            notes.append(
                f"Column {quote(column.name)} holds text, and is read as {kind} values. "
                "To keep each as a category, give it to --categorical."
            )
            return kind
    return Kind.CATEGORICAL


def _fits(column: Column, found: Numbers | Dates) -> bool:
    """Whether the cells that were not read are mistakes, or words for a gap, and no categories."""
    if _nearly_all(_n_known(found), len(found.strays)):
        return True
    distinct = np.unique(found.values[~np.isnan(found.values)])
    # Fractions suggest a quantity sooner, but not among mostly words such as "none" and "some".
    seems_measured = _has_fractions(distinct) and _n_known(found) >= len(found.strays)
    if len(distinct) <= (_MOST_CODES / 2 if seems_measured else _MOST_CODES):
        return False
    return len(column.take(found.strays).counts) <= _MOST_GAP_WORDS


def _has_fractions(values: NDArray[Any]) -> bool:
    return bool((values > np.floor(values)).any())


def _n_known(found: Numbers | Dates) -> int:
    return int(np.count_nonzero(~np.isnan(found.values)))


def _nearly_all(n_fitting: int, n_others: int) -> bool:
    return 100 * n_fitting >= NUMERIC_PERCENT * (n_fitting + n_others)
