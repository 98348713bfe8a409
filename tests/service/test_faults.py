"""What happens to servers in production, done to real ones with two workers."""

import json
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from select import select

import psutil
import pytest

from dtcore.model import format
from dtcore.store import Store
from tests import trees
from tests.server import PATIENCE, serve, wait_for

ONE = {"features": {"x": 1}}
N_SWAPS = int(os.environ.get("N_SWAPS", "300"))
TWO_WORKERS = ("--workers", "2")


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path)
    store.publish(trees.marked(1), "m")
    return store


def predictions(lines):
    return {line.call("/predict", ONE)[1]["prediction"] for line in lines}


def problems(line):
    return [problem["message"] for problem in line.call("/models")[1]["problems"]]


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_a_version_that_is_being_copied_goes_live_only_when_whole(tmp_path):
    (tmp_path / "m").mkdir()
    (tmp_path / "m/3.json").write_bytes(format.dumps(trees.marked(3)))
    content = format.dumps(trees.marked(4))
    with serve(tmp_path, *TWO_WORKERS) as server:
        lines = server.lines().values()

        def all_report(cause):
            assert predictions(lines) == {3}
            return all(cause in "".join(problems(line)) for line in lines)

        with (tmp_path / "m/4.json").open("wb", buffering=0) as copy:
            wait_for(lambda: all_report("empty"))
            copy.write(content[:200])
            wait_for(lambda: all_report("cut short"))
            copy.write(content[200:])
        wait_for(lambda: predictions(lines) == {4} and not any(map(problems, lines)))
        assert len(server.workers()) == 2


def test_memory_files_and_metrics_level_off_over_many_swaps(tmp_path):
    """Each swap is to a new version, and is followed by a request that pins an old one."""
    (tmp_path / "m").mkdir()
    content = format.dumps(trees.chain(30))
    store = Store(tmp_path)
    (tmp_path / "m/1.json").write_bytes(content)
    with serve(tmp_path, *TWO_WORKERS) as server:
        lines = server.lines()

        def swap_to(versions):
            for version in versions:
                (tmp_path / f"m/{version}.json").write_bytes(content)
                store.promote("m", version)
                for line in lines.values():
                    assert line.call("/predict", ONE)[1]["version"] == version
                    assert line.call("/predict", ONE | {"version": version // 2})[0] == 200
            return [(worker.memory_info().rss, worker.num_fds()) for worker in lines]

        assert server.get("/metrics").ok  # the first scrape adds its own series
        early, n_metrics = swap_to(range(2, 12)), server.get("/metrics").text.count("\n")
        late = swap_to(range(12, N_SWAPS + 2))
        assert server.get("/metrics").text.count("\n") == n_metrics
    for (early_bytes, early_files), (late_bytes, late_files) in zip(early, late, strict=True):
        assert late_bytes <= 1.1 * early_bytes
        assert late_files <= early_files + 2  # the watcher may be looking at the store


def test_with_only_a_corrupt_model_a_server_is_live_but_not_ready(store, tmp_path):
    file = tmp_path / "m/1.json"
    content = file.read_bytes()
    file.write_bytes(content[:200])
    with serve(tmp_path, *TWO_WORKERS) as server:
        assert server.get("/health/ready").status_code == 503
        lines = server.lines().values()
        for line in lines:
            assert (line.call("/health/live")[0], line.call("/health/ready")[0]) == (200, 503)
            status, answer = line.call("/predict", ONE)
            assert (status, answer["error"]["code"]) == (503, "not_ready")
            assert "1.json" in answer["error"]["message"]
        file.write_bytes(content)
        for line in lines:
            wait_for(lambda line=line: line.call("/health/ready")[0] == 200)
            assert predictions([line]) == {1}


def test_a_draining_server_is_not_ready_but_answers_and_finishes_its_batch(store, tmp_path):
    body = json.dumps({"instances": [{"x": 1}] * 50_000}).encode()
    with serve(tmp_path, *TWO_WORKERS, "--drain-seconds", "1.5") as server:
        lines = server.lines().values()
        batch = server.line()
        batch.request("POST", "/predict", body[:-1], {"Content-Length": len(body)})
        server.process.terminate()
        for line in lines:
            wait_for(lambda line=line: line.call("/health/ready")[0] == 503)
        assert server.get("/health/live").ok
        assert predictions(lines) == {1}

        def refuses():
            try:
                server.connect().close()
            except ConnectionError:
                return True

        wait_for(refuses)
        batch.send(body[-1:])
        assert len(json.load(batch.getresponse())["predictions"]) == 50_000
        assert server.process.wait(PATIENCE) == 0
        assert "Traceback" not in server.log()


def test_stopping_ends_a_busy_connection_by_an_answer_and_not_under_a_request(store, tmp_path):
    with serve(tmp_path, *TWO_WORKERS) as server, ThreadPoolExecutor(8) as pool:
        idle = server.lines()
        all_busy = threading.Barrier(9)

        def call_until_told_to_close():
            line = server.line()
            assert predictions([line]) == {1}
            all_busy.wait(PATIENCE)
            while line.sock:
                assert predictions([line]) == {1}

        callers = [pool.submit(call_until_told_to_close) for _ in range(8)]
        all_busy.wait(PATIENCE)
        server.process.terminate()
        for caller in callers:
            caller.result()
        assert server.process.wait(PATIENCE) == 0
        assert [line.sock.recv(1) for line in idle.values()] == [b"", b""]


def test_an_interrupt_does_not_wait_for_draining(store, tmp_path):
    with serve(tmp_path, "--drain-seconds", "600") as server:
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(PATIENCE) == 0


def test_killed_workers_are_replaced_with_what_is_live_now(store, tmp_path):
    with serve(tmp_path, *TWO_WORKERS) as server:
        (victim, lost), (_, kept) = server.lines().items()
        store.publish(trees.marked(2), "m", promote=True)
        victim.kill()
        wait_for(lambda: len(server.workers()) == 3)
        assert predictions([kept]) == {2}
        with closing(lost), pytest.raises(ConnectionError):
            lost.call("/predict", ONE)
        lines = server.lines()
        assert predictions(lines.values()) == {2}

        server.process.send_signal(signal.SIGSTOP)  # so that no replacement comes yet
        try:
            for worker in lines:
                worker.kill()
            wait_for(lambda: all(map(has_ended, lines)))
            with server.connect() as probe:
                probe.sendall(b"GET /health/ready HTTP/1.1\r\n\r\n")
                assert not select([probe], [], [], 0.2)[0]
        finally:
            server.process.send_signal(signal.SIGCONT)
        assert server.post("/predict", json=ONE).json()["version"] == 2
    assert server.process.returncode == 0


def test_workers_do_not_outlive_a_killed_master(store, tmp_path):
    with serve(tmp_path, *TWO_WORKERS, "--drain-seconds", "600") as server:
        workers = list(server.lines())
        server.process.kill()
        wait_for(lambda: all(map(has_ended, workers)))
        with pytest.raises(ConnectionRefusedError):
            server.connect()
