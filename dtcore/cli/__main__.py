"""The `dtcore` process, which `python -m dtcore.cli` starts too."""

import gc
import os
import signal

from dtcore.cli import main
from dtcore.files import discard_drafts
from dtcore.heap import keep_one_heap

_OBJECTS_PER_COLLECTION = 100_000
_SPARE_BYTES = 32 * 2**20  # the highest that glibc's mmap threshold goes


def run() -> None:
    """Run one command. The collector would spend a fifth of a short one on the libraries."""
    keep_one_heap(_SPARE_BYTES)
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    signal.signal(signal.SIGTERM, _terminate)
    try:
        main(prog_name="dtcore")
    finally:
        gc.freeze()  # skips the full collection at exit


def _terminate(number: int, _: object) -> None:
    """Leave no draft behind. An exception instead would wait for threads that may be compiling."""
    discard_drafts()
    os._exit(128 + number)


if __name__ == "__main__":
    run()
