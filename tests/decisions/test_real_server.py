"""The log's promises, held against real workers that are swapped, killed and starved of disk."""

import json
import os
import signal
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPException
from itertools import count

import psutil
import pytest

from dtcore.store import Store
from tests.decisions.logs import logged, replay
from tests.server import BIN, PATIENCE, serve, wait_for
from tests.trees import marked

N_REQUESTS = 20_000


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path / "models")
    for mark in (1, 2):
        store.publish(marked(mark), "marked")
    return store


def test_every_answer_is_logged_once_through_swaps_a_kill_and_a_stop(store, tmp_path):
    log, numbers, answered, lost = tmp_path / "log", count(), {}, []

    def call(line):
        """Until the server is gone. Each row has an `x` of its own."""
        with closing(line):
            while server.process.poll() is None:
                x = next(numbers) / 200
                try:
                    status, answer = line.call("/predict", {"features": {"x": x}})
                except (OSError, HTTPException):
                    lost.append(x)
                    line.close()
                    with suppress(subprocess.TimeoutExpired):
                        server.process.wait(0.01)
                else:
                    assert status == 200
                    answered[x] = answer["id"], answer["version"], answer["prediction"]

    with ThreadPoolExecutor() as pool:
        with serve(store.location, "--workers", "2", "--decision-log", log) as server:
            lines = server.lines()
            callers = [pool.submit(call, line) for line in lines.values()]
            for step in range(1, 21):
                wait_for(lambda: len(answered) >= step * N_REQUESTS / 20)  # noqa: B023
                store.promote("marked", 1 + step % 2)
                if step == 10:
                    os.kill(next(iter(lines)).pid, signal.SIGKILL)
        # Leaving the block has sent SIGTERM, with the callers still at work.
        for caller in callers:
            caller.result()

    report = replay(store.location, log)
    whole = [text for file in log.iterdir() for text in file.read_bytes().split(b"\n")[:-1]]
    found = list(map(json.loads, whole))
    assert set(Counter(line["features"]["x"] for line in found).values()) == {1}
    assert len({line["id"] for line in found}) == len(found) == report["reproduced"]
    recorded = {
        line["features"]["x"]: (line["request_id"], line["version"], line["prediction"])
        for line in found
    }
    assert answered.items() <= recorded.items()
    # Only the request that the killed worker had in hand may be recorded and not answered.
    assert len(recorded) - len(answered) <= 1
    assert lost
    assert [each["version"] for each in report["versions"]] == [1, 2]


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="needs Linux's prlimit")
def test_a_full_disk_gives_503_and_leaves_whole_lines(store, tmp_path):
    log, row = tmp_path / "log", {"x": 1}
    tensor = {"name": "x", "datatype": "FP64", "shape": [3], "data": [1, 2, 3]}
    with serve(store.location, "--decision-log", log) as server, closing(server.line()) as line:
        assert line.call("/predict", {"instances": [row] * 500})[0] == 200
        [file], worker = log.iterdir(), psutil.Process(server.workers()[0])
        size, unlimited = file.stat().st_size, worker.rlimit(psutil.RLIMIT_FSIZE)
        # Room for one line and a half, so that writes are cut short in the middle of a line.
        worker.rlimit(psutil.RLIMIT_FSIZE, (size + size * 3 // 1000, unlimited[1]))
        statuses = [
            line.call(path, body)[0]
            for path, body in [
                ("/predict", {"instances": [row] * 20_000}),
                ("/v2/models/marked/infer", {"inputs": [tensor]}),
                ("/predict", {"features": row}),
                ("/predict", {"features": row}),
                ("/predict", {"features": row}),
            ]
        ]
        assert statuses == [503, 503, 200, 503, 503]
        assert len(logged(log)) == 501
        assert server.log().count("Cannot write the decision log") == 2  # once for each spell
        worker.rlimit(psutil.RLIMIT_FSIZE, unlimited)
        assert line.call("/predict", {"features": row})[0] == 200
    assert replay(store.location, log)["reproduced"] == len(logged(log)) == 502


def test_an_unusable_folder_stops_the_command(store, tmp_path):
    (tmp_path / "file").touch()
    flags = ["--port", "0", "--store", store.location, "--decision-log", tmp_path / "file"]
    ended = subprocess.run(
        [BIN / "dtserve", *flags], capture_output=True, text=True, timeout=PATIENCE, check=False
    )
    assert ended.returncode == 2
    assert "Cannot keep the decision log" in ended.stderr
