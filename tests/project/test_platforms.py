"""`dtcore` without what Windows lacks. `.ci/versions` resolves its dependencies for Windows."""

import subprocess
import sys

from tests.project.clone import ROOT

# The standard library and other packages choose their own ways by `sys.platform`, so they keep
# whatever they have imported by then. None in sys.modules makes any later import fail.
WITHOUT_POSIX = """
import mmap, os, signal, sys
import click, filelock, numba, polars, sklearn.tree

modules = "fcntl grp pwd resource termios gunicorn httptools uvicorn uvicorn_worker uvloop"
sys.modules.update(dict.fromkeys(modules.split()))
for module, names in {
    os: "O_DIRECTORY O_NOFOLLOW fchown fdatasync fork getuid geteuid sched_getaffinity statvfs",
    signal: "SIGHUP SIGKILL SIGPIPE SIGQUIT SIGUSR1",
    mmap: "MADV_DONTNEED MADV_HUGEPAGE MADV_NOHUGEPAGE MAP_PRIVATE",
}.items():
    for name in set(names.split()) & set(vars(module)):
        delattr(module, name)
"""


def run_without_posix(script):
    """Windows has no UTF-8 default either, so opening text without an encoding warns."""
    command = [sys.executable, "-X", "warn_default_encoding", "-c", WITHOUT_POSIX + script]
    return subprocess.run([*command, "--no-server"], cwd=ROOT, capture_output=True, text=True)


def test_training_and_releasing_need_nothing_of_posix():
    done = run_without_posix("from tests.project.smoke import main; main()")
    assert done.returncode == 0, done.stderr
    assert done.stdout.endswith("The smoke test passed.\n")


def test_the_server_says_what_it_needs():
    done = run_without_posix("from dtserve.__main__ import run; run()")
    assert done.returncode == 1
    assert "Linux or macOS" in done.stderr
    assert "Traceback" not in done.stderr
