"""How far long work has come, and stopping it.

Work is a tree of *parts*, each a share of the one around it. Code that reports needs no handle:
the current part is a context variable, which `dtcore.threads.spread` carries into its threads.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from threading import Event, Lock


class StoppedError(Exception):
    """Ends a thread whose result is no longer wanted."""


@dataclass
class Part:
    size: float = 1.0  # as a share of all the work
    done: float = 0.0  # likewise
    outer: "Part | None" = None
    listener: Callable[[float], None] | None = None
    stop: Event = field(default_factory=Event)


_current: ContextVar[Part | None] = ContextVar("part", default=None)
_lock = Lock()


@contextmanager
def watch(listener: Callable[[float], None]) -> Iterator[None]:
    """Tell `listener`, from any thread, what share of the work in this block is done."""
    with _entered(Part(listener=listener)):
        yield


@contextmanager
def part(share: float) -> Iterator[Part]:
    """The block is this share of the work around it."""
    outer = _current.get()
    with _entered(Part(share * (outer.size if outer else 1.0), outer=outer)) as inner:
        yield inner
        advance(1.0)


def advance(share: float) -> None:
    """Report a further share of the current part. Raises StoppedError if it is to stop."""
    with _lock:
        current = _current.get()
        amount = min(share * current.size, current.size - current.done) if current else 0.0
        while current is not None:
            if current.stop.is_set():
                raise StoppedError
            current.done += amount
            if current.listener:
                current.listener(min(current.done, 1.0))
            current = current.outer


@contextmanager
def _entered(entered: Part) -> Iterator[Part]:
    token = _current.set(entered)
    try:
        yield entered
    finally:
        _current.reset(token)
