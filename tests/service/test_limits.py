"""Clients that send too much, stall or do not read, against real servers."""

import asyncio
import json
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPResponse
from select import select

import pytest

from dtcore.store import Store
from dtserve.server.budget import Budget
from tests import trees
from tests.server import serve, wait_for

LIMIT = 2 * 2**20
ONE = {"features": {"x": 1}}
POST = b"POST /predict HTTP/1.1\r\nHost: a\r\n"
LIVE = b"GET /health/live HTTP/1.1\r\nHost: a\r\n"
LONG_ANSWER = {"instances": [{"x": 100}] * 2000}  # 18 MB of paths


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    Store(folder).publish(trees.chain(100), "m")
    return folder


@pytest.fixture(scope="module")
def server(folder):
    flags = "--workers", "2", "--client-timeout-seconds", "0.75", "--max-body-bytes", str(LIMIT)
    with serve(folder, *flags) as server:
        yield server
        assert "Traceback" not in server.log()
        assert len(server.workers()) == 2


def refusal(client):
    response = HTTPResponse(client)
    response.begin()
    assert response.will_close
    return response.status, json.load(response)["error"]["code"]


@pytest.mark.parametrize("connection", ["keep-alive", "close"])
@pytest.mark.parametrize("chunked", [False, True])
def test_a_client_that_sends_far_too_much_gets_to_read_why(server, chunked, connection):
    line = server.line()
    body = [bytes(2**20)] * 40
    line.request(
        "POST", "/predict", body if chunked else b"".join(body), {"Connection": connection}
    )
    assert refusal(line.sock) == (413, "body_too_large")


def test_a_client_that_asks_first_is_refused_before_it_sends(server):
    with server.connect() as client:
        client.sendall(POST + b"Expect: 100-continue\r\nContent-Length: %d\r\n\r\n" % (LIMIT + 1))
        assert client.recv(12) == b"HTTP/1.1 413"


@pytest.mark.parametrize(
    "head",
    [
        LIVE + b"A: b\r\n" * 100 + b"\r\n",
        LIVE + b"A: " + b"b" * 70_000 + b"\r\n\r\n",
        LIVE + b"A: " + b"b" * 10**7,
        b"GET /" + b"a" * 70_000 + b" HTTP/1.1\r\n\r\n",
        POST + b"Transfer-Encoding: chunked\r\n\r\n0\r\n" + b"A: b\r\n" * 10**6,
    ],
    ids=["many", "long", "endless", "url", "trailers"],
)
def test_a_head_past_the_limits_is_refused(server, head):
    with server.connect() as client:
        client.sendall(head)
        assert refusal(client) == (431, "headers_too_large")


def test_a_head_within_the_limits_is_answered_whatever_follows_it(server):
    body = json.dumps(ONE).encode().ljust(200_000)
    headers = b"A: %s\r\n" % (b"b" * 600) * 98 + b"Content-Length: 200000\r\n\r\n"
    with server.connect() as client:
        client.sendall(POST + headers + body)
        assert client.recv(12) == b"HTTP/1.1 200"


def test_stalled_clients_are_told_and_dropped_while_others_are_served(server):
    kept = server.line()
    assert kept.call("/predict", ONE)[0] == 200
    stalled = []
    for start in (
        b"POST /pre",
        POST + b"Content-Length: 99\r\n\r\n{",
        POST + b"Content-Length: 2000000\r\n\r\n" + b" " * 1_500_000,
        POST + b"Transfer-Encoding: chunked\r\n\r\n1\r\n{\r\n",
    ):
        stalled.append(server.connect())
        stalled[-1].sendall(start)
    silent = [server.connect() for _ in range(200)]
    assert server.post("/predict", json=ONE).ok
    assert {refusal(client) for client in stalled} == {(408, "request_timeout")}
    assert {client.recv(1) for client in silent} == {b""}
    assert kept.call("/predict", ONE)[0] == 200  # to be idle between requests is no stall


def test_a_trickle_is_a_stall_but_a_slow_link_is_not(server):
    with server.connect() as trickle, server.connect() as slow:
        trickle.sendall(POST + b"A: ")
        slow.sendall(POST + b"Content-Length: 30000\r\n\r\n")
        body = json.dumps(ONE).encode().ljust(30_000)
        for start in range(0, len(body), 2000):
            if not select([trickle], [], [], 0)[0]:
                trickle.sendall(b"a")
            time.sleep(0.1)
            slow.sendall(body[start : start + 2000])
        assert slow.recv(12) == b"HTTP/1.1 200"
        assert select([trickle], [], [], 0)[0]
        assert refusal(trickle) == (408, "request_timeout")


