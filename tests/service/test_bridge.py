"""Quick requests run on the event loop, and slow ones do not."""

import asyncio
import gzip
import json
import threading

import pytest
from flask import request

from dtserve import Settings, create_app
from dtserve.server.bridge import Bridge
from tests import trees
from tests.service.test_v2 import INFER, INPUTS

ROW = {"income": 41_000, "age": 30, "housing": "own"}


@pytest.fixture
def ran_on_loop(store, tmp_path):
    """Sends a body through the bridge, and tells where it was answered."""
    app = create_app(store=tmp_path)
    threads = []

    @app.after_request
    def note_thread(response):
        assert (request.path, response.status_code) == ("/predict", 200)
        threads.append(threading.current_thread())
        return response

    def call(**body):
        async def receive():
            return {"type": "http.request", "body": json.dumps(body).encode(), "more_body": False}

        scope = {"method": "POST", "path": "/predict", "query_string": b"", "headers": []}
        threads.clear()
        asyncio.run(Bridge(app, Settings())(scope, receive, asyncio.Queue().put))
        [thread] = threads
        return thread is threading.current_thread()

    return call


def test_only_small_requests_stay_on_the_loop(ran_on_loop):
    assert ran_on_loop(features=ROW)
    assert ran_on_loop(instances=[ROW] * 10)
    assert not ran_on_loop(instances=[ROW] * 500)
    assert not ran_on_loop(features=ROW | {"note": "x" * 100_000})


def test_a_version_is_loaded_off_the_loop_and_once(store, ran_on_loop):
    store.publish(trees.loans(5.0), "loans")
    assert not ran_on_loop(features=ROW, version=2)
    assert ran_on_loop(features=ROW, version=2)


def test_a_packed_body_waits_its_turn_among_bodies_of_its_unpacked_size(store, tmp_path):
    app, threads = create_app(store=tmp_path), set()
    bridge, sent = Bridge(app, Settings()), asyncio.Queue()

    @app.after_request
    def note_thread(response):
        threads.add(threading.current_thread())
        return response

    body = gzip.compress(json.dumps({"inputs": INPUTS}).encode() + b" " * 2**21)
    scope = {"method": "POST", "path": INFER, "query_string": b""}
    scope["headers"] = [(b"content-encoding", b"gzip")]

    async def receive():
        return {"type": "http.request", "body": body, "more_body": False}

    async def many():
        await asyncio.gather(*(bridge(scope, receive, sent.put) for _ in range(16)))

    asyncio.run(many())
    assert [sent.get_nowait().get("status") for _ in range(32)] == [200, None] * 16
    assert len(threads) <= 3


def test_any_route_takes_a_packed_body(client):
    body = json.dumps({"features": ROW}).encode()
    packed = client.post("/predict", data=gzip.compress(body), headers={"Content-Encoding": "gzip"})
    assert packed.json["path"] == client.post("/predict", data=body).json["path"]
    unannounced = client.post("/predict", data=gzip.compress(body))
    assert "it must be in UTF-8" in unannounced.json["error"]["message"]
