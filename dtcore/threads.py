"""Running kernels side by side. They release the GIL, so threads are enough."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def spread(function: Callable[[T], R], inputs: Iterable[T], jobs: int) -> list[R]:
    """`function` of each input, in order. An error or Ctrl-C drops the calls not yet begun."""
    if jobs == 1:
        return [function(each) for each in inputs]
    pool = ThreadPoolExecutor(jobs)
    try:
        return list(pool.map(function, inputs))
    finally:
        pool.shutdown(cancel_futures=True)
