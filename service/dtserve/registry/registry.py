"""Every model of a store."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from dtcore.errors import DtcoreError, quote, suggest
from dtcore.store import MirroredStore, Store, StoreError
from dtcore.store.backend import PARALLEL_READS
from dtserve.draining import draining
from dtserve.errors import ApiError
from dtserve.loop import leave_loop
from dtserve.registry.default import Default
from dtserve.registry.problems import OnFault, Problems
from dtserve.registry.tracker import Tracker
from dtserve.registry.watcher import watch
from dtserve.served import Served
from dtserve.settings import Settings

_FOLDER_POLL_SECONDS = 0.5
_REMOTE_POLL_SECONDS = 1.25  # each listing is billed, and a promotion must show within 2 s
_MOST_SEARCHED = 50
"""Finding the nearest name takes time for each model, and anyone can ask for a wrong one."""

_log = logging.getLogger(__name__)


class Registry:
    """Loads the store's live versions, and keeps up with it from then on.

    A request may look at a folder itself. A remote store is left to the watcher, through a mirror.
    """

    def __init__(self, store: Store, settings: Settings, on_fault: OnFault) -> None:
        self.other_problems: Callable[[], list[dict[str, str | None]]] = list  # not the store's
        self._on_fault = on_fault
        self._mirror = store.mirror()
        self._store = self._mirror or store
        self._settings = settings
        self._outage = Problems(store, on_fault)
        self._lock = threading.Lock()
        self._trackers: dict[str, Tracker] = {}  # replaced, never changed: readers need no lock
        self._default = Default(self._store, settings.default_model, on_fault)
        if self._mirror:
            store.on_change = self._catch_up  # so that the admin routes answer with the new state
            self._catch_up()
        else:
            self._discover()
            for tracker in self.trackers():
                with suppress(ApiError):
                    tracker.find(None)
        usual = _REMOTE_POLL_SECONDS if self._mirror else _FOLDER_POLL_SECONDS
        watch(self._catch_up, settings.poll_seconds or usual)

    def find(self, name: str | None, version: int | None = None) -> Served:
        """A version of a model. Left out, the default model and the live version."""
        return self._current(name).select(version)

    def pick(
        self, name: str | None, version: int | None, key: str | int | None
    ) -> tuple[Served, str]:
        """The version that answers a whole request, and its role: "live", "canary" or "pinned"."""
        tracker = self._current(name)
        served = tracker.select(version)
        if version is not None:
            return served, "pinned"
        trial = tracker.trial
        return (trial.served, "canary") if trial and trial.answers(key) else (served, "live")

    def tracker(self, name: str | None, *, retired: bool = False) -> Tracker:
        """With `retired`, a withdrawn model's will do too."""
        found = self._known(name)
        if found and not found.retired:
            return found
        leave_loop()
        if name is None:
            self._default.reread()
        wanted = self._default.name if name is None else name
        if wanted is None or (wanted not in self._trackers and self._store.holds(wanted)):
            self._discover()  # it has been published just now
        if found := self._known(name):
            found.catch_up()
            if found.retired and not retired:
                raise ApiError("unknown_model", f"Model {quote(found.name)} is retired.")
            return found
        if wanted is None or (self._outage.listed() and not self._trackers):
            raise self._nothing_to_serve()
        names = [] if len(self._trackers) > _MOST_SEARCHED else [t.name for t in self.trackers()]
        hint = suggest(wanted, names) or " GET /models lists them."
        raise ApiError("unknown_model", f"There is no model {quote(wanted)}.{hint}")

    def trackers(self) -> list[Tracker]:
        """One for each model that is not retired, sorted by name."""
        return [tracker for tracker in self._trackers.values() if not tracker.retired]

    @property
    def default(self) -> str | None:
        """The model for requests that name none."""
        return self._default.name

    def problems(self) -> list[dict[str, str | None]]:
        parts = [self._outage, self._default.problems, *(t.problems for t in self.trackers())]
        return [problem for part in parts for problem in part.listed()] + self.other_problems()

    def require_ready(self) -> None:
        """Raise unless some model can answer, and the process means to go on."""
        if draining.is_set():
            raise ApiError("not_ready", "The server is stopping.")
        if not self._is_ready():
            self.scan()
            if not self._is_ready():
                raise self._nothing_to_serve()

    def scan(self) -> None:
        """Catch up for a request's sake, unless that could mean a wait for the network."""
        leave_loop()
        self._discover()
        for tracker in self._trackers.values():
            tracker.refresh()

    def _catch_up(self) -> None:
        """Catch up with everything in the store, wherever it is."""
        if self._mirror is None:
            self.scan()
            return
        with self._lock:
            try:
                self._poll(self._mirror)
            except StoreError as error:
                self._outage.replace({None: str(error)})
            else:
                if self._outage.listed():
                    _log.info("The store answers again")
                self._outage.replace({})

    def _known(self, name: str | None) -> Tracker | None:
        return self._trackers.get((self._default.name or "") if name is None else name)

    def _current(self, name: str | None) -> Tracker:
        tracker = self.tracker(name)
        tracker.catch_up()
        if name is None and tracker.name != self._default.name:  # it has changed just now
            return self._current(None)
        return tracker

    def _is_ready(self) -> bool:
        return any(tracker.live for tracker in self.trackers())

    def _poll(self, mirror: MirroredStore) -> None:
        """Work on the models that changed, and show a new one only when it has been loaded."""
        changed = mirror.update()
        trackers = self._tracked() if changed or not self._trackers else self._trackers
        for name in changed.intersection(trackers):
            trackers[name].settled = False
        due = [tracker for tracker in trackers.values() if not tracker.settled]
        try:
            with ThreadPoolExecutor(PARALLEL_READS) as pool:
                list(pool.map(Tracker.follow, due))
        finally:
            self._show(trackers)

    def _discover(self) -> None:
        if self._mirror:
            return
        with self._lock:
            try:
                self._show(self._tracked())
            except DtcoreError as error:
                self._outage.replace({None: str(error)})
            else:
                self._outage.replace({})

    def _tracked(self) -> dict[str, Tracker]:
        """Each name in the store, and each that has left it but is still being served."""
        names = set(self._store.names())
        names.update(tracker.name for tracker in self.trackers() if tracker.live)
        return {
            name: self._trackers.get(name)
            or Tracker(
                self._store, name, self._settings.strict, self._on_fault, self._default.reread
            )
            for name in sorted(names)
        }

    def _show(self, trackers: dict[str, Tracker]) -> None:
        self._trackers = trackers
        self._default.settle(trackers)

    def _nothing_to_serve(self) -> ApiError:
        problems = self.problems()
        cure = "Promote a version." if self._trackers else "Publish one with `dtcore train`."
        reason = problems[0]["message"] if problems else cure
        return ApiError("not_ready", f"No model can answer yet. {reason}", problems)
