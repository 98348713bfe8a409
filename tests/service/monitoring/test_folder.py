"""The folder that workers share, and the counts in it."""

import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from dtserve.monitoring.folder import SharedFolder
from dtserve.monitoring.tally import Tally
from tests.server import serve, wait_for
from tests.service.test_server import GUNICORN


def folder_of(server):
    def tallies():
        server.get("/health/live")
        files = psutil.Process(server.workers()[0]).open_files()
        return [Path(file.path) for file in files if file.path.endswith(".tally")]

    return wait_for(tallies)[0].parent


@pytest.mark.parametrize("command", [None, GUNICORN], ids=["dtserve", "gunicorn"])
def test_it_is_private_and_goes_with_its_server(tmp_path, command):
    with serve(tmp_path, command=command) as server:
        folder = folder_of(server)
        SharedFolder()
        assert folder.stat().st_mode & 0o777 == 0o700
    assert not folder.exists()


def test_the_next_server_removes_that_of_a_killed_one(tmp_path):
    with serve(tmp_path) as server:
        folder = folder_of(server)
        os.killpg(server.process.pid, signal.SIGKILL)
    assert wait_for(lambda: SharedFolder() and not folder.exists())


def test_counting_goes_on_if_it_is_removed():
    folder = SharedFolder()
    shutil.rmtree(folder.path)
    tally = Tally(folder, "test")
    tally.add(("a",))
    assert tally.totals() == {("a",): (1, 0)}


def test_a_successor_takes_over_a_file_and_threads_lose_no_count():
    folder = SharedFolder()
    for _ in range(3):
        tally = Tally(folder, "test")
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(tally.add, [("a", n % 2) for n in range(2000)]))
    assert tally.totals() == {("a", 0): (3000, 0), ("a", 1): (3000, 0)}
    assert len(list(folder.path.iterdir())) == 1
