"""A shadow scores the rows that the live version has answered, later and on another thread.

A request only leaves its rows in a queue. They are scored together a moment later, which costs a
fraction of what scoring each alone would.
"""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from dtcore.model.blocks import Cells
from dtcore.model.features import Label
from dtcore.model.nodes import ROOT
from dtcore.model.tree import Tree
from dtserve.monitoring.agreement import Agreement, Agreements
from dtserve.observers import Answered
from dtserve.prediction import Columns, predict
from dtserve.registry import Registry, Trial
from dtserve.schemas import Query
from dtserve.served import Served

_GATHER_SECONDS = 0.05
_MOST_WAITING_CELLS = 2_000_000
_CLOSE_ENOUGH = 0.1  # for two numbers to agree, in standard deviations of the target

_log = logging.getLogger(__name__)


class _Terms(NamedTuple):
    """What requests must share to be scored together. `layout` is None for a list of rows."""

    trial: Trial
    live: Served
    unseen: str
    layout: Hashable


class _Waiting(NamedTuple):
    """What is kept of a request."""

    sent: Sequence[Any]
    predictions: list[Label]
    refused: list[int]


class Shadows:
    """The shadows of all models, in one worker."""

    def __init__(self, registry: Registry, agreements: Agreements, *, strict: bool) -> None:
        self._registry = registry
        self._agreements = agreements
        self._strict = strict
        self._waiting: dict[_Terms, list[_Waiting]] = defaultdict(list)
        self._n_cells = 0
        self._queueing = threading.Lock()
        self._scoring = threading.Lock()
        self._thread = ThreadPoolExecutor(1, "dtserve-shadow")  # starts with its first task
        self._crashed: str | None = None

    def observe(self, answered: Answered) -> None:
        """Queue a request's rows. Skip them if the shadow is far behind, lest memory run out."""
        live, sent = answered.served, answered.sent
        trial = self._registry.tracker(live.name).trial
        if trial is None or trial.role != "shadow" or answered.role != "live" or not sent:
            return
        if self._n_cells > _MOST_WAITING_CELLS:
            self._agreements.add(trial, Agreement(skipped=answered.n_answered))
            return
        terms = _Terms(trial, live, answered.query.unseen, _layout(sent))
        with self._queueing:
            if not self._waiting:
                with suppress(RuntimeError):  # the process is ending
                    self._thread.submit(self._score_soon)
            self._waiting[terms].append(_Waiting(sent, answered.predictions(), answered.refused))
            self._n_cells += len(sent) * len(live.tree.features)

    def agreement(self, trial: Trial) -> Agreement:
        """Over all workers. The others may be a moment behind."""
        self._score_waiting()
        return self._agreements.total(trial)

    def _score_soon(self) -> None:
        time.sleep(_GATHER_SECONDS)
        self._score_waiting()

    def _score_waiting(self) -> None:
        with self._scoring:
            with self._queueing:
                due, self._waiting, self._n_cells = self._waiting, defaultdict(list), 0
            for terms, requests in due.items():
                n_rows = sum(len(request.predictions) for request in requests)
                try:
                    pairs = self._both_predictions(terms, requests)
                except Exception as error:
                    pairs = []
                    self._report(terms.trial, error)
                n_agreed = _count_agreed(pairs, terms.live.tree, terms.trial.served.tree)
                self._agreements.add(terms.trial, Agreement(n_rows, n_agreed, n_rows - len(pairs)))

    def _both_predictions(self, terms: _Terms, requests: list[_Waiting]) -> list[tuple[Any, Any]]:
        """The live version's and the shadow's, for each row that both have answered."""
        shadow = terms.trial.served
        sent = [request.sent for request in requests]
        rows = self._rows(sent, shadow) if terms.layout is None else self._columns(sent, terms)
        if not rows:
            return []
        query = Query(explain=False, unseen=terms.unseen, partial=True)
        scored = Answered(shadow, "", query, rows, "shadow")
        for _ in predict(scored):
            pass
        theirs = _by_row(_Waiting(rows, scored.predictions(), scored.refused))
        pairs = zip(chain.from_iterable(map(_by_row, requests)), theirs, strict=True)
        return [pair for pair in pairs if None not in pair]

    def _rows(self, sent: list[Any], shadow: Served) -> list[Any]:
        """Without the features that the shadow ignores, which would bar the short cut."""
        rows = list(chain.from_iterable(sent))
        if self._strict:
            return rows
        names = {feature.name for feature in shadow.tree.features}
        return [
            {name: row[name] for name in names}
            if isinstance(row, dict) and row.keys() > names
            else row
            for row in rows
        ]

    def _columns(self, sent: list[Any], terms: _Terms) -> Columns | None:
        """The shadow's columns, by name. None if it would refuse them all."""
        shadow = terms.trial.served
        joined = map(_joined, zip(*(columns.cells for columns in sent), strict=True))
        live_names = (feature.name for feature in terms.live.tree.features)
        found, unknown = shadow.match_names(dict(zip(live_names, joined, strict=True)))
        names = [feature.name for feature in shadow.tree.features]
        if not found.keys() >= set(names) or (unknown and self._strict):
            return None
        return Columns(names, [found[name] for name in names])

    def _report(self, trial: Trial, error: Exception) -> None:
        """Once for a trial, and without the exception's words, which may quote a caller's data."""
        if self._crashed != trial.began:
            self._crashed = trial.began
            about = {"model": trial.served.name, "exception": type(error).__name__}
            _log.error("The shadow crashed", extra={"fields": about})


def _layout(sent: Sequence[Any]) -> Hashable:
    if isinstance(sent, list):
        return None
    assert isinstance(sent, Columns)
    return tuple(isinstance(cells, list) or cells.dtype.str for cells in sent.cells)


def _joined(parts: Sequence[Cells]) -> Cells:
    return list(chain.from_iterable(parts)) if isinstance(parts[0], list) else np.concatenate(parts)


def _by_row(request: _Waiting) -> Sequence[Label | None]:
    """The prediction for each row that was sent, or None where it was refused."""
    if not request.refused:
        return request.predictions
    refused, predictions = set(request.refused), iter(request.predictions)
    return [None if row in refused else next(predictions) for row in range(len(request.sent))]


def _count_agreed(pairs: list[tuple[Any, Any]], live: Tree, shadow: Tree) -> int:
    if live.task != shadow.task:
        return 0
    if live.classes:
        return sum(ours == theirs for ours, theirs in pairs)
    margin = _CLOSE_ENOUGH * float(live.stats.std[ROOT])
    return sum(abs(ours - theirs) <= margin for ours, theirs in pairs)
