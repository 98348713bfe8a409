"""Mistakes that a user can put right. Each message says where, what was found and what to do."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

_LONGEST_ECHO = 60


class DtcoreError(Exception):
    """The base of every error that is shown to users without a traceback."""


class DataError(DtcoreError, ValueError):
    """A table or a row cannot be used as it is."""


class OptionError(DtcoreError, ValueError):
    """An option is unknown, out of range or at odds with another."""


class ModelError(DtcoreError, ValueError):
    """A model file is broken, or newer than this release."""


class WriteError(DtcoreError, OSError):
    """A file that the user named cannot be written."""


class DataWarning(UserWarning):
    """The work was done, but the data has something that its user should know of."""


def quote(value: object) -> str:
    """A user's value as messages echo it: escaped, and cut short."""
    text = repr(value[:_LONGEST_ECHO] if isinstance(value, str) else value)
    return text if len(text) <= _LONGEST_ECHO else text[: _LONGEST_ECHO - 3] + "..."


def listed(values: Sequence[object], most: int = 12) -> str:
    """A user's values as messages echo them: the first few, and how many more there are."""
    shown = ", ".join(map(quote, values[:most]))
    return f"{shown} and {len(values) - most:,} more" if len(values) > most else shown


def counted(count: float, one: str, many: str = "") -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"1 {one}" if round(count) == 1 else f"{round(count):,} {many or one + 's'}"


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence to append that names the nearest choice, or nothing if none is near."""
    nearest = get_close_matches(word[:_LONGEST_ECHO], list(choices), n=1)
    return f" Did you mean {quote(nearest[0])}?" if nearest else ""
