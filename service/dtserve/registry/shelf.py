"""The loaded versions of one model."""

import gc
import logging
import threading
from collections.abc import Collection, Hashable
from typing import NamedTuple

from dtcore.errors import ModelError
from dtcore.store import State, StoreReader
from dtserve.served import Served

_MOST_SPARE = 4

_log = logging.getLogger(__name__)


class _Reading(NamedTuple):
    """What a file gave when it had this stamp and was expected to have this SHA-256."""

    stamp: Hashable
    sha256: str | None
    result: Served | str


class Shelf:
    """Reads each version's file once, and again only if it changes."""

    def __init__(self, store: StoreReader, strict: bool) -> None:
        self._store = store
        self._strict = strict
        self._readings: dict[int, _Reading] = {}
        self._locks: dict[int, threading.Lock] = {}
        self._kept: Collection[int] = ()

    def load(self, state: State, version: int) -> Served:
        """Raises what `Store.fetch` does. Threads that want the same version share one load."""
        with self._locks.setdefault(version, threading.Lock()):
            stamp = self._store.stamp(state.name, version)
            released = state.pointer.sha256(version) if state.pointer else None
            known = self._readings.get(version)
            if known is None or known.stamp != stamp or released not in (None, known.sha256):
                known = self._readings[version] = self._read(state, version, stamp, released)
                spare = [each for each in list(self._readings) if each not in self._kept]
                self._drop(spare[:-_MOST_SPARE])
        if isinstance(known.result, str):
            raise ModelError(known.result)
        return known.result

    def keep_only(self, versions: Collection[int]) -> None:
        """Until the next call, the latest few of any other versions are kept as well."""
        self._kept = versions
        self._drop(set(self._locks).union(self._readings).difference(versions))

    def _drop(self, versions: Collection[int]) -> None:
        for version in versions:
            self._readings.pop(version, None)
            self._locks.pop(version, None)
        if versions:
            gc.collect()  # a schema is a reference cycle, and may keep a large tree for hours

    def _read(self, state: State, version: int, stamp: Hashable, released: str | None) -> _Reading:
        try:
            stored = self._store.fetch(state, version)
        except ModelError as error:
            return _Reading(stamp, released, str(error))
        try:
            return _Reading(stamp, stored.sha256, Served(state.name, stored, strict=self._strict))
        except Exception:  # a fault of ours, which must not keep the other models from answering
            message = (
                f"Cannot serve {self._store.file(state.name, version)}. The log has the cause."
            )
            _log.exception("%s", message)
            return _Reading(stamp, stored.sha256, message)
