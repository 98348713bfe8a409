"""Reading parsed JSON that nobody has vouched for."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from math import inf
from typing import Any, TypeVar

from dtcore.errors import ModelError, quote

T = TypeVar("T")

NUMBERS = frozenset({int, float})
"""The exact types of JSON numbers. The parser refuses any that is not finite."""

_ABSENT: Any = object()
_NAMES = {str: "text", bool: "true or false", list: "a list", dict: "an object"}


def show(value: object) -> str:
    """A JSON value for a message. Containers are only named, as they may be huge or deep."""
    if isinstance(value, list | dict):
        return _NAMES[type(value)]
    return "null" if value is None else quote(value)


def wrong(key: str, expected: str, value: object) -> ModelError:
    if value is _ABSENT:
        return ModelError(f"{key!r} is missing.")
    return ModelError(f"{key!r} must be {expected}, not {show(value)}.")


def unknown_member(key: str) -> ModelError:
    """Later releases add optional members to a format, so this may be one of theirs."""
    return ModelError(
        f"{quote(key)} does not belong here. If a later release wrote the file, upgrade dtserve."
    )


@contextmanager
def within(place: str) -> Iterator[None]:
    """Say in any error where it was found."""
    try:
        yield
    except ModelError as error:
        raise ModelError(f"{place}: {error}") from None


class Fields:
    """A JSON object whose members are checked as they are taken out of it.

    A member is required unless it is given a default.
    """

    __slots__ = ("_left",)

    def __init__(self, value: Any) -> None:
        if type(value) is not dict:
            raise ModelError(f"Expected an object, not {show(value)}.")
        self._left: dict[str, Any] = value

    def __contains__(self, key: str) -> bool:
        return key in self._left

    def take(self, key: str, default: Any = _ABSENT) -> Any:
        value = self._left.pop(key, default)
        if value is _ABSENT:
            raise wrong(key, "given", value)
        return value

    def typed(self, key: str, kind: type[T], default: T = _ABSENT) -> T:
        value = self._left.pop(key, default)
        if type(value) is not kind:
            raise wrong(key, _NAMES[kind], value)
        return value

    def items(self, key: str, default: list[Any] = _ABSENT) -> list[Any]:
        return self.typed(key, list, default)

    def texts(self, key: str) -> tuple[str, ...]:
        """An optional list of text."""
        texts = self.items(key, [])
        if not set(map(type, texts)) <= {str}:
            raise ModelError(f"{key!r} must hold only text.")
        return tuple(texts)

    def number(self, key: str, low: float = -inf, high: float = inf) -> float:
        value = self._left.pop(key, _ABSENT)
        if type(value) not in NUMBERS or not low <= value <= high:
            raise wrong(key, "a finite number" + _bounds(low, high), value)
        return float(value)

    def whole(self, key: str, low: int = 0, default: int = _ABSENT) -> int:
        value = self._left.pop(key, default)
        if type(value) is not int or value < low:
            raise wrong(key, "a whole number" + _bounds(low, inf), value)
        return value

    def choice(self, key: str, choices: Collection[T], default: T = _ABSENT) -> T:
        value: T = self.take(key, default)
        if value is not default and (type(value) is not str or value not in choices):
            raise wrong(key, "one of " + ", ".join(repr(str(c)) for c in choices), value)
        return value

    def finish(self) -> None:
        """Refuse what was not taken: to skip a misspelt member could change an answer."""
        if self._left:
            raise unknown_member(next(iter(self._left)))


def _bounds(low: float, high: float) -> str:
    if low == -inf:
        return ""
    return f" from {low:g} up" if high == inf else f" from {low:.3g} to {high:.3g}"
