"""What a person sees while training runs, and how they stop it."""

import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import click
from numba.core import event

from dtcore import progress
from dtcore.cli.common import note

_SECONDS_BEFORE_BAR = 1.0
_STEPS = 1000
_SHOW_CURSOR = "\x1b[?25h"


@contextmanager
def attended() -> Iterator[None]:
    """Say when Numba compiles, show a bar on a terminal, and leave at once on Ctrl-C.

    Leaving skips all cleaning up, so the block must write no files.
    """
    with ExitStack() as stack:
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, _leave))
        stack.enter_context(event.install_listener("numba:compile", _CompileNotice()))
        if sys.stderr.isatty():
            stack.enter_context(progress.watch(_Bar(stack)))
        yield


def _leave(number: int, _: object) -> None:
    # A KeyboardInterrupt would wait for compiling threads, and LLVM's callbacks can swallow it.
    os.write(2, f"{_SHOW_CURSOR * os.isatty(2)}\nInterrupted. Nothing was published.\n".encode())
    os._exit(128 + number)


class _CompileNotice(event.Listener):
    _said = False

    def on_start(self, event: event.Event) -> None:
        if not self._said:
            self._said = True
            note("Compiling the steps that this run needs. They are kept for later runs.")

    def on_end(self, event: event.Event) -> None:
        pass


class _Bar:
    """A progress listener that appears only once the work has proved slow."""

    def __init__(self, stack: ExitStack) -> None:
        self._stack, self._due = stack, time.monotonic() + _SECONDS_BEFORE_BAR
        self._bar: Any = None

    def __call__(self, done: float) -> None:
        if self._bar is None and time.monotonic() >= self._due:
            bar = click.progressbar(length=_STEPS, label="Training", file=sys.stderr)
            self._bar = self._stack.enter_context(bar)
        if self._bar is not None and (steps := round(done * _STEPS) - self._bar.pos) > 0:
            self._bar.update(steps)
