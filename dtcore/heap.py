"""Setting malloc up for a process of our own. A library must leave it alone."""

import ctypes
from contextlib import suppress

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from malloc.h


def keep_one_heap(spare_bytes: int) -> None:
    """One heap for all threads, which keeps freed buffers of up to this size.

    glibc would give each thread a heap that stays as large as it ever was. It would also hand a
    batch's buffers back to the system each time, only to fault them in again for the next.
    """
    with suppress(AttributeError, TypeError):  # another C library, or Windows
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_ARENA_MAX, 1)
        mallopt(_M_MMAP_THRESHOLD, spare_bytes)
        mallopt(_M_TRIM_THRESHOLD, 2 * spare_bytes)
