"""Publishing and promoting, killed before each of their steps and on a disk that fills up."""

import signal
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest

from dtcore.store import Store
from tests.trees import assert_same_tree, marked

# Each attempt is a fork, which is killed before its nth call into the system.
KILLER = """
import os, sys
from itertools import count
from dtcore.store import Store
from tests.trees import marked

for line in sys.stdin:
    last, folder = line.rstrip().split(maxsplit=1)
    if not os.fork():
        store, steps = Store(folder), count(1)

        def step(frame, event, function):
            if event == "c_call" and function.__module__ in ("posix", "fcntl", "io", "_io"):
                if next(steps) == int(last):
                    os.kill(os.getpid(), 9)

        tree = marked(2)
        sys.setprofile(step)
        store.publish(tree, "m", promote=True)
        sys.setprofile(None)
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""
FILLER = """
import os, subprocess, sys
from pathlib import Path
from dtcore.store import Store, StoreError
from tests.trees import marked

disk = Path(sys.argv[1])
subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", disk], check=True)
store = Store(disk)
store.publish(marked(1), "m")
store.publish(marked(2), "m")
for n_free_blocks in (0, 1):  # one block takes the version, but not the pointer after it
    (disk / "ballast").unlink(missing_ok=True)
    space = os.statvfs(disk)
    (disk / "ballast").write_bytes(bytes((space.f_bavail - n_free_blocks) * space.f_frsize))
    publish = lambda: store.publish(marked(3), "m", promote=True)
    for change in (publish, lambda: store.promote("m", 2)):
        try:
            change()
        except StoreError as error:
            print("No space left" in str(error), store.live("m"), store.versions("m"))
print(list(disk.rglob("*.tmp")))
(disk / "ballast").unlink()
print(store.promote("m", 3).was)
"""
ROOT = Path(__file__).parents[2]
OWN_MOUNTS = ["unshare", "--map-root-user", "--mount"]


def test_a_kill_at_any_step_leaves_the_old_or_the_new_version_live(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    outcomes = set()
    with subprocess.Popen([sys.executable, "-c", KILLER], cwd=ROOT, **pipes) as killer:
        for last in count(1):
            store = Store(tmp_path / str(last))
            store.publish(marked(1), "m")
            print(last, store.location, file=killer.stdin, flush=True)
            if (status := int(killer.stdout.readline())) == 0:
                break
            assert status == -signal.SIGKILL
            live, versions = store.live("m"), store.versions("m")
            outcomes.add((live, *versions))
            for version in versions:
                assert_same_tree(store.load("m", version), marked(version))
            assert store.promote("m", store.publish(marked(3), "m")).was == live
    assert outcomes == {(1, 1), (1, 1, 2), (2, 1, 2)}


def test_a_full_disk_changes_nothing_that_is_served(tmp_path):
    trial = f"{' '.join(OWN_MOUNTS)} mount -t tmpfs tmpfs ."
    if subprocess.run(["sh", "-c", trial], cwd=tmp_path, capture_output=True).returncode:
        pytest.skip("this user may not mount a tmpfs")
    command = [*OWN_MOUNTS, sys.executable, "-c", FILLER, tmp_path]
    assert subprocess.check_output(command, cwd=ROOT, text=True).splitlines() == [
        *["True 1 [1, 2]"] * 2,
        *["True 1 [1, 2, 3]"] * 2,
        "[]",
        "1",
    ]
