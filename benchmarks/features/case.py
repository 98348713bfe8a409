"""What one row of the table is, and how it is measured."""

import ctypes
import gc
import re
import time
from collections.abc import Callable
from contextlib import ExitStack, chdir
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

Call = Callable[[], object]

_LEAST_SECONDS = 0.15


class Pair(NamedTuple):
    """Our call and the other side's. `pid` names the process whose memory counts."""

    ours: Call
    other: Call
    pid: int | str = "self"


Prepare = Callable[[int, ExitStack], Pair]
"""Sets up a size in an empty working folder, untimed. The stack closes after the timing."""


@dataclass(frozen=True)
class Case:
    """`other` names the other side. It is in brackets if it is a baseline, which does less."""

    name: str
    largest: int
    unit: str
    other: str
    prepare: Prepare


class Result(NamedTuple):
    size: int
    seconds: float
    other_seconds: float
    added_bytes: int


def measure(case: Case, scale: float) -> list[Result]:
    """Three sizes, rising, so that memory that an allocator keeps hides little of the next."""
    sizes = [max(round(case.largest * scale / part), 1) for part in (100, 10, 1)]
    return [_measure_size(case, size, warm_up=size == sizes[0]) for size in sizes]


def _measure_size(case: Case, size: int, warm_up: bool) -> Result:
    with TemporaryDirectory() as folder, chdir(folder), ExitStack() as stack:
        ours, other, pid = case.prepare(size, stack)
        if warm_up:
            ours()
            other()
        gc.collect()
        ctypes.CDLL(None).malloc_trim(0)
        Path(f"/proc/{pid}/clear_refs").write_text("5")  # forget the peak so far
        before = _memory(pid, "VmRSS")
        first = _seconds(ours)
        added = _memory(pid, "VmHWM") - before
        return Result(size, _median(ours, [first]), _median(other, []), added)


def _median(call: Call, seconds: list[float]) -> float:
    """A first call may wait for fresh memory, so all but the slowest are made three times."""
    while sum(seconds) < _LEAST_SECONDS * (1 if len(seconds) >= 3 else 10):
        seconds.append(_seconds(call))
    return median(seconds)


def _seconds(call: Call) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def _memory(pid: int | str, field: str) -> int:
    [kibibytes] = re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return 1024 * int(kibibytes)
