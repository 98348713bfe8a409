"""Large arrays on pages of their own, which are quick to come by and are given back when dropped.

malloc keeps freed blocks of up to 32 MB, each thread its own, so a large tree's buffers would
stay in memory beside the tree. And writing to a new huge page takes a tenth of the time that as
many small pages do.
"""

import math
import mmap
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

_WORTH_OWN_PAGES = 1 << 19  # bytes
_HUGE_PAGE = 1 << 21


def paged(shape: tuple[int, ...], dtype: DTypeLike = np.float64, room: int = 1) -> NDArray[Any]:
    """An empty array of `room` times so many lines. Lines take no memory until they are written."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    shape = (shape[0] * room, *shape[1:])
    if size * room < _WORTH_OWN_PAGES:
        return np.empty(shape, dtype)
    # Linux aligns a mapping to huge pages if it is a whole number of them.
    length = math.ceil(size * room / _HUGE_PAGE) * _HUGE_PAGE
    try:
        pages = mmap.mmap(-1, length, access=mmap.ACCESS_COPY)
    except OSError as error:
        raise MemoryError(f"Cannot allocate {length:,} bytes: {error.strerror}.") from None
    # A huge page that stays mostly empty is a waste, unless it is one of many.
    n_filled = int(size / _HUGE_PAGE + 0.3)
    with suppress(AttributeError, OSError):  # only Linux has them, and may be built without
        pages.madvise(mmap.MADV_HUGEPAGE, 0, n_filled * _HUGE_PAGE * (room if n_filled > 1 else 1))
    return np.frombuffer(pages, dtype, math.prod(shape)).reshape(shape)
