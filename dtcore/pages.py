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
    # A huge page that stays mostly empty is a waste, unless it is one of many.
    n_filled = int(size / _HUGE_PAGE + 0.3)
    n_huge = n_filled * (room if n_filled > 1 else 1)
    return _mapped((shape[0] * room, *shape[1:]), dtype, n_huge)


def widened(array: NDArray[Any], width: int) -> NDArray[Any]:
    """A copy whose lines are longer. Their ends take no memory until they are written."""
    wider = _mapped((*array.shape[:-1], width), array.dtype, 0)
    wider[..., : array.shape[-1]] = array
    return wider


def release(array: NDArray[Any], start: int = 0) -> None:
    """Give back the pages of each line from `start` on; what they held is lost.

    An array without pages of its own, such as a small one, stays as it is.
    """
    pages = array.base
    if not isinstance(pages, mmap.mmap):
        return
    if start == 0:  # in one piece, which breaks up no huge page
        _advise(pages, "DONTNEED", 0, len(pages))
        return
    line = array.shape[-1] * array.itemsize
    for begins in range(0, array.nbytes, line):
        first = math.ceil((begins + start * array.itemsize) / mmap.PAGESIZE) * mmap.PAGESIZE
        if (end := (begins + line) // mmap.PAGESIZE * mmap.PAGESIZE) > first:
            _advise(pages, "DONTNEED", first, end - first)


def _mapped(shape: tuple[int, ...], dtype: DTypeLike, n_huge: int) -> NDArray[Any]:
    """An empty array that begins with so many huge pages."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size < _WORTH_OWN_PAGES or not hasattr(mmap, "MADV_DONTNEED"):  # as on Windows
        return np.empty(shape, dtype)
    # Linux aligns a mapping to huge pages if it is a whole number of them.
    length = math.ceil(size / _HUGE_PAGE) * _HUGE_PAGE
    try:
        pages = mmap.mmap(-1, length, access=mmap.ACCESS_COPY)
    except OSError as error:
        raise MemoryError(f"Cannot allocate {length:,} bytes: {error.strerror}.") from None
    if n_huge:
        _advise(pages, "HUGEPAGE", 0, n_huge * _HUGE_PAGE)
    else:
        _advise(pages, "NOHUGEPAGE", 0, length)
    return np.ndarray(shape, dtype, pages)


def _advise(pages: mmap.mmap, advice: str, start: int, length: int) -> None:
    with suppress(AttributeError, OSError):  # not every system takes every advice
        pages.madvise(getattr(mmap, f"MADV_{advice}"), start, length)
