"""Follows one model in the store."""

import logging
import threading
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from dtcore.errors import DtcoreError, quote
from dtcore.store import (
    MirroredStore,
    NotFoundError,
    PointerError,
    State,
    StoreError,
    StoreReader,
    UnreachableError,
    policy,
)
from dtcore.store.errors import NotAFileError
from dtcore.store.reader import NEVER
from dtserve.errors import ApiError
from dtserve.loop import leave_loop
from dtserve.registry.problems import OnFault, Problems
from dtserve.registry.shelf import Shelf
from dtserve.registry.trial import Trial
from dtserve.served import Served

_MOST_PINNED = 4

_log = logging.getLogger(__name__)


class _Pinned(NamedTuple):
    served: Served
    stamp: Hashable


class Tracker:
    """What one name serves. No fault in the store takes away a version that is being served.

    Attributes:
        live: None until a version has loaded, and once the model is retired.
            A swap replaces this one reference.
        trial: The pointer's candidate, once it has loaded.
        state: The last look at the store that succeeded.
        created: When the model's first version was stored.
        retired: Whether the model has been withdrawn.
        settled: Whether `follow` has nothing to do until the store changes.
    """

    def __init__(
        self,
        store: StoreReader,
        name: str,
        strict: bool,
        on_fault: OnFault,
        on_change: Callable[[], None],
    ) -> None:
        """`on_change` is told of a new pointer before any request is answered by it."""
        self.name = name
        self.live: Served | None = None
        self.trial: Trial | None = None
        self.state: State | None = None
        self.created = NEVER
        self.problems = Problems(store, on_fault, name)
        self.retired = False
        self.settled = False
        self._on_change = on_change
        self._store = store
        self._remote = isinstance(store, MirroredStore)
        self._shelf = Shelf(store, strict)
        self._pinned: dict[int, _Pinned] = {}  # oldest first; replaced, never changed
        self._lock = threading.Lock()
        self._token: Hashable = object()  # the pointer's probe, when `live` was chosen
        self._had_pointer = False
        self._vanished = False  # the whole folder, or the store
        with suppress(DtcoreError):
            self.created = store.created(name)

    def find(self, version: int | None) -> Served:
        """A version, by default the live one, as of every promotion and rollback until now.

        For a remote store, "now" is the watcher's last look, so that no request waits for it.
        """
        self.catch_up()
        return self.select(version)

    def catch_up(self) -> None:
        """The first half of `find`."""
        if not self._remote and self._is_behind():
            leave_loop()
            with self._lock:
                if self._is_behind():
                    self._follow(look_ahead=False)

    def select(self, version: int | None) -> Served:
        """The second half of `find`."""
        live = self.live
        if live and version in (None, live.version):
            return live
        if self.retired:
            raise ApiError("unknown_model", f"Model {quote(self.name)} is retired.")
        if version is None or self.state is None:
            reason = " None has been promoted." if self.awaits_first else self.problems.reason()
            message = f"No version of {quote(self.name)} can answer.{reason}"
            raise ApiError("not_ready", message, model=self.name)
        pinned = self._pinned.get(version)
        if pinned and (self._vanished or pinned.stamp == self._store.stamp(self.name, version)):
            return pinned.served
        return self._pin(self.state, version)

    @property
    def awaits_first(self) -> bool:
        """Whether the pointer says that no version has gone live yet, which is no fault."""
        state = self.state
        return bool(state and state.pointer and policy.awaits_first(state))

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
        return self._store.probe(self.name) != self._token or (
            self.live is None and not (self.retired or self.awaits_first)
        )

    def _follow(self, look_ahead: bool) -> None:
        token = self._store.probe(self.name)
        if token != self._token:
            self._on_change()
        faults: dict[int | None, str] = {}  # by version; None is the pointer
        try:
            state = self._look(token)
        except DtcoreError as error:
            self._had_pointer |= isinstance(error, PointerError)
            self._vanished = isinstance(error, NotFoundError)
            self._token = token
            self.problems.replace({None: str(error)})
            return
        self._vanished = False
        if state.lost or (self._had_pointer and not state.pointer):
            faults[None] = str(self._store.nothing_live(replace(state, lost=True)))
        if state.pointer:
            self.retired = state.pointer.retired
            self.created = state.pointer.created if state.pointer.live else NEVER
        tried = self._choose(state, faults)
        tried += self._follow_trial(state, faults)
        self.state = state
        self._token = token  # last, so that a request that sees it also sees the new version
        if look_ahead:
            ahead = state.versions[-1:] + (state.pointer.previous[:1] if state.pointer else ())
            ahead = () if self.retired else ahead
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
        if state.pointer and state.pointer.serving is None:
            self.live, self._had_pointer = None, True
            if self.retired:
                self._pinned = {}
            return []
        if state.lost and not self._had_pointer:
            self.live = None  # what seemed to be filled by hand is a store's folder, half copied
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
            try:
                served = self._shelf.load(state, version)
            except UnreachableError:
                raise
            except DtcoreError as error:
                faults[version] = str(error)
                if isinstance(error, StoreError) and not isinstance(error, NotAFileError):
                    break  # an unreadable file may well be whole, so no other stands in for it
            else:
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

    def _pin(self, state: State, version: int) -> Served:
        leave_loop()
        stamp = self._store.stamp(self.name, version)  # first, so that no change slips past
        others = [item for item in self._pinned.items() if item[0] != version]
        self._pinned = dict(others)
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
        self._pinned = dict([*others, (version, _Pinned(served, stamp))][-_MOST_PINNED:])
        self.settled = False  # the shelf has a version to let go of
        return served
