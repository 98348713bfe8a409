"""Time single predictions on one worker while it is kept busy in other ways."""

import shutil
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from http.client import HTTPConnection
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
import orjson

import dtcore
from benchmarks.batches import Batch, binary_tensor, json_tensor, named_rows
from benchmarks.contenders import Rows
from benchmarks.datasets import continuous
from benchmarks.report import print_table
from tests.server import serve

N_FEATURES = 19
N_BATCH_ROWS = 50_000
N_BLENDED_ROWS = 5_000
N_LARGE_LEAVES = 50_000
INTERVAL_SECONDS = 0.005
NAMES = [f"x{index}" for index in range(N_FEATURES)]


def publish(store: dtcore.Store) -> None:
    """A tree of depth 8, one of 100,000 nodes and one that blends, grown on noise."""
    columns = dict(zip(NAMES, continuous(60_000, N_FEATURES).values.T, strict=True))
    columns["y"] = np.random.default_rng(0).random(60_000)
    for name, depth, leaves in (("tree", 8, None), ("large", None, N_LARGE_LEAVES)):
        model = dtcore.train(
            columns, "y", algorithm="cart", prune="none", max_depth=depth, max_leaves=leaves
        )
        store.publish(model, name)
    few = {name: column[:N_BLENDED_ROWS] for name, column in columns.items()}
    signs = sum((few[name] > np.median(few[name])) * 2**at for at, name in enumerate(NAMES[:9]))
    few["y"] = [f"class {number % 26}" for number in np.asarray(signs)]
    store.publish(dtcore.train(few, "y", algorithm="c45"), "blends")


def post(
    line: HTTPConnection, route: str, body: bytes, headers: dict[str, str] | None = None
) -> None:
    line.request("POST", route, body, headers or {})
    response = line.getresponse()
    while response.read(2**20):
        pass
    if response.status != 200:
        raise click.ClickException(f"A request failed with status {response.status}.")


def measure(
    line: HTTPConnection, body: bytes, seconds: float, disturbances: list[Callable[[], object]]
) -> dict[str, str]:
    """Each latency counts from when its request was due, so a stall counts for all that it hits."""
    start = time.perf_counter()
    latencies = []

    def repeat(disturb: Callable[[], object]) -> None:
        while time.perf_counter() < start + seconds:
            disturb()

    with ThreadPoolExecutor() as pool:
        jobs = [pool.submit(repeat, disturb) for disturb in disturbances]
        for due in np.arange(start, start + seconds, INTERVAL_SECONDS):
            time.sleep(max(due - time.perf_counter(), 0))
            post(line, "/predict", body)
            latencies.append(time.perf_counter() - due)
        for job in jobs:
            job.result()
    shares = {"p50, ms": 0.5, "p99, ms": 0.99, "worst, ms": 1}
    return {head: f"{1000 * np.quantile(latencies, share):.1f}" for head, share in shares.items()}


def time_blends(line: HTTPConnection, rows: Rows) -> list[dict[str, str]]:
    """Rows of nulls through the C4.5 tree, beside full ones."""
    infer = "/v2/models/blends/infer"
    kinds: list[tuple[str, str, Callable[[Rows], Batch]]] = [
        ("/predict, with paths", "/models/blends/predict", partial(named_rows, NAMES)),
        ("V2, all outputs", infer, partial(json_tensor, output=None)),
        ("V2, prediction", infer, json_tensor),
    ]
    lines = []
    for kind, route, write in kinds:
        bodies = [write(each).body for each in (rows, np.full_like(rows, np.nan).tolist())]
        full, nulls = (
            min(timeit.repeat(partial(post, line, route, body.replace(b"NaN", b"null")), number=1))
            for body in bodies
        )
        figures = {"full, ms": full * 1000, "nulls, ms": nulls * 1000, "ratio": nulls / full}
        lines.append({"request": kind} | {head: f"{n:.1f}" for head, n in figures.items()})
    return lines


@click.command()
@click.option("--seconds", default=8.0, show_default=True, help="For each case.")
def main(seconds: float) -> None:
    """Send 200 single requests a second, while other work goes on without a pause."""
    values = continuous(N_BATCH_ROWS, N_FEATURES, seed=1).values.round(4).tolist()
    row, named = dict(zip(NAMES, values[0], strict=True)), named_rows(NAMES, values)
    single = orjson.dumps({"features": row})
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        publish(dtcore.Store(str(folder)))
        server = stack.enter_context(serve(folder, "--default-model", "tree"))
        versions = count(2)

        def sender(batch: Batch) -> Callable[[], None]:
            return lambda: post(server.line(), batch.route, batch.body, batch.headers)

        def load_version() -> None:
            version = next(versions)
            shutil.copy(folder / "large/1.json", folder / "draft")
            (folder / "draft").rename(folder / f"large/{version}.json")
            body = orjson.dumps({"model": "large", "version": version, "features": row})
            post(server.line(), "/predict", body)

        def stall_clients() -> None:
            with ExitStack() as clients:
                for _ in range(500):
                    clients.enter_context(server.connect()).sendall(b"POST /predict HT")
                time.sleep(seconds)

        cases: dict[str, list[Callable[[], object]]] = {
            "nothing": [],
            "500 stalled clients": [stall_clients],
            "50,000-row batches": [sender(named)],
            "50,000-row batches from 4 clients": [sender(named)] * 4,
            "50,000-row V2 batches, JSON": [sender(json_tensor(values))],
            "50,000-row V2 batches, binary": [sender(binary_tensor(values))],
            "100,000-node versions loading": [load_version],
        }
        results = [
            {"meanwhile": case} | measure(server.line(), single, seconds, disturbances)
            for case, disturbances in cases.items()
        ]
        blends = time_blends(server.line(), values[:N_BLENDED_ROWS])
    print_table("Single requests on one busy worker", results)
    print_table(f"{N_BLENDED_ROWS:,} rows through a C4.5 tree", blends)


if __name__ == "__main__":
    main()
