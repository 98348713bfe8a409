"""Changing a store: publishing, promoting and rolling back.

Each change looks at the store, decides, and swaps the pointer only if nobody else has meanwhile.
Otherwise it looks and decides again.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from hashlib import sha256
from numbers import Integral, Real
from typing import Protocol

from dtcore.errors import ModelError, OptionError, quote
from dtcore.model import format
from dtcore.model.tree import Tree
from dtcore.store import pointer, policy
from dtcore.store.backend import Backend, RemoteBackend
from dtcore.store.compatibility import cautions, differences
from dtcore.store.errors import BrokenPointerError, NotFoundError, RefusedError, StoreError
from dtcore.store.locations import backend_at
from dtcore.store.mirror import Mirror
from dtcore.store.names import LAST_VERSION, POINTER_FILE, check_name, version_file
from dtcore.store.pointer import Candidate, Event, Pointer
from dtcore.store.policy import State
from dtcore.store.reader import MirroredStore, StoreReader, Version


class HasTree(Protocol):
    @property
    def tree(self) -> Tree: ...


@dataclass(frozen=True)
class Change:
    """What a promotion or rollback did.

    Attributes:
        was: The version that was live until then, which may be `live` itself; None if none was.
        differences: What may break for the callers of that version.
        candidate: What is on trial now.
        ended: What was on trial until then, if it no longer is.
        warnings: What else those callers may have to change, although it stops no promotion.
    """

    model: str
    live: int
    was: int | None
    differences: list[str] = field(default_factory=list)
    candidate: Candidate | None = None
    ended: Candidate | None = None
    warnings: list[str] = field(default_factory=list)


class Store(StoreReader):
    """Numbered versions of named models, and which of each is live.

    Any number of threads and processes may change one store at once.

    Attributes:
        on_change: Called after each change that is made through this object.
    """

    _backend: Backend

    def __init__(self, location: str | os.PathLike[str]) -> None:
        super().__init__(backend_at(os.fspath(location)))
        self.on_change: Callable[[], None] | None = None

    def mirror(self) -> MirroredStore | None:
        """What a server reads in place of a remote store. A folder needs none."""
        backend = self._backend
        return MirroredStore(Mirror(backend)) if isinstance(backend, RemoteBackend) else None

    def check_publishable(self, name: str) -> None:
        """Raise now, before a long training, if the name or the store would stop `publish`."""
        self._backend.check_writable(check_name(name))
        self._look(name)

    def publish(self, model: Tree | HasTree, name: str, *, promote: bool = False) -> int:
        """Store the next version and return its number. Only a first version goes live unasked.

        If `promote` is refused, the version stays stored, and the error says so.
        """
        check_name(name)
        data = format.dumps(model if isinstance(model, Tree) else model.tree)
        tree = format.loads(data)  # files are never rewritten, so none may be born broken
        number = 0
        while True:
            state = self._settle(name)
            number = max(policy.next_version(state), number + 1)
            if number > LAST_VERSION:
                raise StoreError(f"Model {quote(name)} has no version number left.")
            if self._backend.create(name, version_file(number), data):
                break
        if state.pointer is None:
            version = Version(number, tree, sha256(data).hexdigest())
            first = Pointer.first(_event("publish", version), self._created(state))
            self._commit(name, None, first)  # if this loses, another trainer has made one
        self._tell()
        if promote:
            self.promote_published(name, number)
        return number

    def promote_published(self, name: str, version: int) -> Change:
        """`promote` for a version that was stored just now, which a refusal then points out."""
        try:
            return self.promote(name, version)
        except RefusedError as error:
            message = f"Version {version} is stored, but is not live. {error}"
            raise RefusedError(message, error.differences) from None

    def promote(
        self,
        name: str,
        version: int,
        *,
        force: bool = False,
        canary: float | None = None,
        shadow: bool = False,
    ) -> Change:
        """Make a version live. It must load, and unless forced it must suit today's callers.

        With `canary` (a percentage of requests) or `shadow`, it goes on trial beside the live one
        instead. Without them, any trial ends, and `force` also replaces a broken pointer, which is
        kept under another name.
        """
        self.versions(name)  # an unknown name is not a refusal
        if not isinstance(version, Integral):
            raise OptionError(f"A version is a whole number, such as 2, not {quote(version)}.")
        candidate = _candidate(int(version), canary, shadow)
        while True:
            try:
                state, old = self._look(name)
            except BrokenPointerError:
                if candidate or not force:
                    raise
                change = self._try_repair(name, version)
            else:
                change = self._try_promote(state, old, version, force, candidate)
            if change:
                return change

    def rollback(self, name: str) -> Change:
        """Return to the version that was live before. If a candidate is on trial, only end that."""
        self.versions(name)
        while True:
            state, old = self._look(name)
            current = state.pointer
            if current is None or current.rollback_target is None:
                raise RefusedError(
                    f"No earlier version of {quote(name)} is on record as live. "
                    f"Choose one with: dtcore promote {name} VERSION"
                )
            if current.candidate and (released := current.sha256(current.live)):
                # No file need load for this: a bad canary must stop whatever else is broken.
                event = Event(datetime.now(UTC), "rollback", current.live, released)
                if self._commit(name, old, new := current.rolled_back(event)):
                    return _change(name, current, new, [], [])
                continue
            try:
                target = self.fetch(state, current.rollback_target)
            except (ModelError, NotFoundError) as error:
                raise RefusedError(
                    f"Cannot roll back to version {current.rollback_target}. {error}\n"
                    f"Choose another with: dtcore promote {name} VERSION"
                ) from None
            found, warnings = self._differences(state, target)
            if self._commit(name, old, new := current.rolled_back(_event("rollback", target))):
                return _change(name, current, new, found, warnings)

    def _try_promote(
        self,
        state: State,
        old: bytes | None,
        version: int,
        force: bool,
        candidate: Candidate | None,
    ) -> Change | None:
        """None if another writer came first."""
        target = self._releasable(state, version)
        found, warnings = self._differences(state, target)
        if found and not force:
            listed = "".join(f"\n  {difference}" for difference in found)
            raise RefusedError(
                f"Version {version} of {quote(state.name)} would break today's callers:{listed}\n"
                f"Once they are ready, run: dtcore promote {state.name} {version} "
                f"{_flag(candidate)}--force",
                found,
            )
        current = state.pointer or self._adopted(state)
        if current is None:
            return None  # the files have gone since they were read
        if candidate and current.live == version:
            raise RefusedError(
                f"Version {version} of {quote(state.name)} is live, so it cannot be on trial. "
                "Choose another version."
            )
        new = current
        if candidate and candidate != current.candidate:
            new = current.trying(candidate, _event(candidate.role, target, candidate.percent))
        elif not candidate and (current.live != version or current.candidate):
            new = current.promoted(_event("promote", target))
        done = new is state.pointer or self._commit(state.name, old, new)
        return _change(state.name, current, new, found, warnings) if done else None

    def _try_repair(self, name: str, version: int) -> Change | None:
        """Start a new history. Nothing says what was live, so there is nowhere to roll back to."""
        state = State(name, self._list(name), None)
        target = self._releasable(state, version)
        old = self._read_pointer(name)
        if old is not None:
            self._backend.create(name, f"{POINTER_FILE}.broken-{sha256(old).hexdigest()[:8]}", old)
        new = Pointer.first(_event("promote", target), self._created(state))
        return Change(name, target.number, None) if self._commit(name, old, new) else None

    def _settle(self, name: str) -> State:
        """Write a pointer for a version that is live without one, lest the next one displace it."""
        while True:
            state, _ = self._look(name)
            if state.pointer or (adopted := self._adopted(state)) is None:
                return state
            if self._commit(name, None, adopted):
                return State(name, state.versions, adopted)

    def _adopted(self, state: State) -> Pointer | None:
        live, _ = self.first_that_loads(state, policy.live_choices(state))
        return Pointer.first(_event("adopt", live), self._created(state)) if live else None

    def _releasable(self, state: State, version: int) -> Version:
        try:
            return self.fetch(state, version)
        except ModelError as error:
            raise RefusedError(f"Version {version} cannot go live. {error}") from None

    def _differences(self, state: State, target: Version) -> tuple[list[str], list[str]]:
        """Breaking changes and cautions, against what callers get today, as far as it loads."""
        choices = policy.start_choices(state)
        if choices[:1] == (target.number,):
            return [], []
        served, _ = self.first_that_loads(state, choices)
        if served is None:
            return [], []
        return differences(served.tree, target.tree), cautions(served.tree, target.tree)

    def _created(self, state: State) -> datetime:
        now = datetime.now(UTC)
        return min(now, self._first_written(state.name)) if state.versions else now

    def _commit(self, name: str, old: bytes | None, new: Pointer) -> bool:
        data = pointer.dumps(new)
        if len(data) > pointer.MAX_BYTES:
            raise StoreError(f"{self.file(name)} is full. Move the oldest history out of it.")
        if old is None:
            written = self._backend.create(name, POINTER_FILE, data)
        else:
            written = self._backend.swap(name, POINTER_FILE, old, data)
        if written := written or self._is_on_record(name, new.history[0]):
            self._tell()
        return written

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


def _event(action: str, version: Version, percent: float = 0) -> Event:
    return Event(datetime.now(UTC), action, version.number, version.sha256, percent or None)


def _change(name: str, old: Pointer, new: Pointer, found: list[str], warnings: list[str]) -> Change:
    goes_on = old.candidate and new.candidate and old.candidate.version == new.candidate.version
    ended = None if goes_on else old.candidate
    return Change(name, new.live, old.live, found, new.candidate, ended, warnings)


def _candidate(version: int, canary: float | None, shadow: bool) -> Candidate | None:
    if canary is None:
        return Candidate(version, "shadow", 0.0) if shadow else None
    if shadow:
        raise OptionError("A version is a canary or a shadow, not both. Choose one.")
    if isinstance(canary, bool) or not isinstance(canary, Real) or not 0 < canary <= 100:
        raise OptionError(
            f"A canary's share is a percentage above 0 and up to 100, not {quote(canary)}. "
            "To end a canary, roll back."
        )
    return Candidate(version, "canary", float(canary))


def _flag(candidate: Candidate | None) -> str:
    if candidate is None:
        return ""
    return f"--canary {candidate.percent:g} " if candidate.role == "canary" else "--shadow "
