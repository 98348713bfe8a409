"""Saving, loading, publishing and exporting trees of up to 100,000 nodes."""

import json
import shutil
import subprocess
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import joblib
from sklearn.tree import export_graphviz, export_text

import dtcore
from benchmarks.features.case import Case, Pair
from benchmarks.features.inputs import twins_of_size

_FILE = Path("tree.json")
_DUMP, _LOAD = "(json.dumps of the file)", "(json.loads of the file)"


def _stored(work: Callable[[dtcore.Model], object], reads: bool) -> Callable[..., Pair]:
    def prepare(n_nodes: int, _: ExitStack) -> Pair:
        model = twins_of_size(n_nodes)[0]
        model.save(_FILE)
        parse = partial(json.loads, _FILE.read_bytes())
        return Pair(partial(work, model), parse if reads else partial(json.dumps, parse()))

    return prepare


def _beside_pickle(n_nodes: int, _: ExitStack) -> Pair:
    model, peer = twins_of_size(n_nodes)

    def ours() -> None:
        model.save(_FILE)
        dtcore.load(_FILE)

    return Pair(ours, lambda: joblib.load(*joblib.dump(peer, "tree.joblib")))


def _publish(model: dtcore.Model) -> None:
    dtcore.Store("models").publish(model, "tree")


def _export(format: str, other: str, write: Callable[[Any], object], depth: int | None) -> Case:
    def prepare(n_nodes: int, _: ExitStack) -> Pair:
        model, peer = twins_of_size(n_nodes)
        return Pair(partial(model.export, format, max_depth=depth), partial(write, peer))

    return Case(f"export {format}", 20_000, "nodes", other, prepare)


_text = partial(export_text, max_depth=1_000)
_dot = partial(export_graphviz, filled=True, max_depth=6)


def _drawn(format: str, peer: Any) -> None:
    subprocess.run(
        ["dot", f"-T{format}"], input=_dot(peer).encode(), check=True, capture_output=True
    )


CASES = [
    Case("save", 100_000, "nodes", _DUMP, _stored(lambda model: model.save(_FILE), reads=False)),
    Case("load", 100_000, "nodes", _LOAD, _stored(lambda _: dtcore.load(_FILE), reads=True)),
    Case("save and load", 100_000, "nodes", "(joblib, unchecked)", _beside_pickle),
    Case("publish", 100_000, "nodes", _DUMP, _stored(_publish, reads=False)),
    *(_export(name, "(export_text)", _text, None) for name in ("rules", "dict", "sql")),
    _export("dot", "export_graphviz", _dot, 6),
    *(_export(name, "(export_graphviz)", _dot, 6) for name in ("svg", "mermaid")),
    *(
        _export(name, "(export_graphviz + dot)", partial(_drawn, name), 6)
        for name in ("png", "pdf")
        if shutil.which("dot")
    ),
]
