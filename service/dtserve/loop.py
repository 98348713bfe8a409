"""Keeps slow work off the event loop.

Most requests take microseconds, so the bridge runs them on the loop, with no hand-over to a thread.
One that turns out to be slow calls `leave_loop`, and is run again from its start on a thread.
"""

from collections.abc import Callable
from contextvars import ContextVar

on_loop = ContextVar("on_loop", default=False)
pacer = ContextVar[Callable[[], None] | None]("pacer", default=None)

ROOM = "dtserve.room"
"""In the environ, the most bytes that a body may unpack to on this thread, if there is a limit."""


class WouldBlock(BaseException):
    """Unwinds a request to the bridge. It is no Exception, so that no error handler takes it."""


class WouldCompute(WouldBlock):
    """The request is small but its work is long, so it takes its turn among others like it."""


class NeedsRoom(BaseException):
    """Has the bridge run a request again, on a thread for larger bodies."""


class CallerGone(BaseException):
    """Unwinds a request whose answer nobody waits for."""


def pause() -> None:
    """Long work calls this often. Other requests may take a turn, and this one may end here."""
    if pace := pacer.get():
        pace()


def leave_loop(*, computing: bool = False) -> None:
    """Return only where waiting holds up no other request. Call it before any side effect."""
    if on_loop.get():
        raise WouldCompute if computing else WouldBlock
