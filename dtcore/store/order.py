"""Who asks for a change, why, and on what condition."""

import getpass
from dataclasses import dataclass
from datetime import UTC, datetime
from numbers import Integral

from dtcore.errors import OptionError, quote
from dtcore.store.errors import RefusedError
from dtcore.store.pointer import Event, Pointer

LONGEST_NOTE = 1000


@dataclass(frozen=True)
class Order:
    """The terms that every change of a release takes.

    Attributes:
        expect: The version that must be live, or nothing changes.
        by: Left out, the user who runs this process.
    """

    expect: int | None = None
    note: str | None = None
    by: str | None = None

    def __post_init__(self) -> None:
        if isinstance(self.expect, bool) or not isinstance(self.expect, Integral | None):
            raise OptionError(
                f"The expected version is a whole number, such as 2, not {quote(self.expect)}."
            )
        for key, text in (("note", self.note), ("by", self.by)):
            if text is not None and not (isinstance(text, str) and len(text) <= LONGEST_NOTE):
                raise OptionError(f"'{key}' must be text of at most {LONGEST_NOTE:,} characters.")

    def check(self, name: str, pointer: Pointer | None) -> None:
        live = pointer.serving if pointer else None
        if self.expect is not None and self.expect != live:
            found = "no version is" if live is None else f"version {live} is"
            raise RefusedError(
                f"Version {self.expect} of {quote(name)} was expected to be live, but {found}. "
                "Nothing was changed."
            )

    def event(
        self, action: str, version: int | None, sha256: str | None, percent: float = 0
    ) -> Event:
        by, note = _storable(self.by or _user()), _storable(self.note)
        return Event(datetime.now(UTC), action, version, sha256, percent or None, by, note)


def _user() -> str:
    try:
        return getpass.getuser()
    except (ImportError, KeyError, OSError):  # a container's user often has no name
        return "unknown"


def _storable(text: str | None) -> str | None:
    """An argument that was not UTF-8 holds surrogates, which JSON cannot."""
    return text.encode(errors="backslashreplace").decode() if text else None
