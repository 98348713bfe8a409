"""Keeps slow work off the event loop.

Most requests take microseconds, so the bridge runs them on the loop, with no hand-over to a thread.
One that turns out to be slow calls `leave_loop`, and is run again from its start on a thread.
"""

from contextvars import ContextVar

on_loop = ContextVar("on_loop", default=False)


class WouldBlock(BaseException):
    """Unwinds a request to the bridge. It is no Exception, so that no error handler takes it."""


def leave_loop() -> None:
    """Return only where waiting holds up no other request. Call it before any side effect."""
    if on_loop.get():
        raise WouldBlock
