"""What training records about a column: first how to read it, then what it held."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np

from dtcore.errors import DataError, quote
from dtcore.model.features import Feature, Kind, Label, fold, label_text
from dtcore.model.nodes import Floats
from dtcore.table.columns import DAY, Column
from dtcore.table.encode import level_of, spelled_number, spells_token
from dtcore.table.rounding import rounded_summary
from dtcore.table.table import MAX_CATEGORIES
from dtcore.table.tokens import missing_among


def declare(column: Column, tokens: tuple[str, ...], keep_case: bool) -> tuple[Column, Feature]:
    """The column without the user's missing tokens, and the start of its feature."""
    blank = Feature(column.name, Kind.NUMERIC, missing_tokens=tokens, keep_case=keep_case)
    return (column.without_tokens(blank) if tokens else column), blank


def define(column: Column, kind: Kind, blank: Feature) -> tuple[Feature, tuple[str, ...]]:
    """The feature that reads a column as this kind, and the usual tokens found in it."""
    keep_case = blank.keep_case and kind is Kind.CATEGORICAL
    feature = Feature(blank.name, kind, missing_tokens=blank.missing_tokens, keep_case=keep_case)
    if kind is Kind.DATE:
        dates = column.dates()
        return replace(feature, date_order=dates.order), dates.tokens
    if kind is Kind.TIME:
        return feature, column.times().tokens
    if kind is Kind.NUMERIC:
        if column.kind is not None:
            return feature, ()
        numbers = column.numbers()
        return replace(feature, decimal_mark=numbers.mark), numbers.tokens
    counts = dict(column.counts)
    if feature.missing_tokens:
        counts = {k: n for k, n in counts.items() if not spells_token(k, column, feature)}
    tokens = tuple(missing_among(list(map(str, counts)))) if column.kind is None else ()
    for token in tokens:
        del counts[token]
    if kind is Kind.BOOLEAN:
        return replace(feature, categories=(False, True)), tokens
    categories = _as_numbers(column, list(counts)) or _as_texts(column, counts, keep_case)
    if len(categories) > MAX_CATEGORIES:
        raise DataError(
            f"Column {quote(column.name)} has {len(categories):,} categories, and the most is "
            f"{MAX_CATEGORIES:,}. Group them, or leave the column out with --ignore."
        )
    return replace(feature, categories=categories), tokens


def with_statistics(feature: Feature, column: Column, values: Floats) -> Feature:
    """The feature with what its encoded training values show. Rows count, not weights."""
    if feature.nominal:
        counts = [0] * len(feature.categories)
        for label, n in column.counts.items():
            if (level := level_of(label, feature)) is not None:
                counts[level] += n
        commonest = float(np.argmax(counts)) if any(counts) else None
        return replace(feature, typical=commonest, n_missing=len(values) - sum(counts))
    # One sort gives everything, and unlike a partition is not slow on a column of many ties.
    ordered = np.sort(values)
    n_known = int(ordered.searchsorted(np.nan))
    if n_known == 0:
        return replace(feature, n_missing=len(values))
    known = ordered[:n_known]
    low, high = float(known[0]), float(known[-1])
    if math.isinf(low) or math.isinf(high):
        raise _infinite(column, int(np.isinf(values).argmax()))
    unit = DAY if feature.temporal else 1
    units = known if unit == 1 else known / unit
    whole = low % unit == high % unit == 0 and bool((units == np.floor(units)).all())
    low, typical, high = rounded_summary(known, is_date=feature.temporal, whole=whole)
    n_missing = len(values) - n_known
    return replace(feature, low=low, high=high, typical=typical, whole=whole, n_missing=n_missing)


def near_twins(feature: Feature) -> str | None:
    """A warning if two categories differ only as a slip would make them: in case, or at an end."""
    texts: dict[str, str] = {}
    for text in (label for label in feature.categories if isinstance(label, str)):
        bare = fold(text, keep_case=feature.keep_case).rstrip(".,;:!。")
        if texts.setdefault(bare, text) != text:
            return (
                f"Warning: in column {quote(feature.name)}, {quote(text)} and {quote(texts[bare])} "
                "are two categories. If they mean the same, correct the cells."
            )
    return None


def _as_numbers(column: Column, labels: list[Label]) -> tuple[Label, ...]:
    """The labels as integers or else as floats; nothing if that would misname or merge any."""
    numbers: set[int | float] = set()
    for label in labels:
        number = spelled_number(label) if isinstance(label, str) and column.kind is None else label
        if number is None or isinstance(number, str | bool):
            return ()
        if math.isinf(number):
            distinct, codes = column.labels()
            raise _infinite(column, int((codes == distinct.index(label)).argmax()))
        numbers.add(number)
    if all(number == int(number) and abs(number) < 2**63 for number in numbers):
        return tuple(sorted(map(int, numbers)))
    return tuple(sorted(map(float, numbers))) if all(abs(x) < 2**53 for x in numbers) else ()


def _as_texts(column: Column, counts: dict[Label, int], keep_case: bool) -> tuple[Label, ...]:
    """One name for each group of a file's spellings: the commonest, or the first on a tie.

    What a frame holds apart stays apart.
    """
    texts: Counter[str] = Counter()
    for label, n in counts.items():
        is_whole = isinstance(label, float) and label.is_integer()
        texts[label_text(int(label) if is_whole else label)] += n
    if column.kind is not None:
        return tuple(sorted(texts))
    names: dict[str, str] = {}
    for text in sorted(texts, key=lambda text: (-texts[text], text)):
        names.setdefault(fold(text, keep_case=keep_case), text)
    return tuple(sorted(names.values()))


def _infinite(column: Column, row: int) -> DataError:
    return DataError(
        f"Training needs finite numbers, but in column {quote(column.name)} {column.holds(row)}. "
        "Correct or empty the cell."
    )
