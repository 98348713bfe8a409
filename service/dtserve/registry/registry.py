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
from dtserve.registry.problems import OnFault, Problems
from dtserve.registry.tracker import Tracker
from dtserve.registry.watcher import watch
from dtserve.served import Served
from dtserve.settings import Settings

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
        self._problems = Problems(store, on_fault)
        self._outage = Problems(store, on_fault)
        self._lock = threading.Lock()
        self._trackers: dict[str, Tracker] = {}  # replaced, never changed: readers need no lock
        self._default = settings.default_model
        if self._mirror:
            store.on_change = self._catch_up  # so that the admin routes answer with the new state
            self._catch_up()
        else:
            self._discover()
            for tracker in self.trackers():
                with suppress(ApiError):
                    tracker.find(None)
        watch(self._catch_up)

    def find(self, name: str | None, version: int | None = None) -> Served:
        """A version of a model. Left out, the default model and the live version."""
        return self.tracker(name).find(version)

    def pick(
        self, name: str | None, version: int | None, key: str | int | None
    ) -> tuple[Served, str]:
        """The version that answers a whole request, and its role: "live", "canary" or "pinned"."""
        tracker = self.tracker(name)
        served = tracker.find(version)
        if version is not None:
            return served, "pinned"
        trial = tracker.trial
        return (trial.served, "canary") if trial and trial.answers(key) else (served, "live")

    def tracker(self, name: str | None) -> Tracker:
        if found := self._known(name):
            return found
        leave_loop()
        self._discover()  # it may have been published just now
        if found := self._known(name):
            return found
        wanted = self._default if name is None else name
        if wanted is None or (self._outage.listed() and not self._trackers):
            raise self._nothing_to_serve()
        hint = suggest(wanted, self._trackers) or " GET /models lists them."
        raise ApiError("unknown_model", f"There is no model {quote(wanted)}.{hint}")

    def trackers(self) -> list[Tracker]:
        """One for each model, sorted by name."""
        return list(self._trackers.values())

    @property
    def default(self) -> str | None:
        """The model for requests that name none."""
        return self._default

    def problems(self) -> list[dict[str, str | None]]:
        parts = [self._outage, self._problems, *(tracker.problems for tracker in self.trackers())]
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
        for tracker in self.trackers():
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
        return self._trackers.get((self._default or "") if name is None else name)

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
        self._problems.replace(self._missing_default(names))
        return {
            name: self._trackers.get(name)
            or Tracker(self._store, name, self._settings.strict, self._on_fault)
            for name in sorted(names)
        }

    def _show(self, trackers: dict[str, Tracker]) -> None:
        self._trackers = trackers
        oldest = min(self.trackers(), key=lambda tracker: tracker.created, default=None)
        self._default = self._settings.default_model or (oldest.name if oldest else None)

    def _missing_default(self, names: set[str]) -> dict[int | None, str]:
        wanted = self._settings.default_model
        if wanted is None or wanted in names:
            return {}
        hint = suggest(wanted, names)
        return {None: f"There is no model {quote(wanted)} to be the default.{hint}"}

    def _nothing_to_serve(self) -> ApiError:
        problems = self.problems()
        reason = problems[0]["message"] if problems else "Publish one with `dtcore train`."
        return ApiError("not_ready", f"No model can answer yet. {reason}", problems)
