"""Counts that add up over the workers of a server, at once, and outlive a worker that is killed.

Each process counts in its own memory, and copies each count to a memory-mapped file of its own. A
new process carries on with the file of one that has ended, so there are never more files than there
were processes at one time. A file that is deleted, or that finds no room, is written anew later.
"""

import fcntl
import logging
import os
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakSet, finalize, ref

import orjson
from prometheus_client.mmap_dict import MmapedDict

from dtserve.monitoring.folder import SharedFolder

Key = tuple[str | int, ...]

_MEND_SECONDS = 0.5
_FIRST_BYTES = 64 * 1024
_MOST_BYTES_BESIDE_A_KEY = 32

_log = logging.getLogger(__name__)


class Total(NamedTuple):
    n: float = 0.0
    amount: float = 0.0


class Tally:
    """A count and a sum for each key. Keys stay for good, so there must be a bound on them."""

    def __init__(self, folder: SharedFolder, name: str) -> None:
        self._folder = folder
        self._name = name
        self._texts: dict[Key, str] = {}
        self._start_afresh()
        _tallies.add(self)

    def add(self, key: Key, n: float = 1, amount: float = 0.0) -> None:
        text = self._texts.get(key) or self._texts.setdefault(key, orjson.dumps(key).decode())
        with self._lock:
            if (before := self._own.get(text)) is None:
                self._add_key(text, n, amount)
                return
            n, amount = self._own[text] = before[0] + n, before[1] + amount
            if self._file and text not in self._unwritten:
                self._file.write(text, n, amount)

    def totals(self) -> dict[tuple[Any, ...], Total]:
        """By key, over every process."""
        with self._lock:
            if self._own:
                self._mend()
            entries = [(text, *numbers) for text, numbers in self._own.items()]
            own_file = self._file and self._file.path
        for path in self._folder.path.glob(f"{self._name}.*.tally"):
            if path != own_file:
                with suppress(FileNotFoundError):
                    entries += _entries(path)
        totals: dict[tuple[Any, ...], Total] = defaultdict(Total)
        for text, n, amount in entries:
            key = tuple(orjson.loads(text))
            totals[key] = Total(totals[key].n + n, totals[key].amount + amount)
        return dict(totals)

    def mend(self) -> None:
        """Write the file anew if it was deleted, and any count that found no room."""
        with self._lock:
            self._mend()

    def _start_afresh(self) -> None:
        self._lock = threading.Lock()
        self._own: dict[str, tuple[float, float]] = {}
        self._file: _File | None = None
        self._unwritten: set[str] = set()  # keys that the file has no place for yet
        self._failing = False

    def _add_key(self, text: str, n: float, amount: float) -> None:
        if not self._own:
            threading.Thread(target=_keep_mended, args=[ref(self)], daemon=True).start()
        self._own[text] = n, amount
        self._unwritten.add(text)
        self._mend()

    def _mend(self) -> None:
        """Have a file that the others can find, with every count in it. Hold the lock."""
        try:
            if self._file is None or self._file.is_deleted():
                self._file = None
                self._file = self._take_over_a_file()
            for text in list(self._unwritten):
                self._file.make_room(text)
                self._file.write(text, *self._own[text])
                self._unwritten.remove(text)
        except OSError as error:
            if not self._failing:
                _log.warning("Workers cannot share their counts for now. %s", error)
            self._failing = True
        else:
            self._failing = False

    def _take_over_a_file(self) -> "_File":
        """The first that no living process has locked. Its counts become this one's."""
        for number in count():
            with suppress(BlockingIOError):
                file = _File(self._folder.file(f"{self._name}.{number}.tally"))
                break
        for text, n, amount in file.inherited:
            n_own, own_amount = self._own.get(text, Total())
            self._own[text] = n_own + n, own_amount + amount
        self._unwritten = set(self._own)
        return file


class _File:
    """Locked while it is held.

    Writing to a mapped page that finds no room would kill the process. So each page is first
    written with a system call, which fails with an OSError.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        finalize(self, os.close, self._descriptor).atexit = False
        fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        self._n_claimed = 0
        self._claim(_FIRST_BYTES)
        self.inherited = list(_entries(path))
        self._keys = {text for text, _, _ in self.inherited}
        self._n_needed = _MOST_BYTES_BESIDE_A_KEY + sum(map(_size, self._keys))
        mapped: Any = MmapedDict(path)  # type: ignore[no-untyped-call]
        finalize(self, mapped.close).atexit = False  # a thread may count until the very end
        self.write = mapped.write_value

    def is_deleted(self) -> bool:
        return os.fstat(self._descriptor).st_nlink == 0

    def make_room(self, text: str) -> None:
        if text not in self._keys:
            self._claim(self._n_needed + _size(text))
            self._n_needed += _size(text)
            self._keys.add(text)

    def _claim(self, end: int) -> None:
        while (n_bytes := end - self._n_claimed) > 0:
            content = os.pread(self._descriptor, n_bytes, self._n_claimed).ljust(n_bytes, b"\0")
            self._n_claimed += os.pwrite(self._descriptor, content, self._n_claimed)


def _size(text: str) -> int:
    return len(text.encode()) + _MOST_BYTES_BESIDE_A_KEY


def _entries(path: Path) -> Iterator[tuple[str, float, float]]:
    files: Any = MmapedDict  # it has no annotations
    return (entry[:3] for entry in files.read_all_values_from_file(path))


def _keep_mended(reference: ref[Tally]) -> None:
    """An idle worker's counts must come back too."""
    while True:
        time.sleep(_MEND_SECONDS)
        if (tally := reference()) is None:
            return
        tally.mend()
        del tally


def _leave_files_to_parent() -> None:
    for tally in _tallies:
        tally._start_afresh()


_tallies: WeakSet[Tally] = WeakSet()
os.register_at_fork(after_in_child=_leave_files_to_parent)
