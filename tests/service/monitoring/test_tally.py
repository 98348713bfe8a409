"""Counts outlast a shared folder that is emptied or full."""

import errno
import os
import shutil

from dtserve.monitoring.folder import SharedFolder
from dtserve.monitoring.tally import Tally, Total
from tests.server import wait_for


def test_an_idle_workers_counts_come_back_after_the_folder_is_emptied():
    folder = SharedFolder()
    idle, busy, reader = (Tally(folder, "t") for _ in range(3))
    idle.add(("rows",), 5)
    busy.add(("rows",), 2)
    shutil.rmtree(folder.path)
    busy.add(("rows",))
    assert wait_for(lambda: reader.totals() == busy.totals() == {("rows",): Total(8)})


def test_counting_goes_on_in_a_full_folder_and_is_shared_later(monkeypatch):
    def no_room(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    folder = SharedFolder()
    early, late, reader = (Tally(folder, "t") for _ in range(3))
    early.add((0,))
    with monkeypatch.context() as patch:
        patch.setattr(os, "pwrite", no_room)
        for key in range(5000):  # more than a file's first pages hold
            early.add((key,))
        late.add((0,))
        assert early.totals()[4999,] == Total(1)
        assert (4999,) not in reader.totals()
    expected = {(key,): Total(1) for key in range(5000)} | {(0,): Total(3)}
    assert wait_for(lambda: reader.totals() == expected)
    for file in folder.path.glob("*.tally"):
        content = file.read_bytes()
        assert file.stat().st_blocks * 512 >= len(content.rstrip(b"\0"))
