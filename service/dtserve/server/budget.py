"""A bound on the memory that the bodies of a worker's requests take together."""

import asyncio


class Budget:
    """Bytes that are held, by task. Only what has arrived counts, so a slow client holds little."""

    def __init__(self, n_bytes: int) -> None:
        self._n_free = n_bytes
        self._held: dict[object, int] = {}  # oldest first
        self._freed = asyncio.Event()

    async def take(self, n_bytes: int, seconds: float) -> bool:
        """False if no room comes in time. The oldest holder never waits, so one always finishes."""
        task = asyncio.current_task()
        self._held.setdefault(task, 0)
        if n_bytes > self._n_free:  # or else no timer is needed
            try:
                async with asyncio.timeout(seconds):
                    while n_bytes > self._n_free and task is not next(iter(self._held)):
                        self._freed.clear()
                        await self._freed.wait()
            except TimeoutError:
                return False
        self._held[task] += n_bytes
        self._n_free -= n_bytes
        return True

    def release(self) -> None:
        """Give back all that this task has taken."""
        if self._held and (task := asyncio.current_task()) in self._held:
            self._n_free += self._held.pop(task)
            self._freed.set()
