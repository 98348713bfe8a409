"""The folder that the workers of one server share, in memory where the system allows.

Each process that uses it holds a shared lock on it. A folder that nobody holds is removed by the
next process to stop or start, so that even a killed server leaves nothing for long.
"""

import fcntl
import os
import secrets
import shutil
import signal
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path

from gunicorn.workers.base import Worker

_SHARED_MEMORY = "/dev/shm"
_PREFIX = "dtserve-workers-"


class SharedFolder:
    """Shared by this process, those forked from it, and the other workers of its gunicorn."""

    def __init__(self) -> None:
        root = Path(_SHARED_MEMORY if os.access(_SHARED_MEMORY, os.W_OK) else tempfile.gettempdir())
        master = _gunicorn_master()
        self.path = root / f"{_PREFIX}{master}" if master else _unique(root)
        if self.path.is_symlink() or (self.path.exists() and not _is_ours(self.path)):
            self.path = _unique(root)
        weakref.finalize(self, _release, _hold(self.path), self.path)
        _sweep(self.path)

    def file(self, name: str) -> Path:
        """Where to keep a file. The folder is made again if a clean-up job has taken it."""
        self.path.mkdir(0o700, exist_ok=True)
        return self.path / name


def replaces_a_worker() -> bool:
    """Whether this process is a gunicorn worker that was started after the first ones."""
    worker = _gunicorn_worker()
    return worker is not None and bool(worker.age > worker.cfg.workers)


def _gunicorn_master() -> int | None:
    return os.getppid() if _gunicorn_worker() else None


def _gunicorn_worker() -> Worker | None:
    """Plain gunicorn tells an app nothing of the worker that loads it, but for its signals."""
    worker = getattr(signal.getsignal(signal.SIGABRT), "__self__", None)
    return worker if isinstance(worker, Worker) else None


def _unique(root: Path) -> Path:
    return root / f"{_PREFIX}x{secrets.token_hex(8)}"


def _awaits_workers(path: Path) -> bool:
    """Whether it is named for a master that still runs. That holds no lock of its own."""
    try:
        os.kill(int(path.name.removeprefix(_PREFIX)), 0)
    except (ValueError, OverflowError, OSError):
        return False
    return True


def _is_ours(path: Path) -> bool:
    return path.lstat().st_uid == os.geteuid()


def _open(path: Path) -> int:
    return os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)


def _hold(path: Path) -> int:
    while True:  # another process may sweep the folder away before it is locked
        with suppress(FileExistsError):
            path.mkdir(0o700)
        with suppress(FileNotFoundError):
            descriptor = _open(path)
            fcntl.flock(descriptor, fcntl.LOCK_SH)
            if path.exists() and os.path.samestat(os.fstat(descriptor), path.stat()):
                return descriptor
            os.close(descriptor)


def _release(descriptor: int, path: Path) -> None:
    os.close(descriptor)
    _sweep(path)


def _sweep(own: Path) -> None:
    for path in own.parent.glob(f"{_PREFIX}*"):
        if path != own and _awaits_workers(path):
            continue
        with suppress(OSError):  # it is in use, or gone
            descriptor = _open(path)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if _is_ours(path):
                    shutil.rmtree(path)
            finally:
                os.close(descriptor)
