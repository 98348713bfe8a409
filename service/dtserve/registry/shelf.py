"""The loaded versions of one model."""

import threading
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from dtcore.errors import ModelError
from dtcore.store import State, Store
from dtserve.served import Served


class _Reading(NamedTuple):
    """What a file gave when it had this stamp and was expected to have this SHA-256."""

    stamp: tuple[int, ...] | None
    sha256: str | None
    result: Served | str


class Shelf:
    """Reads each version's file once, and again only if it changes."""

    def __init__(self, store: Store, strict: bool) -> None:
        self._store = store
        self._strict = strict
        self._readings: dict[int, _Reading] = {}
        self._locks: dict[int, threading.Lock] = {}

    def load(self, state: State, version: int) -> Served:
        """Raises what `Store.fetch` does. Threads that want the same version share one load."""
        with self._locks.setdefault(version, threading.Lock()):
            stamp = _stamp(self._store.file(state.name, version))
            released = state.pointer.sha256(version) if state.pointer else None
            known = self._readings.get(version)
            if known is None or known.stamp != stamp or released not in (None, known.sha256):
                known = self._readings[version] = self._read(state, version, stamp, released)
        if isinstance(known.result, str):
            raise ModelError(known.result)
        return known.result

    def keep_only(self, versions: Collection[int]) -> None:
        for version in set(self._locks).union(self._readings).difference(versions):
            self._readings.pop(version, None)
            self._locks.pop(version, None)

    def _read(
        self, state: State, version: int, stamp: tuple[int, ...] | None, released: str | None
    ) -> _Reading:
        try:
            stored = self._store.fetch(state, version)
        except ModelError as error:
            return _Reading(stamp, released, str(error))
        return _Reading(stamp, stored.sha256, Served(state.name, stored, strict=self._strict))


def _stamp(file: str) -> tuple[int, ...] | None:
    """Changes while a file is being copied, and when it is edited, replaced or removed."""
    try:
        status = Path(file).stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
