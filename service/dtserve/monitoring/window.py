"""The recent part of some counts, summed over the workers of a server.

A window is one file of periods, newest first. Each is a line of floats: when it began, when it was
last added to, and its counts, of which the first is the number of rows.
"""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

import numpy as np

from dtcore.files import replacing
from dtcore.model.nodes import Floats
from dtserve.monitoring.folder import SharedFolder

SECONDS = 3_600
FEWEST_ROWS = 1_000
"""If the last `SECONDS` had fewer rows, older ones make up the number."""

_N_PERIODS = 12
_BEGAN, _ENDED, _ROWS = range(3)


class Window:
    """The `size` counts of one model while one version is live, which `spell` identifies."""

    def __init__(self, folder: SharedFolder, model: str, spell: str, size: int) -> None:
        self._folder = folder
        self._stem = _digest(model)
        self._name = f"{self._stem}.{_digest(spell)}.window"
        self._width = _ROWS + size

    def add(self, counts: Floats, now: float) -> None:
        with self._locked() as file:
            periods = self._read(file)
            if not len(periods) or _is_complete(periods[0], now):
                fresh = np.zeros(self._width)
                fresh[_BEGAN] = now
                periods = np.vstack([fresh, periods[:_N_PERIODS]])
            periods[0, _ENDED] = now
            periods[0, _ROWS:] += counts
            # One other window stays: this worker may be the one that is behind with a swap.
            others = {*file.parent.glob(f"{self._stem}.*.window")} - {file}
            for other in sorted(others, key=lambda path: path.stat().st_mtime_ns)[:-1]:
                other.unlink()
            with replacing(file) as stream:
                stream.write(periods.data)

    def total(self, now: float) -> Floats:
        periods = self._read(self._folder.file(self._name))
        n_rows = periods[:, _ROWS]
        lacking = FEWEST_ROWS - (n_rows.cumsum() - n_rows)
        parts = np.where(now - periods[:, _ENDED] < SECONDS, 1, (lacking / n_rows).clip(0, 1))
        total: Floats = (parts[:, np.newaxis] * periods[:, _ROWS:]).sum(axis=0)
        return total

    def _read(self, file: Path) -> Floats:
        try:
            return np.fromfile(file).reshape(-1, self._width)
        except FileNotFoundError:
            return np.empty((0, self._width))

    @contextmanager
    def _locked(self) -> Iterator[Path]:
        with self._folder.file("windows.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield self._folder.file(self._name)


def _is_complete(period: Floats, now: float) -> bool:
    """The periods that are kept must cover both the time and the rows."""
    long_enough = now - period[_BEGAN] >= SECONDS / _N_PERIODS
    return bool(long_enough and period[_ROWS] >= FEWEST_ROWS / _N_PERIODS)


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()
