"""Changing a store: publishing, promoting, rolling back and retiring.

Each change looks at the store, decides, and swaps the pointer only if nobody else has meanwhile.
Otherwise it looks and decides again.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from hashlib import sha256
from numbers import Integral
from typing import Protocol

from dtcore.errors import ModelError, OptionError, quote
from dtcore.model import format
from dtcore.model.tree import Tree
from dtcore.store import policy, vetting
from dtcore.store.backend import RemoteBackend
from dtcore.store.errors import (
    BrokenPointerError,
    NotFoundError,
    RefusedError,
    StoreError,
)
from dtcore.store.fitness import shortfall
from dtcore.store.locations import backend_at
from dtcore.store.mirror import Mirror
from dtcore.store.names import LAST_VERSION, POINTER_FILE, check_name, version_file
from dtcore.store.order import Order
from dtcore.store.pointer import Candidate, Pointer
from dtcore.store.policy import State
from dtcore.store.reader import MirroredStore, Version
from dtcore.store.writer import StoreWriter


class HasTree(Protocol):
    @property
    def tree(self) -> Tree: ...


@dataclass(frozen=True)
class Change:
    """What a change of a release did.

    Attributes:
        live: None if no version is, as for a retired model.
        was: The version that was live until then, which may be `live` itself; None if none was.
        differences: What may break for the callers of that version.
        candidate: What is on trial now.
        ended: What was on trial until then, if it no longer is.
        warnings: What else those callers may have to change, although it stops no promotion.
    """

    model: str
    live: int | None
    was: int | None
    differences: list[str] = field(default_factory=list)
    candidate: Candidate | None = None
    ended: Candidate | None = None
    warnings: list[str] = field(default_factory=list)


_Decision = tuple[Pointer, list[str], list[str]]
"""The next pointer, with a Change's differences and warnings."""


