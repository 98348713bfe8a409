"""A feature's values as the file spells them: labels for levels, and ISO 8601 for dates."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from dtcore.errors import ModelError, quote
from dtcore.model.features import Feature, Kind, Label, date_text, time_seconds, time_text
from dtcore.model.format.checks import NUMBERS, show, wrong

_EARLIEST = datetime(1, 1, 1, tzinfo=UTC).timestamp()
_END = datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC).timestamp() + 1


def write_value(feature: Feature, value: float) -> Label:
    if feature.nominal:
        return feature.categories[int(value)]
    if feature.kind is Kind.DATE and _EARLIEST <= value < _END:
        text = date_text(value)
        # Text stops at microseconds. A finer moment stays a number, so that no row changes sides.
        if _seconds(text) == value:
            return text
    if feature.kind is Kind.TIME and time_seconds(time_text(value)) == value:
        return time_text(value)
    return float(value)


def read_value(feature: Feature, key: str, value: Any) -> float:
    if feature.kind is Kind.NUMERIC:
        if type(value) not in NUMBERS:
            raise wrong(key, "a finite number", value)
        return float(value)
    if feature.nominal:
        return float(read_level(feature, value))
    if feature.kind is Kind.TIME:
        since_midnight: Any = time_seconds(value) if type(value) is str else value
        if type(since_midnight) not in NUMBERS or not 0 <= since_midnight < _END:
            raise wrong(key, "a time such as '13:05', or seconds since midnight", value)
        return float(since_midnight)
    seconds = value
    if type(value) is str:
        with suppress(ValueError):
            seconds = _seconds(value)
    if type(seconds) not in NUMBERS or not _EARLIEST <= seconds < _END:
        raise wrong(key, "an ISO 8601 date or UTC seconds, in the years 1 to 9999", value)
    return float(seconds)


def read_level(feature: Feature, label: Any) -> int:
    """The level of a label, which must be spelt exactly as the feature lists it."""
    level = feature.level_of(label) if isinstance(label, Label) else None
    if level is None or feature.categories[level] != label:
        raise ModelError(f"{show(label)} is not a category of {quote(feature.name)}.")
    return level


def _seconds(text: str) -> float:
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