def test_pipelined_requests_are_answered_in_order_up_to_a_garbled_one(server):
    with server.connect() as client:
        client.sendall((LIVE + b"\r\n") * 19 + LIVE + b"Connection: close\r\n\r\n")
        assert client.makefile("rb").read().count(b"HTTP/1.1 200") == 20
    with server.connect() as client:
        client.sendall(LIVE + b"\r\nhello\r\n\r\n")
        assert client.makefile("rb").read().startswith(b"HTTP/1.1 200")


def test_a_long_answer_may_be_read_slowly(server):
    line = server.line()
    line.request("POST", "/predict", json.dumps(LONG_ANSWER))
    response, pieces = line.getresponse(), []
    while piece := response.read(2**20):
        pieces.append(piece)
        time.sleep(0.07)
    assert len(json.loads(b"".join(pieces))["predictions"]) == 2000


def test_unread_answers_are_bounded_and_their_clients_dropped(folder):
    flags = "--client-timeout-seconds", "2", "--max-answer-bytes", "20000000"
    with serve(folder, *flags) as server:
        deaf = [server.line() for _ in range(3)]
        for line in deaf:
            line.request("POST", "/predict", json.dumps(LONG_ANSWER))
        statuses = [line.sock.recv(12, socket.MSG_PEEK)[-3:] for line in deaf]
        assert sorted(statuses) == [b"200", b"200", b"429"]
        assert server.post("/predict", json=ONE).ok
        assert wait_for(lambda: server.post("/predict", json=LONG_ANSWER).ok)


def test_many_large_bodies_at_once_wait_their_turn_in_bounded_memory(folder):
    body = json.dumps(ONE).encode().ljust(8 * 2**20)
    with serve(folder, "--max-body-bytes", str(len(body))) as server:
        [worker] = server.lines(1)
        before = peak = worker.memory_info().rss
        with ThreadPoolExecutor(48) as pool:
            calls = [pool.submit(server.post, "/predict", data=body) for _ in range(48)]
            while not all(call.done() for call in calls):
                peak = max(peak, worker.memory_info().rss)
                time.sleep(0.005)
        assert all(call.result().ok for call in calls)
        assert peak - before < 48 * len(body) / 2


def test_a_full_budget_lets_only_its_oldest_holder_go_on():
    async def run():
        budget, steps = Budget(10), []

        async def hold(name):
            for _ in range(3):
                assert await budget.take(4, 10)
                steps.append(name)
                await asyncio.sleep(0)
            budget.release()

        await asyncio.gather(*map(hold, "abc"))
        return "".join(steps)

    assert asyncio.run(run()).startswith("abaa")


def test_an_answer_without_a_body_is_sent_and_an_idle_connection_ends(folder):
    script = (
        "from dtserve.server import launcher; launcher._KEEP_ALIVE_SECONDS = 1; launcher.main()"
    )
    command = [sys.executable, "-c", script, "--port", "0", "--workers", "1"]
    with serve(folder, command=command) as server, server.connect() as client:
        client.sendall(LIVE.replace(b"GET", b"HEAD") + b"\r\n")
        assert client.recv(1000).startswith(b"HTTP/1.1 200")
        client.sendall(LIVE + b"\r\n")
        assert client.recv(1000).endswith(b"}")
        assert client.recv(1) == b""


def test_a_wait_for_room_ends():
    async def run():
        budget = Budget(4)
        return await budget.take(4, 10), await asyncio.create_task(budget.take(1, 0.01))

    assert asyncio.run(run()) == (True, False)


def test_a_trailer_is_no_header(server):
    head = POST + b"X-Request-ID: head\r\nTransfer-Encoding: chunked\r\n\r\n"
    body = json.dumps(ONE).encode()
    trailers = b"X-Request-ID: trailer\r\nContent-Encoding: gzip\r\n"
    with server.connect() as client:
        client.sendall(b"%b%x\r\n%b\r\n0\r\n%b\r\n" % (head, len(body), body, trailers))
        response = HTTPResponse(client)
        response.begin()
        assert (response.status, json.load(response)["id"]) == (200, "head")
