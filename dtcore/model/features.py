"""The columns that a tree was trained on.

Inside, every value is a float64: a number as it is, a date as UTC seconds, a time as seconds since
midnight, a category or a boolean as its *level* (its index in `Feature.categories`), and a missing
value as NaN.
"""

import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from functools import cached_property
from typing import Any, Literal

Label = str | int | float | bool
"""A category or a class, in the type that it had in training."""

MISSING = frozenset({"", "?", ".", "na", "n/a", "#n/a", "nan", "null"})
"""Folded texts of a table. All of them are missing in a column of numbers or dates."""

TIME_PATTERN = r"^([0-9]{1,2}):([0-5][0-9])(?::([0-5][0-9](?:\.[0-9]+)?))? ?(?:([aApP])[mM])?$"
"""A time of day. Its hours may pass 24, as those of a timetable or a stopwatch do."""

_TIME = re.compile(TIME_PATTERN)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Kind(StrEnum):
    NUMERIC = "numeric"
    CATEGORICAL = "categorical"
    BOOLEAN = "boolean"
    DATE = "date"
    TIME = "time"


class Task(StrEnum):
    CLASSIFICATION = "classification"
    REGRESSION = "regression"


def fold(text: str, *, keep_case: bool = False) -> str:
    """The spelling rule: texts that fold alike are one category, or name one column."""
    if text.isascii():
        return text.strip() if keep_case else text.strip().lower()
    text = unicodedata.normalize("NFKC", text).strip()
    return text if keep_case else unicodedata.normalize("NFKC", text.casefold())


def label_text(label: Label) -> str:
    """A category or class as text: a key of `probabilities`, or a cell of a file."""
    return str(label).lower() if isinstance(label, bool) else str(label)


def date_text(seconds: float) -> str:
    """UTC seconds in ISO 8601, without the time of day when that is midnight."""
    moment = _EPOCH + timedelta(seconds=seconds)
    return moment.isoformat().removesuffix("T00:00:00+00:00").replace("+00:00", "Z")


def time_text(seconds: float) -> str:
    """Seconds since midnight as 13:05, or with its seconds if it has any."""
    minutes, micros = divmod(round(seconds * 1e6), 60_000_000)
    rest = f":{micros / 1e6:09.6f}".rstrip("0").rstrip(".") if micros else ""
    return f"{minutes // 60:02}:{minutes % 60:02}{rest}"


def time_seconds(text: str) -> float | None:
    """The seconds since midnight that a text such as 13:05 or 1:05:30 PM spells, if any."""
    if (found := _TIME.fullmatch(text)) is None:
        return None
    hours, half = int(found[1]), found[4]
    if half:
        if hours > 12:
            return None
        hours = hours % 12 + 12 * (half in "pP")
    return 3600 * hours + 60 * int(found[2]) + float(found[3] or 0)


@dataclass(frozen=True)
class Feature:
    """One column: how to read it, and what training saw in it. The target is described by one too.

    Attributes:
        categories: Sorted and all of one type; `(False, True)` for a boolean.
        low, high: The range of a number or date, rounded outward; None if no value was known.
        typical: The rounded median, or the commonest level; None if no value was known.
        whole: Every number was an integer, or every date fell on midnight.
        n_missing: Training rows without a value.
        missing_tokens: Values that the user declared to mean missing, as typed.
        keep_case: Categories that differ in case are different.
        decimal_mark, date_order: How the training file spelled its values, if that is known.
        open: A categorical feature that no split reads. It lists no categories and takes any.
    """

    name: str
    kind: Kind
    categories: tuple[Label, ...] = ()
    low: float | None = None
    high: float | None = None
    typical: float | None = None
    whole: bool = False
    n_missing: int = 0
    missing_tokens: tuple[str, ...] = ()
    keep_case: bool = False
    decimal_mark: Literal[".", ","] | None = None
    date_order: Literal["ymd", "dmy", "mdy"] | None = None
    open: bool = False

    @property
    def nominal(self) -> bool:
        """Whether values are levels, which have no order."""
        return self.kind in (Kind.CATEGORICAL, Kind.BOOLEAN)

    @property
    def temporal(self) -> bool:
        """Whether values are seconds, which users write as a date or a time."""
        return self.kind in (Kind.DATE, Kind.TIME)

    def level_of(self, label: Label) -> int | None:
        """The level that `label` spells, or None if training never saw it.

        An exact match comes first, then the spelling rule. 3, 3.0 and "3" are the same.
        """
        if isinstance(label, float) and label.is_integer():
            label = int(label)
        text = label_text(label)
        level = self._levels.get(text)
        if level is None:
            return self._folded_levels.get(fold(text, keep_case=self.keep_case))
        return level

    def means_missing(self, value: object) -> bool:
        """Whether a value is one of `missing_tokens`: text by its spelling, a number by value."""
        if isinstance(value, str | bool):
            return fold(label_text(value), keep_case=self.keep_case) in self.missing_values
        return isinstance(value, int | float) and value in self.missing_values

    @cached_property
    def missing_values(self) -> frozenset[str | float]:
        """Each of `missing_tokens` folded, and the number that it spells, if any."""
        values: set[str | float] = set()
        for token in self.missing_tokens:
            values.add(fold(token, keep_case=self.keep_case))
            with suppress(ValueError):
                values.add(float(token.replace(self.decimal_mark or ".", ".")))
        return frozenset(values)

    def decode(self, value: float) -> Label:
        """A known float64 value as users write it."""
        if self.nominal:
            return self.categories[int(value)]
        if self.kind is Kind.DATE:
            return date_text(value)
        if self.kind is Kind.TIME:
            return time_text(value)
        return int(value) if value.is_integer() and abs(value) < 2**53 else value

    def summary(self) -> dict[str, Any]:
        """What a caller must know to send this feature."""
        summary: dict[str, Any] = {"name": self.name, "kind": self.kind.value}
        if self.nominal:
            summary["categories"] = list(self.categories)
        else:
            summary["min"] = None if self.low is None else self.decode(self.low)
            summary["max"] = None if self.high is None else self.decode(self.high)
        if self.open:
            summary["open"] = True
        if self.missing_tokens:
            summary["missing_tokens"] = list(self.missing_tokens)
        return summary

    @cached_property
    def _levels(self) -> dict[str, int]:
        levels = {label_text(label): level for level, label in enumerate(self.categories)}
        return levels | {
            str(int(label)): level
            for level, label in enumerate(self.categories)
            if isinstance(label, float) and label.is_integer()
        }

    @cached_property
    def _folded_levels(self) -> dict[str, int]:
        return {fold(text, keep_case=self.keep_case): level for text, level in self._levels.items()}
