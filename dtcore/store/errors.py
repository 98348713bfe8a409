"""What can go wrong in a store, beyond a broken model file."""

from collections.abc import Sequence

from dtcore.errors import DtcoreError


class StoreError(DtcoreError):
    """The store cannot be read or written, or a pointer in it is broken."""


class UnreachableError(StoreError):
    """The store does not answer. That says nothing of a file, so no other may stand in for it."""


class NotAFileError(StoreError):
    """Something else stands in a file's place, such as a folder or a link that leads nowhere."""


class PointerError(StoreError):
    """A pointer cannot be read, or has gone."""


class BrokenPointerError(PointerError):
    """A pointer is there but says nothing that this release can follow."""


class NotFoundError(DtcoreError, LookupError):
    """There is no such model or version."""


class InvalidNameError(NotFoundError, ValueError):
    """No model can have this name."""


class RefusedError(DtcoreError):
    """A change was not made.

    Attributes:
        differences: What would have broken callers.
        shortfall: How the version scores worse than a blind guess, if it does.
    """

    def __init__(
        self, message: str, differences: Sequence[str] = (), shortfall: str | None = None
    ) -> None:
        super().__init__(message)
        self.differences = list(differences)
        self.shortfall = shortfall
