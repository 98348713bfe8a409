"""One thread to a process that looks for the changes that no request would notice."""

import logging
import os
import threading
import time
from collections.abc import Callable
from weakref import WeakMethod

_INTERVAL_SECONDS = 0.5

_log = logging.getLogger(__name__)
_scans: list[WeakMethod[Callable[[], None]]] = []
_scanning = threading.Lock()


def watch(scan: Callable[[], None]) -> None:
    """Call a method at every interval, for as long as its object is in use."""
    with _scanning:
        if not _scans:
            _start()
        _scans.append(WeakMethod(scan))


def _start() -> None:
    threading.Thread(target=_run, name="dtserve-watcher", daemon=True).start()


def _run() -> None:
    while True:
        time.sleep(_INTERVAL_SECONDS)
        with _scanning:
            _scans[:] = filter(_call, _scans)
            if not _scans:
                return


def _call(reference: WeakMethod[Callable[[], None]]) -> bool:
    """False once the method's object has gone."""
    if (scan := reference()) is None:
        return False
    try:
        scan()
    except Exception:
        _log.exception("Looking at the store failed, and will be tried again")
    return True


def _resume_in_child() -> None:
    if _scans:
        _start()
    _scanning.release()


# Threads do not survive the fork of `gunicorn --preload`. Fork between scans, with no lock held.
os.register_at_fork(
    before=_scanning.acquire, after_in_parent=_scanning.release, after_in_child=_resume_in_child
)
