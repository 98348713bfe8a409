"""Writing a file that a user named, in full or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from dtcore.errors import WriteError

_drafts: set[Path] = set()


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A stream whose bytes take the file's place once the block has ended without an error."""
    try:
        named = Path(path)
        if named.exists() and not named.is_file():  # a pipe or a device must stay what it is
            with named.open("wb") as stream:
                yield stream
        else:
            with _drafted(Path(os.path.realpath(named))) as draft:
                yield draft
    except OSError as error:
        raise WriteError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Name a file in a folder that exists, has room and may be written to."
        ) from error


def discard_drafts() -> None:
    """Delete what is half written, for a process that is about to end without unwinding."""
    for draft in list(_drafts):
        with suppress(OSError):
            draft.unlink()


@contextmanager
def _drafted(file: Path) -> Iterator[BinaryIO]:
    draft = file.with_name(f".{os.urandom(8).hex()}.tmp")
    stream = draft.open("xb")
    _drafts.add(draft)
    try:
        with stream:
            if file.exists():
                shutil.copymode(file, draft)
            yield stream
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
        _drafts.discard(draft)
