"""Follows one model in the store."""

import logging
import threading
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from dtcore.errors import DtcoreError, quote
from dtcore.store import (
    MirroredStore,
    NotFoundError,
    PointerError,
    State,
    StoreReader,
    UnreachableError,
    policy,
)
from dtserve.errors import ApiError
from dtserve.loop import leave_loop
from dtserve.registry.problems import OnFault, Problems
from dtserve.registry.shelf import Shelf
from dtserve.registry.trial import Trial
from dtserve.served import Served

_MOST_PINNED = 4

_log = logging.getLogger(__name__)


class Tracker:
    """What one name serves. No fault in the store takes away a version that is being served.

    Attributes:
        live: None until a version has loaded. A swap replaces this one reference.
        trial: The pointer's candidate, once it has loaded.
        state: The last look at the store that succeeded.
        created: When the model's first version was stored.
        settled: Whether `follow` has nothing to do until the store changes.
    """

    def __init__(self, store: StoreReader, name: str, strict: bool, on_fault: OnFault) -> None:
        self.name = name
        self.live: Served | None = None
        self.trial: Trial | None = None
        self.state: State | None = None
        self.created = datetime.max.replace(tzinfo=UTC)
        self.problems = Problems(store, on_fault, name)
        self.settled = False
        self._store = store
        self._remote = isinstance(store, MirroredStore)
        self._shelf = Shelf(store, strict)
        self._pinned: dict[int, Served] = {}  # oldest first; replaced, never changed
        self._lock = threading.Lock()
        self._token: Hashable = object()  # the pointer's probe, when `live` was chosen
        self._had_pointer = False
        with suppress(DtcoreError):
            self.created = store.created(name)

    def find(self, version: int | None) -> Served:
        """A version, by default the live one, as of every promotion and rollback until now.

        For a remote store, "now" is the watcher's last look, so that no request waits for it.
        """
        if not self._remote and self._is_behind():
            leave_loop()
            with self._lock:
                if self._is_behind():
                    self._follow(look_ahead=False)
        live = self.live
        if live and version in (None, live.version):
            return live
        if version is None or self.state is None:
            message = f"No version of {quote(self.name)} can answer.{self.problems.reason()}"
            raise ApiError("not_ready", message, model=self.name)
        return self._pinned.get(version) or self._pin(self.state, version)

    def refresh(self) -> None:
        """Catch up for a request's sake, unless that could mean a wait for the network."""
        leave_loop()
        if not self._remote:
            self.follow()

    def follow(self) -> None:
        """Catch up with the store, and load the versions that are likely to be live next.

        Of the store's faults it raises only UnreachableError, which is not this model's alone.
        """
        with self._lock:
            self.settled = False
            self._follow(look_ahead=True)
            self.settled = not self.problems.listed()

    def _is_behind(self) -> bool:
        return self._store.probe(self.name) != self._token or self.live is None

    def _follow(self, look_ahead: bool) -> None:
        token = self._store.probe(self.name)
        faults: dict[int | None, str] = {}  # by version; None is the pointer
        try:
            state = self._look(token)
        except DtcoreError as error:
            self._had_pointer |= isinstance(error, PointerError)
            self._token = token
            self.problems.replace({None: str(error)})
            return
        if self._had_pointer and not state.pointer:
            faults[None] = f"The pointer {self._store.file(self.name)} has gone."
        tried = self._choose(state, faults)
        tried += self._follow_trial(state, faults)
        self._unpin_replaced(state)
        self.state = state
        self._token = token  # last, so that a request that sees it also sees the new version
        if look_ahead:
            ahead = state.versions[-1:] + (state.pointer.previous[:1] if state.pointer else ())
            for version in set(ahead).intersection(state.versions):
                self._try(state, version, faults)
            self._shelf.keep_only({*tried, *ahead})
        self.problems.replace(faults, complete=look_ahead)

    def _look(self, token: Hashable) -> State:
        known = self.state
        if known and known.pointer and token == self._token and not self.problems.listed():
            # A pointer holds the whole history, so parse it only when it has changed.
            return replace(known, versions=tuple(self._store.versions(self.name)))
        return self._store.state(self.name)

    def _choose(self, state: State, faults: dict[int | None, str]) -> list[int]:
        """Make the right version live, if it loads. Returns the versions that were tried."""
        if self.live:
            serving = self.live.version
            choices = policy.swap_choices(state, serving, had_pointer=self._had_pointer)
            choices += () if self._had_pointer or state.pointer else (serving,)
        else:
            lost_pointer = self._had_pointer and not state.pointer
            choices = () if lost_pointer else policy.start_choices(state)
        self._had_pointer |= state.pointer is not None
        tried = []
        for version in choices:
            tried.append(version)
            if served := self._try(state, version, faults):
                if served is not self.live:
                    about = {"fields": {"model": self.name, "version": version}}
                    _log.info("Serving version %d of %s", version, self.name, extra=about)
                self.live = served
                break
        return tried

    def _follow_trial(self, state: State, faults: dict[int | None, str]) -> list[int]:
        """Start, change or end the trial. Returns the version that was tried, if any."""
        pointer = state.pointer
        if pointer is None:
            return []
        if (candidate := pointer.candidate) is None:
            self.trial = None
            return []
        served = self._try(state, candidate.version, faults)
        if served is None and self.trial and self.trial.served.version == candidate.version:
            served = self.trial.served  # a file that breaks or vanishes takes nothing away
        began = "".join(event.time.isoformat() for event in pointer.history[:1])
        trial = Trial(served, candidate.role, candidate.percent, began) if served else None
        if trial and trial != self.trial:
            about = {"fields": {"model": self.name, "version": candidate.version}}
            _log.info(
                "Version %d of %s is %s", candidate.version, self.name, candidate, extra=about
            )
        self.trial = trial
        return [candidate.version]

    def _try(self, state: State, version: int, faults: dict[int | None, str]) -> Served | None:
        try:
            return self._shelf.load(state, version)
        except UnreachableError:
            raise
        except DtcoreError as error:
            faults[version] = str(error)
            return None

    def _unpin_replaced(self, state: State) -> None:
        """A name that was removed and trained anew uses the old numbers for other trees."""
        if state.pointer and state.pointer.created != self.created:
            self.created, self._pinned = state.pointer.created, {}

    def _pin(self, state: State, version: int) -> Served:
        leave_loop()
        try:
            if version not in state.versions:  # it may have been published just now
                state = replace(state, versions=tuple(self._store.versions(self.name)))
            if version not in state.versions:
                raise NotFoundError(
                    f"Model {quote(self.name)} has no version {version}. "
                    f"GET /models/{self.name} lists its versions."
                )
            served = self._shelf.load(state, version)
        except UnreachableError as error:
            message = self.problems.public(str(error))
            raise ApiError("store_unavailable", message, model=self.name) from None
        except DtcoreError as error:
            code = "unknown_version" if isinstance(error, NotFoundError) else "unavailable_version"
            raise ApiError(code, self.problems.public(str(error)), model=self.name) from None
        self._pinned = dict([*self._pinned.items(), (version, served)][-_MOST_PINNED:])
        self.settled = False  # the shelf has a version to let go of
        return served
