"""How far the live version's recent traffic has moved from its training data."""

import logging
import threading
import time

import numpy as np

from dtcore.errors import WriteError
from dtcore.model.answers import Json
from dtcore.model.nodes import Floats, is_leaf
from dtcore.model.tree import Tree
from dtcore.store import State
from dtserve.monitoring.folder import SharedFolder
from dtserve.monitoring.stability import psi, training_rows
from dtserve.monitoring.traffic import Counts, Traffic
from dtserve.monitoring.window import Window
from dtserve.observers import Answered
from dtserve.registry import Registry
from dtserve.served import Served

_DELAY_SECONDS = 0.5

_log = logging.getLogger(__name__)


class Drift:
    """Each worker counts in memory, and soon after adds that to a window that all of them share."""

    def __init__(self, folder: SharedFolder, registry: Registry) -> None:
        self._folder = folder
        self._registry = registry
        self._pending: dict[Served, Traffic] = {}
        self._counting = threading.Lock()
        self._sharing = threading.Lock()
        self._failing = False

    def answered(self, request: Answered) -> None:
        if request.role == "live":
            with self._counting:
                self._traffic(request.served).add_answered(request)

    def refused(self, request: Answered) -> None:
        if request.role == "live":
            with self._counting:
                self._traffic(request.served).add_sent(request)

    def report(self, name: str) -> Json:
        served = self._registry.find(name)
        self._share()
        counts = Counts.within(self._window(served).total(time.monotonic()), served.tree)
        return {"model": served.name, "version": served.version} | _figures(served.tree, counts)

    def _traffic(self, served: Served) -> Traffic:
        if (traffic := self._pending.get(served)) is None:
            if not self._pending:
                timer = threading.Timer(_DELAY_SECONDS, self._share)
                timer.daemon = True
                timer.start()
            traffic = self._pending[served] = Traffic(served)
        return traffic

    def _share(self) -> None:
        with self._sharing:
            with self._counting:
                pending, self._pending = self._pending, {}
            live = {tracker.live for tracker in self._registry.trackers()}
            for served in pending.keys() & live:
                self._add(served, pending[served].array())

    def _add(self, served: Served, counts: Floats) -> None:
        try:
            if counts.any():
                self._window(served).add(counts, time.monotonic())
        except (OSError, WriteError) as error:
            if not self._failing:
                _log.warning("Drift is not being counted. %s", error)
            self._failing = True
        else:
            self._failing = False

    def _window(self, served: Served) -> Window:
        since = _live_since(served, self._registry.tracker(served.name).state)
        spell = f"{served.version} {served.sha256} {since}"
        return Window(self._folder, served.name, spell, Counts.size(served.tree))


def _live_since(served: Served, state: State | None) -> str:
    """When the version last took another's place, if it did. Trials in between do not count."""
    since = ""
    for event in state.pointer.history if state and state.pointer else ():
        if event.version == served.version:
            since = event.time.isoformat()
        elif event.action not in ("canary", "shadow"):
            return since
    return ""


def _figures(tree: Tree, counts: Counts) -> Json:
    n_sent, n_rows, trained = float(counts.sent[0]), round(counts.ends.sum()), training_rows(tree)
    # An inner node answers for a category that has no branch.
    ends = np.flatnonzero(is_leaf(tree.nodes) | (counts.ends > 0))
    leaves = (
        ends.tolist(),
        _shares(trained[ends], trained.sum()),
        _shares(counts.ends[ends], n_rows),
    )
    n_known = tree.provenance.rows * (tree.provenance.algorithm != "imported")
    features = (
        [feature.name for feature in tree.features],
        _shares(counts.missing, n_rows),
        _shares(np.array([feature.n_missing for feature in tree.features], np.float64), n_known),
        _shares(counts.unseen, n_sent),
    )
    return {
        "rows": n_rows,
        "refused_rows": max(round(n_sent) - n_rows, 0),
        "psi": psi(tree, counts.ends.clip(min=0)) if n_rows else None,
        "leaves": [
            {"leaf": leaf, "training": training, "recent": recent}
            for leaf, training, recent in zip(*leaves, strict=True)
        ],
        "features": [
            {"name": name, "missing": missing, "training_missing": training, "unseen": unseen}
            for name, missing, training, unseen in zip(*features, strict=True)
        ],
    }


def _shares(parts: Floats, whole: float) -> list[float | None]:
    shares: list[float | None] = (parts / (whole or 1)).clip(0, 1).tolist()
    return shares if whole else [None] * len(shares)
