"""Threads that grow one tree. Each has a stack of open nodes, and halves it for an idle one."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from threading import Condition

import numpy as np

from dtcore.grow.expand import Budget, Tasks

Advance = Callable[[Tasks, Budget], Tasks]
"""Grows a stack's nodes for about so many items, and returns the nodes that are then open."""

_LEAST_SHARED = 1 / 16
"""Of a short turn. A smaller stack is finished sooner than another thread would wake."""


def grow_together(root: Tasks, advance: Advance, jobs: int, short: int, long: int) -> None:
    """Grow until no node is open. The calling thread works too, and so hears Ctrl-C.

    Turns are `long`, in items, but all become `short` as soon as a thread has nothing to do.
    """
    crew = _Crew(advance, jobs, short, long)
    with ThreadPoolExecutor(jobs - 1) as threads:
        others = [threads.submit(copy_context().run, crew.work, root[:0]) for _ in range(jobs - 1)]
        crew.work(root)
    for other in others:
        other.result()


class _Crew:
    def __init__(self, advance: Advance, jobs: int, short: int, long: int) -> None:
        self._advance, self._short, self._long = advance, short, long
        self._budget = np.array([short], np.int64)
        self._changed = Condition()
        self._spare: list[Tasks] = []
        self._jobs, self._n_stacks, self._over = jobs, 1, False

    def work(self, stack: Tasks) -> None:
        try:
            while not self._over:
                if len(stack):
                    stack = self._turn(stack)
                    continue
                with self._changed:
                    self._changed.wait_for(lambda: self._spare or self._over)
                    stack = self._spare.pop() if self._spare else stack
        finally:  # after an error too, or the others would wait for this thread's nodes
            with self._changed:
                self._over, self._budget[0] = True, 0
                self._changed.notify_all()

    def _turn(self, stack: Tasks) -> Tasks:
        stack = self._advance(stack, self._budget)
        with self._changed:
            if len(stack) == 0:
                self._n_stacks -= 1
                self._over |= self._n_stacks == 0
            while self._n_stacks < self._jobs and len(stack) > 1:
                items = np.cumsum(stack["end"] - stack["start"])
                if items[-1] <= _LEAST_SHARED * self._short:
                    break
                middle = int(np.abs(items[:-1] - items[-1] / 2).argmin()) + 1
                self._spare.append(stack[:middle])
                stack = stack[middle:]
                self._n_stacks += 1
                self._changed.notify()
            self._budget[0] = self._long if self._n_stacks == self._jobs else self._short
        return stack
