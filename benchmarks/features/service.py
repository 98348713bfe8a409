"""The running service: its routes, its decision log, start-up and swaps."""

import json
import os
import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import shap

import dtcore
from benchmarks import batches, contenders, load
from benchmarks.batches import Batch
from benchmarks.contenders import DEPTH, Contender, Rows
from benchmarks.datasets import Dataset
from benchmarks.features.case import Call, Case, Pair, Prepare
from benchmarks.features.inputs import (
    N_FEATURES,
    UNPRUNED,
    Shape,
    command,
    frame,
    gaps,
    plain,
    trainer,
    twins,
    twins_of_size,
)
from benchmarks.server import Server, free_port, running, start

_NAMES = [f"x{at}" for at in range(N_FEATURES)]
_ROW = {"features": dict.fromkeys(_NAMES, 0.25)}
_FLASK = "Flask + marshmallow + scikit-learn"
_CPU = min(os.sched_getaffinity(0))


def _launch(stack: ExitStack, *options: str) -> Server:
    """Serve the store `models` until the stack closes."""
    port, program = free_port(), Path(sys.executable).with_name("dtserve")
    launch = [program, "--port", port, "--workers", 1, *options]
    contender = Contender("dtserve", launch, "/predict", [load.Call(_ROW, [])])
    return stack.enter_context(running(contender, port, Path.cwd(), _CPU))


def _serve(stack: ExitStack, model: dtcore.Model, *options: str) -> Server:
    dtcore.Store("models").publish(model, "tree")
    return _launch(stack, *options)


def _worker(server: Server) -> int:
    return server.process.children()[-1].pid


def _sender(server: Server, batch: Batch) -> Call:
    def send() -> None:
        with batches.connect(server) as connection:
            batches.send(connection, batch)

    return send


def _post(route: str, body: object) -> Batch:
    return Batch(route, route, json.dumps(body).encode(), list)


def _rows(n_rows: int, shape: Shape = plain) -> Rows:
    rows: Rows = shape(n_rows).values.round(4).tolist()
    return rows


def _beside(
    peer: contenders.Prepare,
    ours: Callable[[Rows], Batch],
    theirs: Callable[[Rows], Batch],
    shape: Shape = plain,
) -> Prepare:
    def prepare(n_rows: int, stack: ExitStack) -> Pair:
        known, rows = shape(10_000), _rows(n_rows, shape)
        server, other = (
            start(stack, contender, Dataset(known.values, known.y), _rows(1), _CPU)
            for contender in (contenders.dtserve, peer)
        )
        return Pair(_sender(server, ours(rows)), _sender(other, theirs(rows)), _worker(server))

    return prepare


def _irregular(spoil: Callable[[int], list[dict[str, Any]]], **options: Any) -> Prepare:
    """Beside the same server's answer to as many complete, valid rows."""

    def prepare(n_rows: int, stack: ExitStack) -> Pair:
        server = _serve(stack, trainer(gaps(10_000), max_depth=DEPTH, **options)())
        odd = _post("/predict", {"instances": spoil(n_rows), "partial": True})
        return Pair(_sender(server, odd), _sender(server, _named(_rows(n_rows))), _worker(server))

    return prepare


def _with_gaps(n_rows: int) -> list[dict[str, Any]]:
    return frame(gaps(n_rows)).drop("y").to_dicts()


def _invalid(n_rows: int) -> list[dict[str, Any]]:
    return [row | {"x0": "text"} for row in frame(plain(n_rows)).drop("y").to_dicts()]


def _explain(n_nodes: int, stack: ExitStack) -> Pair:
    model, peer = twins_of_size(n_nodes)
    server, explainer = _serve(stack, model), shap.TreeExplainer(peer)
    ours = _sender(server, _post("/explain", _ROW | {"desired": {"min": 2}}))
    ours()  # as the peer's explainer is, ours is made beforehand
    return Pair(ours, partial(explainer.shap_values, np.full(N_FEATURES, 0.25)), _worker(server))


def _replay(n_rows: int, stack: ExitStack) -> Pair:
    model, peer = twins(plain(10_000), DEPTH)
    _sender(_serve(stack, model, "--decision-log", "log"), _named(_rows(n_rows)))()

    def unchecked() -> None:
        [log] = Path("log").iterdir()
        lines = map(json.loads, log.read_bytes().splitlines())
        peer.predict([list(line["features"].values()) for line in lines])

    return Pair(partial(command, "replay", "log"), unchecked)


def _start_up(n_models: int, stack: ExitStack) -> Pair:
    model, store = twins(plain(2_000), DEPTH)[0], dtcore.Store("models")
    for number in range(n_models):
        store.publish(model, f"tree-{number}")
    dtcore.Store("one").publish(model, "tree")

    def until_ready(*options: str) -> None:
        _launch(stack, *options).process.terminate()

    return Pair(until_ready, partial(until_ready, "--store", "one"))


def _swap(model: dtcore.Model, n_changes: int, stack: ExitStack) -> Pair:
    """From a promotion to its first answer, beside an answer alone.

    The server holds the newest version and the last one ready, so the next is neither.
    """
    store, versions = dtcore.Store("models"), cycle((2, 3, 1))
    for _ in range(4):
        store.publish(model, "tree")
    for _ in range(n_changes):
        store.promote("tree", next(versions))
    server = _launch(stack)
    worker = server.process.children()[-1]
    while worker.cpu_percent(2) > 10:  # until those two are loaded
        pass
    ask = _sender(server, _post("/predict", _ROW))
    return Pair(lambda: (store.promote("tree", next(versions)), ask()), ask, _worker(server))


def _swap_large(n_nodes: int, stack: ExitStack) -> Pair:
    return _swap(twins_of_size(n_nodes)[0], 0, stack)


def _swap_often(n_changes: int, stack: ExitStack) -> Pair:
    return _swap(twins_of_size(10)[0], n_changes, stack)


_named = partial(batches.named_rows, _NAMES)
_v2 = partial(_beside, contenders.mlserver, theirs=batches.json_tensor)

CASES = [
    Case("/predict", 10_000, "rows", _FLASK, _beside(contenders.flask_app, _named, _named)),
    Case(
        "/predict, 50% missing", 10_000, "rows", "(plain rows)", _irregular(_with_gaps, **UNPRUNED)
    ),
    Case(
        "/predict, blends", 2_000, "rows", "(plain rows)", _irregular(_with_gaps, algorithm="c45")
    ),
    Case(
        "/predict, invalid rows", 10_000, "rows", "(plain rows)", _irregular(_invalid, **UNPRUNED)
    ),
    Case("V2, JSON", 50_000, "rows", "MLServer", _v2(batches.json_tensor)),
    Case("V2, 50% missing", 50_000, "rows", "MLServer", _v2(batches.json_tensor, shape=gaps)),
    Case("V2, binary", 50_000, "rows", "MLServer, JSON", _v2(batches.binary_tensor)),
    Case("/explain", 100_000, "nodes", "(SHAP, contributions only)", _explain),
    Case("dtcore replay", 50_000, "rows", "(json + scikit-learn)", _replay),
    Case("start-up", 500, "models", "(one model)", _start_up),
    # Large, since a worker keeps some megabytes of heap spare, which would hide a small load.
    Case("swap", 1_000_000, "nodes", "(one answer)", _swap_large),
    Case("swap, long history", 500, "changes", "(one answer)", _swap_often),
]
