"""How large a table training takes, so that a larger one is refused before it is in memory."""

from contextlib import suppress
from pathlib import Path

import psutil

from dtcore.errors import DataError, counted

_MOST_ROWS = 100_000_000
_BYTES_PER_CELL, _BYTES_PER_ROW = 16, 100  # roughly: as read, as numbers, and while growing
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def check_capacity(n_rows: int, n_columns: int) -> None:
    """Refuse a table with at least so many rows, if it cannot be trained on."""
    if n_rows > _MOST_ROWS:
        raise DataError(
            f"The table has {n_rows:,} rows or more, and the limit for training is "
            f"{_MOST_ROWS:,}. Train on a sample."
        )
    if n_rows * (_BYTES_PER_ROW + _BYTES_PER_CELL * n_columns) > (memory := _memory()):
        raise DataError(
            f"The table has {n_rows:,} rows or more of {counted(n_columns, 'column')}, too many "
            f"to train on within the limit of {memory / 2**30:.1f} GiB of memory. Train on a "
            "sample, or with more memory."
        )


def _memory() -> int:
    """The bytes that the machine, the container and `ulimit -v` all allow."""
    limits = [psutil.virtual_memory().total]
    for file in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # there is none, or it says "max"
            limits.append(int(Path(file).read_bytes()))
    if hasattr(psutil, "RLIMIT_AS"):
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
    return min(limit for limit in limits if limit > 0)
