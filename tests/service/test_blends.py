"""Blends in bulk give what each row gets alone, and hold up no other request."""

import asyncio
import json
import threading

import numpy as np
import orjson
import psutil
import pytest

from dtcore.model.answers import Answerer, decide
from dtcore.model.nodes import BLEND
from dtcore.store import Store
from dtserve import Settings, create_app
from dtserve.server.bridge import Bridge
from tests import trees
from tests.decisions.logs import logged, replay
from tests.server import serve, wait_for


def full_tree(depth):
    """Tests x0, x1 and so on in turn, and blends wherever one is missing."""
    rng = np.random.default_rng(0)

    def below(level):
        if level == depth:
            return trees.leaf(*rng.integers(1, 9, 3).tolist())
        return trees.split(f"x{level}", 50.0, below(level + 1), below(level + 1), fallback=BLEND)

    features = [trees.numeric(f"x{level}") for level in range(depth)]
    return trees.build(below(0), features, trees.categorical("y", "a", "b", "c"))


def slow_batch(n_rows):
    """No two rows are alike, and each ends in half the leaves of `full_tree(13)`."""
    nulls = dict.fromkeys(f"x{level}" for level in range(13))
    rows = [nulls | {"x0": row / n_rows} for row in range(n_rows)]
    return orjson.dumps({"model": "slow", "instances": rows, "explain": False})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    store = Store(folder := tmp_path_factory.mktemp("store"))
    store.publish(full_tree(13), "slow")
    store.publish(trees.marked(1.0), "quick")
    return folder


@pytest.mark.parametrize("seed", range(8))
def test_a_batch_is_blended_in_bulk_to_the_last_bit(start, tmp_path, monkeypatch, seed):
    tree = trees.random_tree(seed, 40, style="c45") if seed else full_tree(6)
    rows = trees.as_rows(tree, trees.random_values(tree, 60, seed, missing=0.6))
    rows += [dict.fromkeys(rows[0])] * 5
    expected = [decide(tree, row) for row in rows]
    ends = np.zeros(tree.n_nodes)
    Store(tmp_path).publish(tree, "m")
    singly, client = start(), start(decision_log=tmp_path / ".log")
    for row in rows:
        singly.post("/predict", json={"features": row})

    def drift(client):
        report = client.get("/models/m/drift").json
        ends[[each["leaf"] for each in report["leaves"]]] = [e["recent"] for e in report["leaves"]]
        return [*ends, *(each["missing"] for each in report["features"])]

    expected_drift = drift(singly)
    with monkeypatch.context() as patch:
        patch.delattr(Answerer, "_blend")
        assert client.post("/predict", json={"instances": rows}).json["predictions"] == expected
    assert drift(client) == pytest.approx(expected_drift)
    lines = logged(tmp_path / ".log")
    assert [line["prediction"] for line in lines] == [each["prediction"] for each in expected]
    assert replay(tmp_path, tmp_path / ".log")["reproduced"] == len(rows)


def test_another_models_batch_is_answered_meanwhile(folder):
    app, begun, finished = create_app(store=folder), threading.Event(), []
    app.before_request(begun.set)
    bridge = Bridge(app, Settings())

    async def post(name, body):
        async def receive():
            return {"type": "http.request", "body": body, "more_body": False}

        scope = {"method": "POST", "path": "/predict", "query_string": b"", "headers": []}
        scope["dtserve.has_gone"] = lambda: bool(finished)
        await bridge(scope, receive, (sent := asyncio.Queue()).put)
        finished.append((name, None if sent.empty() else sent.get_nowait()["status"]))

    async def both():
        slow = asyncio.create_task(post("slow", slow_batch(20_000)))
        await asyncio.to_thread(begun.wait)
        quick = {"model": "quick", "instances": [{"x": 1}] * 100}
        await post("quick", json.dumps(quick).encode() + b" " * 2**21)
        await slow

    asyncio.run(both())
    assert finished == [("quick", 200), ("slow", None)]


def test_work_stops_when_the_caller_hangs_up(folder):
    with serve(folder, "--log-requests") as server:
        worker, line = psutil.Process(server.workers()[0]), server.line()
        before = worker.cpu_times().user
        line.request("POST", "/predict", slow_batch(50_000))
        wait_for(lambda: worker.cpu_times().user > before + 0.3)
        line.close()
        wait_for(lambda: worker.cpu_percent(0.2) < 5)
        assert '"route":"/predict"' not in server.log().replace(" ", "")
        assert "Traceback" not in server.log()
