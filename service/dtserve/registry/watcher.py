"""One thread to a process that looks for the changes that no request would notice."""

import logging
import os
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from weakref import WeakMethod

_LONGEST_SLEEP = 0.5  # so that a new scan need not wait out another's long interval


@dataclass
class _Scan:
    method: WeakMethod[Callable[[], None]]
    interval: float
    due: float


_log = logging.getLogger(__name__)
_scans: list[_Scan] = []
_scanning = threading.Lock()


def watch(scan: Callable[[], None], seconds: float) -> None:
    """Call a method with this pause in between, for as long as its object is in use."""
    with _scanning:
        if not _scans:
            _start()
        _scans.append(_Scan(WeakMethod(scan), seconds, time.monotonic() + seconds))


def _start() -> None:
    threading.Thread(target=_run, name="dtserve-watcher", daemon=True).start()


def _run() -> None:
    while True:
        with _scanning:
            _scans[:] = filter(_call, _scans)
            if not _scans:
                return
            pause = min(scan.due for scan in _scans) - time.monotonic()
        time.sleep(min(max(pause, 0.01), _LONGEST_SLEEP))


def _call(scan: _Scan) -> bool:
    """Call it if it is due. False once the method's object has gone."""
    if (method := scan.method()) is None:
        return False
    if time.monotonic() >= scan.due:
        try:
            method()
        except Exception:
            _log.exception("Looking at the store failed, and will be tried again")
        scan.due = time.monotonic() + scan.interval
    return True


def _resume_in_child() -> None:
    if _scans:
        _start()
    _scanning.release()


# Threads do not survive the fork of `gunicorn --preload`. Fork between scans, with no lock held.
os.register_at_fork(
    before=_scanning.acquire, after_in_parent=_scanning.release, after_in_child=_resume_in_child
)
