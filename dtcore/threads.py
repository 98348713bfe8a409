"""Running kernels side by side. They release the GIL, so threads are enough."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

from dtcore import progress

T = TypeVar("T")
R = TypeVar("R")


def spread(function: Callable[[T], R], inputs: Sequence[T], jobs: int, share: float = 0) -> list[R]:
    """`function` of each input, in order. An error or Ctrl-C stops the other calls too.

    Together the calls are `share` of the current part of the work.
    """

    def call(each: T) -> R:
        with progress.part(1 / len(inputs)):
            return function(each)

    with progress.part(share) as whole:
        if jobs == 1:
            return [call(each) for each in inputs]
        pool = ThreadPoolExecutor(jobs)
        try:
            futures = [pool.submit(copy_context().run, call, each) for each in inputs]
            return [future.result() for future in futures]
        except BaseException:
            whole.stop.set()
            raise
        finally:
            pool.shutdown(cancel_futures=True)
