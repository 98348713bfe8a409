"""Time batches over HTTP, beside MLServer and a hand-written Flask app."""

import json
import math
import os
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from http.client import HTTPConnection
from statistics import median
from typing import Any
from urllib.parse import urlsplit

import click
import numpy as np

from benchmarks import contenders
from benchmarks.contenders import DEPTH, Rows
from benchmarks.datasets import continuous
from benchmarks.report import print_table
from benchmarks.server import Server, start
from benchmarks.serving import N_FEATURES

N_ROWS = 1_000
_INFER = "/v2/models/tree/infer"


@dataclass(frozen=True)
class Batch:
    """A request, and how to find the predictions in its answer."""

    kind: str
    route: str
    body: bytes
    predictions: Callable[[Any], list[int]]
    headers: dict[str, str] = field(default_factory=lambda: {"Content-Type": "application/json"})


def named_rows(names: list[str], rows: Rows) -> Batch:
    body = _dumps({"instances": [dict(zip(names, row, strict=True)) for row in rows]})
    return Batch(
        "/predict, with paths",
        "/predict",
        body,
        lambda answer: [one["prediction"] for one in answer["predictions"] if one["path"]],
    )


def json_tensor(rows: Rows, output: str | None = "prediction") -> Batch:
    data = [None if math.isnan(value) else value for value in np.ravel(rows).tolist()]
    body = _dumps({"inputs": [_tensor(rows) | {"data": data}]} | _asking(output))
    return Batch("V2, JSON", _INFER, body, _first_output)


def binary_tensor(rows: Rows) -> Batch:
    raw = np.array(rows, "<f4").tobytes()
    tensor = _tensor(rows) | {"parameters": {"binary_data_size": len(raw)}}
    head = _dumps({"inputs": [tensor]} | _asking("prediction"))
    headers = {"Inference-Header-Content-Length": str(len(head))}
    return Batch("V2, binary", _INFER, head + raw, _first_output, headers)


def _asking(output: str | None) -> dict[str, Any]:
    return {"outputs": [{"name": output}]} if output else {}


def _tensor(rows: Rows) -> dict[str, Any]:
    return {"name": "x", "shape": list(np.shape(rows)), "datatype": "FP32"}


def _first_output(answer: Any) -> list[int]:
    return list(answer["outputs"][0]["data"])


def _dumps(content: object) -> bytes:
    return json.dumps(content, separators=(",", ":")).encode()


def connect(server: Server) -> closing[HTTPConnection]:
    return closing(HTTPConnection(urlsplit(server.url).netloc, timeout=60))


def send(connection: HTTPConnection, batch: Batch) -> tuple[float, bytes]:
    """The seconds until the whole answer has arrived, and the answer."""
    began = time.perf_counter()
    connection.request("POST", batch.route, batch.body, batch.headers)
    response = connection.getresponse()
    answer = response.read()
    if response.status != 200:
        raise click.ClickException(f"{batch.kind} gave {response.status}: {answer[:200]!r}")
    return time.perf_counter() - began, answer


def timed_round(server: Server, batch: Batch, n_requests: int) -> list[float]:
    """The seconds of each request. Every answer must have the classes of the server's library."""
    with connect(server) as connection:
        results = [send(connection, batch) for _ in range(n_requests)]
    for _, answer in results:
        if batch.predictions(json.loads(answer)) != server.contender.labels:
            raise click.ClickException(f"{server.contender.name} is wrong on {batch.kind}.")
    return [seconds for seconds, _ in results]


def compare(
    pairs: list[tuple[Server, Batch, Server, Batch]], n_rounds: int
) -> list[dict[str, str]]:
    """One line for each request of ours and the peer's. They take turns, so noise hits alike."""
    lines = []
    for ours, batch, peer, peers_batch in pairs:
        our_seconds, peers_seconds = [], []
        for _ in range(n_rounds):
            our_seconds += timed_round(ours, batch, 10)
            peers_seconds += timed_round(peer, peers_batch, 10)
        lines.append(
            {
                "request": batch.kind,
                "dtserve, rows/s": f"{N_ROWS / median(our_seconds):,.0f}",
                "peer": peer.contender.name,
                "peer, rows/s": f"{N_ROWS / median(peers_seconds):,.0f}",
                "dtserve ÷ peer": f"{median(peers_seconds) / median(our_seconds):.1f}",
            }
        )
    return lines


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--rounds", "n_rounds", default=10, type=click.IntRange(1))
def main(n_rounds: int) -> None:
    data = continuous(20_000, N_FEATURES)
    rows = continuous(N_ROWS, N_FEATURES, seed=1).values.round(4).tolist()
    cpu = min(os.sched_getaffinity(0))
    with ExitStack() as stack:
        ours, mlserver, flask = (
            start(stack, prepare, data, rows, cpu)
            for prepare in (contenders.dtserve, contenders.mlserver, contenders.flask_app)
        )
        tensor, named = json_tensor(rows, None), named_rows(data.names, rows)
        pairs = [
            (ours, json_tensor(rows), mlserver, tensor),  # whose one default output is the class
            (ours, binary_tensor(rows), mlserver, tensor),  # MLServer takes only JSON
            (ours, named, flask, named),
        ]
        setting = f"{N_FEATURES} features, depth {DEPTH}, median of {n_rounds * 10}"
        print_table(f"Batches of {N_ROWS:,} rows on one CPU: {setting}", compare(pairs, n_rounds))


if __name__ == "__main__":
    main()
