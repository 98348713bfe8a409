"""Which model answers the requests that name none."""

import threading
from collections.abc import Mapping

from dtcore.errors import quote, suggest
from dtcore.store import StoreError, StoreReader
from dtcore.store.reader import NEVER
from dtserve.registry.problems import OnFault, Problems
from dtserve.registry.tracker import Tracker


class Default:
    """The setting, or else the store's record, or else the oldest model when there first was one.

    Nothing but a new record hands these requests to another model.
    """

    def __init__(self, store: StoreReader, setting: str | None, on_fault: OnFault) -> None:
        self.name = setting
        self.problems = Problems(store, on_fault)
        self._store = store
        self._setting = setting
        self._is_recorded = False
        self._broken: str | None = None
        self._lock = threading.Lock()

    def reread(self) -> None:
        """Follow the store's record."""
        if self._setting:
            return
        with self._lock:
            try:
                recorded, self._broken = self._store.recorded_default(), None
            except StoreError as error:
                recorded, self._broken = None, str(error)
            self.name, self._is_recorded = recorded or self.name, recorded is not None

    def settle(self, trackers: Mapping[str, Tracker]) -> None:
        """Follow the record, choose a model if there is none, and list what is wrong."""
        self.reread()
        fault = self._broken
        if not (self._setting or self._is_recorded or fault):
            ages = [(t.created, t.name) for t in trackers.values() if t.created != NEVER]
            oldest = min(ages)[1] if ages else None
            with self._lock:
                self.name = self.name or oldest
            if oldest and oldest != self.name:
                fault = (
                    f"The store records no default model. This worker keeps {quote(self.name)}, "
                    f"but a new one would take {quote(oldest)}. Run: dtcore default NAME"
                )
        if not fault and self.name and self.name not in trackers:
            hint = suggest(self.name, trackers) or " Choose one with: dtcore default NAME"
            fault = f"There is no model {quote(self.name)} to be the default.{hint}"
        self.problems.replace({None: fault} if fault else {})
