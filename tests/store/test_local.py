"""The local back end under races, crashes and awkward file systems, mostly in real processes."""

import errno
import fcntl
import os
import resource
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from dtcore.store import StoreError, local
from tests.store.writers import as_if_filled_by_hand, start
from tests.trees import marked

pytestmark = pytest.mark.parametrize("root", ["local"], indirect=True)


@pytest.mark.parametrize("hard_links", [True, False])
def test_of_racing_first_versions_only_number_one_is_ever_live(store, monkeypatch, hard_links):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    def publish(name):
        return store.publish(marked(1), name), store.live(name)

    if not hard_links:
        monkeypatch.setattr(os, "link", refuse)
    with ThreadPoolExecutor(6) as pool:
        for name in "abcde":
            assert sorted(pool.map(publish, name * 6)) == [(v, 1) for v in range(1, 7)]


@pytest.mark.parametrize("call", ["fsync", "replace"])
def test_a_killed_writer_leaves_the_store_whole_and_unlocked(store, folder, call):
    code = f"os.{call} = lambda *_: os.kill(os.getpid(), 9)\nstore.promote('m', 2)"
    with start(store, code) as writer:
        assert writer.wait() == -signal.SIGKILL
    assert (store.live("m"), store.versions("m")) == (1, [1, 2, 3])
    assert store.promote("m", 3).was == 1


def test_a_write_that_runs_out_of_room_leaves_nothing_behind(store, folder):
    code = """
for change in (lambda: store.publish(marked(4), "m"), lambda: store.promote("m", 2)):
    try:
        change()
    except StoreError as error:
        print(error)
"""
    before = {file: file.read_bytes() for file in folder.iterdir()}
    writer = start(
        store, code, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
    )
    assert writer.communicate()[0].count("Cannot write") == 2
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


def test_a_stuck_writer_is_reported(store, folder, monkeypatch):
    monkeypatch.setattr(local, "_LOCK_SECONDS", 0.01)
    with (folder / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with pytest.raises(StoreError, match="Another process holds"):
            store.promote("m", 2)
        assert store.live("m") == 1


def test_racing_writers_need_nothing_that_windows_lacks(store):
    code = """
import os, sys
from concurrent.futures import ThreadPoolExecutor
sys.modules["fcntl"] = None
del os.O_NONBLOCK, os.O_DIRECTORY, os.O_NOFOLLOW, os.fchmod, os.link
from dtcore.store import Store
from tests.trees import marked
store = Store(sys.argv[1])
with ThreadPoolExecutor(4) as pool:
    list(pool.map(lambda _: store.promote("m", store.publish(marked(1), "m")), range(4)))
"""
    root = Path(__file__).parents[2]
    subprocess.run([sys.executable, "-c", code, store.location], cwd=root, check=True)
    assert {event.version for event in store.state("m").pointer.history} == {1, 2, 3, 4}


def test_a_pointer_that_a_reader_holds_open_on_windows_is_replaced_later(
    store, folder, monkeypatch
):
    refusals, replace = [PermissionError(errno.EACCES, "Access is denied")] * 2, os.replace

    def busy(*paths):
        if refusals:
            raise refusals.pop()
        replace(*paths)

    monkeypatch.setattr(local, "_WINDOWS", True)
    monkeypatch.setattr(os, "replace", busy)
    assert store.promote("m", 2).live == store.live("m") == 2


def test_other_users_can_read_whatever_the_umask(store, tmp_path):
    umask = os.umask(0o077)
    try:
        store.publish(marked(1), "m")
        store.publish(marked(2), "m", promote=True)
    finally:
        os.umask(umask)
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in tmp_path.rglob("*")}
    files = dict.fromkeys(
        ["1.json", "2.json", "live.json", ".lock", "0-latest.txt", "default.json"], 0o644
    )
    assert modes == {"models": 0o755, "m": 0o755, **files}


def test_reading_writes_nothing(store, folder):
    as_if_filled_by_hand(folder)
    for path in (folder, folder.parent):
        os.utime(path, (0, 0))
    assert (store.oldest(), store.live("m"), store.load("m").n_nodes) == ("m", 3, 3)
    assert folder.stat().st_mtime == folder.parent.stat().st_mtime == 0


def test_what_would_stop_a_publication_shows_beforehand(store, tmp_path, monkeypatch):
    store.check_publishable("m")
    assert not list(tmp_path.iterdir())
    store.publish(marked(1), "m")
    store.check_publishable("m")
    Path(store.file("m")).write_text("{")
    with pytest.raises(StoreError, match="Cannot read the pointer"):
        store.check_publishable("m")
    Path(store.location, "taken").touch()
    with pytest.raises(StoreError, match="taken is not a folder"):
        store.check_publishable("taken")
    monkeypatch.setattr(os, "access", lambda *_: False)  # modes do not bind root
    with pytest.raises(StoreError, match="models is not a folder that this user may write to"):
        store.check_publishable("new")
