"""Writing a store's records: the pointers, the last version numbers and the default model."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from dtcore.store import default, pointer, policy
from dtcore.store.backend import ROOT, Backend
from dtcore.store.errors import BrokenPointerError, RefusedError, StoreError
from dtcore.store.names import DEFAULT_FILE, LATEST_FILE, POINTER_FILE
from dtcore.store.order import Order
from dtcore.store.pointer import Event, Pointer
from dtcore.store.policy import State
from dtcore.store.reader import StoreReader

_LONGEST_NUMBER = 64  # bytes


class StoreWriter(StoreReader):
    """What the changes of a Store are made of.

    Attributes:
        on_change: Called after each change that is made through this object.
    """

    _backend: Backend

    def __init__(self, backend: Backend) -> None:
        super().__init__(backend)
        self.on_change: Callable[[], None] | None = None

    def set_default(self, name: str) -> None:
        """Let a model answer the requests that name none."""
        state = self.state(name)
        if state.retired or not policy.live_choices(state):
            raise RefusedError(f"The default must be able to answer. {self.nothing_live(state)}")
        was = None
        with suppress(StoreError):  # a broken record is simply replaced
            was = self.default()
        while True:
            old = self._backend.read(ROOT, DEFAULT_FILE, default.MAX_BYTES)
            if self._put(ROOT, DEFAULT_FILE, old, default.dumps(name)):
                break
        if was and was != name:
            self._nudge(was)
        self._tell()

    def _nudge(self, name: str) -> None:
        """Make servers look again at once: a request probes only its own model's pointer."""
        with suppress(StoreError):  # they notice at their next poll anyway
            state, old = self._look(name)
            if found := state.pointer:
                new = replace(found, counter=found.counter + 1)
                self._put(name, POINTER_FILE, old, pointer.dumps(new))

    def _record_default(self) -> None:
        """Fix today's default, so that no model that is copied in later can take its place."""
        with suppress(StoreError):  # a writer may be confined to its own model's folder
            if self.recorded_default() is None and (name := self.oldest()):
                self._backend.create(ROOT, DEFAULT_FILE, default.dumps(name))

    def _latest(self, name: str) -> tuple[int, bytes | None]:
        """The highest number that was ever given out, and the bytes that record it."""
        data = self._backend.read(name, LATEST_FILE, _LONGEST_NUMBER)
        if data is not None and not data.strip().isdigit():
            raise StoreError(
                f"{self._backend.locate(name, LATEST_FILE)} is broken. Write into it the highest "
                "version number that this model has ever had."
            )
        return int(data or 0), data

    def _record_latest(self, name: str, number: int) -> None:
        """Only once there is a pointer: this record without one means that it was lost."""
        while True:
            latest, old = self._latest(name)
            if latest >= number or self._put(name, LATEST_FILE, old, b"%d\n" % number):
                return

    def _current(self, state: State, order: Order) -> Pointer:
        """The pointer or, where there is none, one that says what is live without it."""
        if state.pointer:
            return state.pointer
        blank = Pointer.blank(self._created(state))
        live, _ = self.first_that_loads(state, policy.live_choices(state))
        if live is None:
            return blank
        return blank.promoted(Order(by=order.by).event("adopt", live.number, live.sha256))

    def _created(self, state: State) -> datetime:
        now = datetime.now(UTC)
        return min(now, self._first_written(state.name)) if state.versions else now

    def _commit(self, state: State, old: bytes | None, new: Pointer) -> bool:
        """Replace the pointer if it is still `old`. False if another writer came first."""
        name, data = state.name, pointer.dumps(new)
        if len(data) > pointer.MAX_BYTES:
            raise StoreError(f"{self.file(name)} is full. Move the oldest history out of it.")
        written = self._put(name, POINTER_FILE, old, data)
        if not (written or any(self._is_on_record(name, event) for event in new.history[:1])):
            return False
        with suppress(StoreError):  # the change is made, and the next one tries this again
            self._record_latest(name, policy.next_version(replace(state, pointer=new)) - 1)
        self._record_default()
        self._tell()
        return True

    def _put(self, folder: str, file: str, old: bytes | None, new: bytes) -> bool:
        if old is None:
            return self._backend.create(folder, file, new)
        return self._backend.swap(folder, file, old, new)

    def _tell(self) -> None:
        if self.on_change:
            self.on_change()

    def _is_on_record(self, name: str, event: Event) -> bool:
        """A write seems to lose if its answer is lost and another writer builds on it at once."""
        try:
            found = self._parse_pointer(name, self._read_pointer(name))
        except BrokenPointerError:
            return False
        return found is not None and event in found.history
