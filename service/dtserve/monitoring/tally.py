"""Counts that add up over the workers of a server, at once, and outlive a worker that is killed.

Each process writes to a memory-mapped file of its own. A new process carries on with the file of
one that has ended, so there are never more files than there were processes at one time.
"""

import fcntl
import os
import threading
from collections import defaultdict
from functools import cached_property
from hashlib import sha256
from itertools import count
from typing import Any, NamedTuple
from weakref import WeakSet, finalize

import orjson
from prometheus_client.mmap_dict import MmapedDict

from dtserve.monitoring.folder import SharedFolder

Key = tuple[str | int, ...]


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
            file = self._file
            n_before, amount_before = file.read_value(text)
            file.write_value(text, n_before + n, amount_before + amount)

    def totals(self) -> dict[tuple[Any, ...], Total]:
        """By key, over every process."""
        totals: dict[tuple[Any, ...], Total] = defaultdict(Total)
        files: Any = MmapedDict  # it has no annotations
        for path in self._folder.path.glob(f"{self._name}.*.tally"):
            for text, n, amount, _ in files.read_all_values_from_file(path):
                key = tuple(orjson.loads(text))
                totals[key] = Total(totals[key].n + n, totals[key].amount + amount)
        return dict(totals)

    def _start_afresh(self) -> None:
        self._lock = threading.Lock()
        self.__dict__.pop("_file", None)

    @cached_property
    def _file(self) -> Any:
        """The first file that no living process has locked."""
        for number in count():
            path = self._folder.file(f"{self._name}.{number}.tally")
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                os.close(descriptor)
        file: Any = MmapedDict(path)  # type: ignore[no-untyped-call]
        finalize(self, os.close, descriptor)
        finalize(self, file.close).atexit = False  # a thread may count until the very end
        return file


class Roster:
    """The first `size` names that any worker asks about. All workers agree on which they are."""

    def __init__(self, folder: SharedFolder, title: Key, size: int) -> None:
        self._folder = folder
        self._file_name = f"{sha256(orjson.dumps(title)).hexdigest()}.roster"
        self._size = size
        self._names: frozenset[str] = frozenset()

    def admits(self, name: str) -> bool:
        if name not in self._names and len(self._names) < self._size:
            # Appends are atomic, so the order of the lines is the same for every reader.
            with self._folder.file(self._file_name).open("a+b", buffering=0) as file:
                file.write(orjson.dumps(name) + b"\n")
                file.seek(0)
                lines = list(dict.fromkeys(file.read().split(b"\n")[:-1]))
            self._names = frozenset(map(orjson.loads, lines[: self._size]))
        return name in self._names


def _leave_files_to_parent() -> None:
    for tally in _tallies:
        tally._start_afresh()


_tallies: WeakSet[Tally] = WeakSet()
os.register_at_fork(after_in_child=_leave_files_to_parent)
