"""What can go wrong in a store, beyond a broken model file."""

from collections.abc import Sequence

from dtcore.errors import DtcoreError


class StoreError(DtcoreError):
    """The store cannot be read or written, or a pointer in it is broken."""


class UnreachableError(StoreError):
    """The store does not answer. That says nothing of a file, so no other may stand in for it."""


class PointerError(StoreError):
    """A pointer is there but cannot be read."""


class BrokenPointerError(PointerError):
    """A pointer is there but says nothing that this release can follow."""


class NotFoundError(DtcoreError, LookupError):
    """There is no such model or version."""


class InvalidNameError(NotFoundError, ValueError):
    """No model can have this name."""


class RefusedError(DtcoreError):
    """A promotion or rollback was not made. `differences` are what would have broken callers."""

    def __init__(self, message: str, differences: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.differences = list(differences)
