"""Threads whose requests take turns, so that a long one holds up no other for long."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from time import monotonic
from typing import TypeVar

from dtserve.loop import CallerGone, pacer

T = TypeVar("T")

_TURN_SECONDS = 0.2


class Lane:
    """`n_working` requests work at a time, and at most `n_begun` hold the memory of begun work."""

    def __init__(self, n_working: int, n_begun: int) -> None:
        self._threads = ThreadPoolExecutor(n_begun, "dtserve-request")
        self._changed = threading.Condition()
        self._n_asked, self._n_granted = 0, n_working

    async def run(self, work: Callable[[], T], has_gone: Callable[[], bool]) -> T:
        """Raises CallerGone if the work comes to a `pause` after its caller has hung up."""
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._threads, self._run, work, has_gone)

    def _run(self, work: Callable[[], T], has_gone: Callable[[], bool]) -> T:
        turn_end = self._await_turn()

        def pace() -> None:
            nonlocal turn_end
            if monotonic() > turn_end:
                self._end_turn()
                turn_end = self._await_turn()
            if has_gone():
                raise CallerGone

        token = pacer.set(pace)
        try:
            return work()
        finally:
            pacer.reset(token)
            self._end_turn()

    def _await_turn(self) -> float:
        """First come, first served. Gives the time at which the turn is over."""
        with self._changed:
            ticket, self._n_asked = self._n_asked, self._n_asked + 1
            self._changed.wait_for(lambda: ticket < self._n_granted)
        return monotonic() + _TURN_SECONDS

    def _end_turn(self) -> None:
        with self._changed:
            self._n_granted += 1
            self._changed.notify_all()
