"""Real gunicorn processes, called with `requests`."""

import json
import subprocess
import sys
import threading
import time
from bisect import bisect
from concurrent.futures import ThreadPoolExecutor

import pytest

from dtcore.model import format
from dtcore.store import Store
from tests import trees
from tests.server import BIN, PATIENCE, serve, session, wait_for

ONE = {"features": {"x": 1}}
LIMIT = 500_000
GUNICORN = [BIN / "gunicorn", "-b", "127.0.0.1:0", "--no-control-socket", "dtserve:create_app()"]


@pytest.fixture(scope="module", params=["dtserve", "gunicorn"])
def server(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    Store(folder).publish(trees.marked(1), "prêts")
    command = GUNICORN if request.param == "gunicorn" else None
    with serve(folder, command=command, env={"DTSERVE_MAX_BODY_BYTES": str(LIMIT)}) as server:
        yield server


def test_one_row_and_batches_of_every_size(server):
    answer = server.post("/models/prêts/predict", json=ONE, headers={"X-Request-ID": "a"}).json()
    assert (answer["id"], answer["model"], answer["prediction"]) == ("a", "prêts", 1)
    for n_rows in (3, 500, 20_000):
        rows = [{"x": x} for x in range(n_rows)]
        answers = server.post("/predict", json={"instances": rows}).json()["predictions"]
        assert [a["prediction"] for a in answers] == [1 + (x > 50) / 2 for x in range(n_rows)]


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize(("size", "status"), [(LIMIT, 200), (LIMIT + 1, 413)])
def test_the_body_limit_is_exact(server, chunked, size, status):
    body = json.dumps(ONE).encode().ljust(size)
    response = server.post("/predict", data=iter([body[:5], body[5:]]) if chunked else body)
    assert response.status_code == status
    assert ("error" in response.json()) == (status == 413)


def test_an_offer_of_http2_is_declined_and_the_request_answered(server):
    offer = {
        "Connection": "Upgrade, HTTP2-Settings",
        "Upgrade": "h2c",
        "HTTP2-Settings": "AAEAAEAA",
    }
    assert server.post("/predict", json=ONE, headers=offer).json()["prediction"] == 1


def test_a_stalled_or_garbled_request_holds_up_no_other(store, tmp_path):
    with serve(tmp_path) as server, server.connect() as stalled, server.connect() as garbled:
        stalled.sendall(b"POST /predict HTTP/1.1\r\nHost: a\r\nContent-Length: 99\r\n\r\n{")
        garbled.sendall(b"hello\r\n\r\n")
        head, _, body = garbled.makefile("rb").read().partition(b"\r\n\r\n")
        assert head.startswith(b"HTTP/1.1 400")
        assert json.loads(body)["error"]["code"] == "bad_request"
        assert server.get("/health/ready").ok


def test_no_request_fails_or_is_stale_through_200_swaps(tmp_path):
    store = Store(tmp_path)
    for mark in range(1, 12):
        store.publish(trees.marked(mark), "m")
    done = threading.Event()

    def call(url, body):
        seen = []
        with session() as client:
            while not done.is_set():
                sent = time.monotonic()
                response = client.post(url + "/predict", json=body, timeout=PATIENCE)
                assert response.status_code == 200, response.text
                answer = response.json()
                marks = {each["prediction"] for each in answer.get("predictions", [answer])}
                assert marks == {answer["version"]}
                seen.append((sent, time.monotonic(), answer["version"]))
        return seen

    with serve(tmp_path, "--workers", "2") as server, ThreadPoolExecutor(4) as pool:
        wait_for(lambda: server.log().count("Started server process") == 2)
        bodies = [ONE, ONE, ONE, {"instances": [{"x": 1}] * 150}]
        callers = [pool.submit(call, server.url, body) for body in bodies]
        live, begun, returned = [1], [], []
        try:
            for swap in range(200):
                begun.append(time.monotonic())
                if swap % 20 < 10:
                    store.promote("m", live[-1] + 1)
                    live.append(live[-1] + 1)
                else:
                    store.rollback("m")
                    live.append(live[-1] - 1)
                returned.append(time.monotonic())
                assert server.post("/predict", json=ONE).json()["version"] == live[-1]
        finally:
            done.set()
        for caller in callers:
            assert caller.result()
            for sent, answered, version in caller.result():
                assert version in live[bisect(returned, sent) : bisect(begun, answered) + 1]


def test_a_preloaded_app_still_notices_a_file_copied_in(tmp_path):
    (tmp_path / "m").mkdir()
    (tmp_path / "m/1.json").write_bytes(format.dumps(trees.marked(1)))
    with serve(tmp_path, "--preload", command=GUNICORN) as server:
        (tmp_path / "m/2.json").write_bytes(format.dumps(trees.marked(2)))
        assert wait_for(lambda: server.post("/predict", json=ONE).json()["prediction"] == 2)


def test_serving_writes_nothing_to_the_store_or_the_home_folder(store, tmp_path, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}
    with serve(tmp_path, env={"HOME": str(home), "XDG_RUNTIME_DIR": str(home)}) as server:
        assert server.get("/models/loans").ok
        assert not list(home.iterdir())
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")} == before


def test_the_service_loads_no_training_library(store, tmp_path):
    program = (
        "import sys, dtserve.server.launcher\n"
        "client = dtserve.create_app(store=sys.argv[1]).test_client()\n"
        "row = client.get('/models/loans').json['example']\n"
        "assert client.post('/predict', json={'features': row}).status_code == 200\n"
        "assert not {'numba', 'polars', 'rich'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program, tmp_path]).returncode == 0


def test_a_plain_start_and_stop_logs_no_error(tmp_path):
    with serve(tmp_path) as server:
        server.process.terminate()
        assert server.process.wait(PATIENCE) == 0
        assert "error" not in server.log().lower().replace(str(tmp_path).lower(), "")
