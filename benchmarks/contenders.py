"""The servers that are compared: how each is installed, started and called.

Each function takes the training table, the rows to ask about, a free port, and an empty folder in
which the server will run. All serve a tree of the same depth, grown on that table.
"""

import json
import os
import subprocess
import sys
import venv
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import click
import joblib
from sklearn.tree import DecisionTreeClassifier

import dtcore
from benchmarks.datasets import Dataset
from benchmarks.load import Call

DEPTH = 8
ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "ORT_DISABLE_TELEMETRY": "1",
    "OTEL_SDK_DISABLED": "true",
}
"""All that a server inherits, so that no setting of the caller's changes the result."""

_PEERS = Path(__file__).parent / "peers"
_ENVS = Path(__file__).parent / ".envs"

Rows = list[list[float]]


@dataclass(frozen=True)
class Contender:
    name: str
    command: Sequence[object]
    route: str
    calls: Sequence[Call]
    labels: list[int] | None = None  # what its own library predicts, if it is also sent batches


Prepare = Callable[[Dataset, Rows, int, Path], Contender]


def dtserve(data: Dataset, rows: Rows, port: int, folder: Path) -> Contender:
    """With its defaults: named features are validated, and each answer has its path."""
    model = dtcore.train(data.columns(), "y", algorithm="cart", prune="none", max_depth=DEPTH)
    dtcore.Store(folder).publish(model, "tree")
    labels = model.predict(dict(zip(data.names, map(list, zip(*rows, strict=True)), strict=True)))
    calls = [
        Call(
            {"model": "tree", "features": dict(zip(data.names, row, strict=True))},
            [f'"prediction":{label},', '"path":[{'],
        )
        for row, label in zip(rows, labels, strict=True)
    ]
    program = Path(sys.executable).with_name("dtserve")
    command = [program, "--store", folder, "--port", port, "--workers", 1]
    return Contender("dtserve", command, "/predict", calls, labels.tolist())


def dtserve_logging(data: Dataset, rows: Rows, port: int, folder: Path) -> Contender:
    plain = dtserve(data, rows, port, folder)
    command = [*plain.command, "--decision-log", folder / ".decisions"]
    return replace(plain, name="dtserve --decision-log", command=command)


def dtserve_shadowed(data: Dataset, rows: Rows, port: int, folder: Path) -> Contender:
    plain, store = dtserve(data, rows, port, folder), dtcore.Store(folder)
    other = dtcore.train(data.columns(), "y", algorithm="cart", prune="none", max_depth=DEPTH + 1)
    store.promote("tree", store.publish(other, "tree"), shadow=True)
    return replace(plain, name="dtserve with a shadow")


def kserve(data: Dataset, rows: Rows, port: int, folder: Path) -> Contender:
    """Over its V1 protocol, which asks less of the server than V2."""
    command = [install("kserve") / "python", _PEERS / "kserve_server.py", port]
    calls = _v1_calls(rows, _fit_sklearn(data, rows, folder))
    return Contender("KServe", command, "/v1/models/tree:predict", calls)


def mlserver(data: Dataset, rows: Rows, port: int, folder: Path) -> Contender:
    """Without its worker pool, request log, metrics and compression, each of which slows it."""
    settings = {
        "host": "127.0.0.1",
        "http_port": port,
        "grpc_port": 0,
        "parallel_workers": 0,
        "debug": False,
        "metrics_endpoint": None,
        "gzip_enabled": False,
    }
    model = {"name": "tree", "implementation": "mlserver_sklearn.SKLearnModel"}
    (folder / "settings.json").write_text(json.dumps(settings))
    (folder / "model-settings.json").write_text(json.dumps(model | {"parameters": {"uri": "."}}))
    tensor = {"name": "x", "shape": [1, len(data.names)], "datatype": "FP32"}
    labels = _fit_sklearn(data, rows, folder)
    calls = [
        Call({"inputs": [tensor | {"data": row}]}, [f'"data":[{label}]'])
        for row, label in zip(rows, labels, strict=True)
    ]
    command = [install("mlserver") / "mlserver", "start", folder]
    return Contender("MLServer", command, "/v2/models/tree/infer", calls, labels)


def bare_route(data: Dataset, rows: Rows, port: int, folder: Path) -> Contender:
    """One hand-written route that neither validates nor explains."""
    python = install("onnx") / "python"
    calls = _v1_calls(rows, _fit_sklearn(data, rows, folder))
    subprocess.run([python, _PEERS / "onnx_export.py"], cwd=folder, env=ENVIRONMENT, check=True)
    command = [python, _PEERS / "onnx_server.py", port]
    return Contender("bare FastAPI + ONNX", command, "/predict", calls)


def flask_app(data: Dataset, rows: Rows, port: int, folder: Path) -> Contender:
    """A hand-written route for batches, which validates with marshmallow and gives paths."""
    labels = _fit_sklearn(data, rows, folder)
    joblib.dump(data.names, folder / "names.joblib")
    call = Call({"instances": [dict(zip(data.names, rows[0], strict=True))]}, [])
    options = ["--bind", f"127.0.0.1:{port}", "--no-control-socket", "--pythonpath", _PEERS]
    command = [Path(sys.executable).with_name("gunicorn"), *options, "flask_server:app"]
    return Contender("Flask + marshmallow + scikit-learn", command, "/predict", [call], labels)


CONTENDERS: list[Prepare] = [
    dtserve,
    kserve,
    mlserver,
    bare_route,
]


def _fit_sklearn(data: Dataset, rows: Rows, folder: Path) -> list[int]:
    """Save scikit-learn's tree in the folder, and return its answers to the rows."""
    tree = DecisionTreeClassifier(max_depth=DEPTH, random_state=0).fit(data.values, data.labels)
    joblib.dump(tree, folder / "model.joblib")
    return list(tree.predict(rows))


def _v1_calls(rows: Rows, labels: list[int]) -> list[Call]:
    return [
        Call({"instances": [row]}, [f'"predictions":[{label}]'])
        for row, label in zip(rows, labels, strict=True)
    ]


def install(peer: str) -> Path:
    """The programs of the peer's own environment, which is made anew when its pins change."""
    pins, env = _PEERS / f"{peer}.txt", _ENVS / peer
    installed = env / "installed.txt"
    if not installed.exists() or installed.read_text() != pins.read_text():
        click.echo(f"Installing {peer} into {env}", err=True)
        venv.create(env, clear=True, symlinks=True, with_pip=True)
        subprocess.run([env / "bin/pip", "install", "-qq", "--no-deps", "-r", pins], check=True)
        installed.write_text(pins.read_text())
    return env / "bin"