class Store(StoreWriter):
    """Numbered versions of named models, and which of each is live.

    Any number of threads and processes may change one store at once. A change with `expect` is
    refused unless that version is live. The history keeps its `note`, and whom it was made `by`.
    """

    def __init__(self, location: str | os.PathLike[str]) -> None:
        super().__init__(backend_at(os.fspath(location)))

    def mirror(self) -> MirroredStore | None:
        """What a server reads in place of a remote store. A folder needs none."""
        backend = self._backend
        return MirroredStore(Mirror(backend)) if isinstance(backend, RemoteBackend) else None

    def check_publishable(self, name: str, *, note: str | None = None) -> None:
        """Raise now, before a long training, if anything but the tree would stop `publish`."""
        Order(note=note)
        self._backend.check_writable(check_name(name))
        self._look(name)
        self._latest(name)

    def publish(
        self,
        model: Tree | HasTree,
        name: str,
        *,
        promote: bool = False,
        force: bool = False,
        note: str | None = None,
        by: str | None = None,
    ) -> int:
        """Store the next version and return its number. Only a first version goes live unasked.

        If its going live is refused, the version stays stored, and the error says so.
        """
        check_name(name)
        order = Order(None, note, by)
        data = format.dumps(model if isinstance(model, Tree) else model.tree)
        tree = format.loads(data)  # files are never rewritten, so none may be born broken
        held = not force and shortfall(tree) is not None
        number = 0
        while True:
            state = self._settle(name, order, held)
            number = max(policy.next_version(state), self._latest(name)[0] + 1, number + 1)
            if number > LAST_VERSION:
                raise StoreError(f"Model {quote(name)} has no version number left.")
            if self._backend.create(name, version_file(number), data):
                break
        is_first = policy.awaits_first(state)
        if is_first and not held:
            self._release_first(name, Version(number, tree, sha256(data).hexdigest()), order)
        self._record_latest(name, number)
        self._record_default()
        self._tell()
        if promote or (is_first and held):
            self.promote_published(name, number, force=force, note=note, by=by)
        return number

    def promote_published(
        self,
        name: str,
        version: int,
        *,
        force: bool = False,
        note: str | None = None,
        by: str | None = None,
    ) -> Change:
        """`promote` for a version that was stored just now, which a refusal then points out."""
        try:
            return self.promote(name, version, force=force, note=note, by=by)
        except RefusedError as error:
            message = f"Version {version} is stored, but is not live. {error}"
            raise RefusedError(message, error.differences, error.shortfall) from None

    def promote(
        self,
        name: str,
        version: int,
        *,
        force: bool = False,
        canary: float | None = None,
        shadow: bool = False,
        expect: int | None = None,
        note: str | None = None,
        by: str | None = None,
    ) -> Change:
        """Make a version live. It must load, and unless forced it must suit today's callers and
        not score clearly worse than a blind guess.

        With `canary` (a percentage of requests) or `shadow`, it goes on trial beside the live one
        instead. Without them, any trial or retirement ends, and `force` also replaces a broken
        pointer, which is kept under another name.
        """
        self.versions(name)  # an unknown name is not a refusal
        if not isinstance(version, Integral):
            raise OptionError(f"A version is a whole number, such as 2, not {quote(version)}.")
        order, candidate = (
            Order(expect, note, by),
            vetting.candidate_of(int(version), canary, shadow),
        )

        def decide(state: State, current: Pointer) -> _Decision:
            if candidate:
                vetting.check_trial(name, current, version)
            target = vetting.releasable(self, state, version)
            found, warnings = vetting.vet(self, state, current, target, force, candidate)
            action, percent = (candidate.role, candidate.percent) if candidate else ("promote", 0)
            event = order.event(action, target.number, target.sha256, percent)
            if candidate and candidate != current.candidate:
                current = current.trying(candidate, event)
            elif not candidate and (current.serving != version or current.candidate):
                current = current.promoted(event)
            return current, found, warnings

        while True:
            try:
                return self._change(name, order, decide)
            except BrokenPointerError:
                if candidate or not force or expect is not None:
                    raise
                if change := self._try_repair(name, version, order):
                    return change

    def rollback(
        self,
        name: str,
        *,
        expect: int | None = None,
        note: str | None = None,
        by: str | None = None,
    ) -> Change:
        """Return to the version that was live before. If a candidate is on trial, only end that."""
        order = Order(expect, note, by)

        def decide(state: State, current: Pointer) -> _Decision:
            version = current.rollback_target
            if version is None:
                reason = f"No earlier version of {quote(name)} is on record as live."
                raise RefusedError(
                    f"{f'Model {quote(name)} is retired.' if current.retired else reason} "
                    f"Choose a version with: dtcore promote {name} VERSION"
                )
            if current.candidate:
                return _without_trial(current, "rollback", order), [], []
            try:
                target = self.fetch(state, version)
            except (ModelError, NotFoundError) as error:
                raise RefusedError(
                    f"Cannot roll back to version {version}. {error}\n"
                    f"Choose another with: dtcore promote {name} VERSION"
                ) from None
            new = current.rolled_back(order.event("rollback", version, target.sha256))
            return new, *vetting.compare_with_live(self, state, target, force=True)

        return self._change(name, order, decide)

    def end_trial(
        self,
        name: str,
        *,
        expect: int | None = None,
        note: str | None = None,
        by: str | None = None,
    ) -> Change:
        """End a canary or shadow. If none runs, nothing changes."""
        order = Order(expect, note, by)

        def decide(_: State, current: Pointer) -> _Decision:
            new = _without_trial(current, "end-trial", order) if current.candidate else current
            return new, [], []

        return self._change(name, order, decide, adopts=False)

    def retire(
        self,
        name: str,
        *,
        expect: int | None = None,
        note: str | None = None,
        by: str | None = None,
    ) -> Change:
        """Withdraw a model from every server. Its files stay, and `promote` brings it back."""
        order = Order(expect, note, by)

        def decide(_: State, current: Pointer) -> _Decision:
            event = order.event("retire", current.live, current.sha256(current.live))
            return current if current.retired else current.withdrawn(event), [], []

        change = self._change(name, order, decide)
        with suppress(StoreError):
            if self.default() == name:
                change.warnings.append(
                    "It is the default model, so requests that name none are now refused. "
                    "Choose another with: dtcore default NAME"
                )
        return change

    def _change(
        self,
        name: str,
        order: Order,
        decide: Callable[[State, Pointer], _Decision],
        *,
        adopts: bool = True,
    ) -> Change:
        """With `adopts`, a folder without a pointer gets one even if nothing else changes."""
        self.versions(name)
        while True:
            state, old = self._look(name)
            current = self._current(state, order)
            order.check(name, current)
            new, found, warnings = decide(state, current)
            if new is (state.pointer if adopts else current) or self._commit(state, old, new):
                was, now = current.candidate, new.candidate
                ended = None if was and now and was.version == now.version else was
                return Change(name, new.serving, current.serving, found, now, ended, warnings)

    def _settle(self, name: str, order: Order, held: bool) -> State:
        """Write a pointer where the lack of one would make the next version live, and must not."""
        while True:
            state, _ = self._look(name)
            if state.pointer or state.lost:
                return state
            current = self._current(state, order)
            if current.live is None and not held:
                return state
            if self._commit(state, None, current):
                return replace(state, pointer=current)

    def _release_first(self, name: str, version: Version, order: Order) -> None:
        """Make a version live, unless another trainer's is by now."""
        while True:
            state, old = self._look(name)
            if state.pointer and not policy.awaits_first(state):
                return
            blank = state.pointer or Pointer.blank(self._created(state))
            new = blank.promoted(order.event("publish", version.number, version.sha256))
            if self._commit(state, old, new):
                return

    def _try_repair(self, name: str, version: int, order: Order) -> Change | None:
        """Start a new history. Nothing says what was live, so there is nowhere to roll back to."""
        state = State(name, self._list(name), None)
        target = vetting.releasable(self, state, version)
        old = self._read_pointer(name)
        if old is not None:
            self._backend.create(name, f"{POINTER_FILE}.broken-{sha256(old).hexdigest()[:8]}", old)
        event = order.event("promote", target.number, target.sha256)
        new = Pointer.blank(self._created(state)).promoted(event)
        return Change(name, target.number, None) if self._commit(state, old, new) else None


def _without_trial(current: Pointer, action: str, order: Order) -> Pointer:
    """No file need load for this: a bad canary must stop whatever else is broken."""
    return current.rolled_back(order.event(action, current.live, current.sha256(current.live)))
