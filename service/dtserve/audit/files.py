"""The log's folder and files. A file has one writer at a time, so no lock is needed."""

import errno
import logging
import os
import secrets
import tempfile
import time
import weakref
from collections import deque
from collections.abc import Iterable
from pathlib import Path

from dtcore.decisions.lines import SUFFIX
from dtcore.errors import WriteError

ROTATE_BYTES = 256 * 2**20

_DAY_SECONDS = 86_400
_IDENTIFY_SECONDS = 0.002
_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_APPEND

_log = logging.getLogger(__name__)


class LogFolder:
    """Appends to files that no other process or thread is writing to.

    A thread that finds every file busy starts another, so no request waits for a large batch.
    """

    def __init__(self, folder: str) -> None:
        """Make the folder if it is absent, and refuse one in which no file can be made."""
        self.path = Path(folder).absolute()
        self._idle: deque[_File] = deque()
        try:
            self._make()
            tempfile.TemporaryFile(dir=self.path).close()
        except OSError as error:
            # A full disk may pass, and must not keep a lost worker from being replaced.
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                cause = "It is a file" if error.errno == errno.EEXIST else error.strerror
                raise WriteError(
                    f"Cannot keep the decision log in {self.path}: {cause}. "
                    "Give --decision-log a folder that this user may write to."
                ) from None

    def append(self, chunks: Iterable[bytes]) -> None:
        """Hand all the chunks to the operating system, or none of them and raise an OSError."""
        file, size = self._take()
        try:
            file.write(chunks)
        except BaseException:
            file.cut(size)  # if this fails too, the file is given up, so its torn line stays last
            self._idle.append(file)
            raise
        self._idle.append(file)

    def _take(self) -> tuple["_File", int]:
        """A file for the caller alone, and its size."""
        while True:
            try:
                file = self._idle.popleft()
            except IndexError:
                self._make()
                return _File(self.path), 0
            if (size := file.size_if_current()) is not None:
                return file, size

    def _make(self) -> None:
        self.path.mkdir(0o700, parents=True, exist_ok=True)


class _File:
    """A new file, which is closed when it is dropped."""

    def __init__(self, folder: Path) -> None:
        now = time.time()
        started = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(now))
        self._path = str(folder / f"{started}-{secrets.token_hex(8)}{SUFFIX}")
        self._descriptor = os.open(self._path, _NEW_FILE, 0o600)
        weakref.finalize(self, os.close, self._descriptor).atexit = False
        self._inode = os.fstat(self._descriptor).st_ino
        self._process, self._identified = os.getpid(), 0.0
        self._midnight = (now // _DAY_SECONDS + 1) * _DAY_SECONDS

    def size_if_current(self) -> int | None:
        """None once it is time for a new file."""
        now = time.time()
        if now >= self._midnight or os.getpid() != self._process:
            return None
        if not self._is_in_place(now):
            _log.warning(
                "%s was moved or deleted while in use. The decision log goes on in a new file.",
                self._path,
            )
            return None
        size = os.lseek(self._descriptor, 0, os.SEEK_END)
        return size if size < ROTATE_BYTES else None

    def _is_in_place(self, now: float) -> bool:
        """Writing to a deleted file succeeds, so look for it by name every time.

        Whether that is another file of the same name is asked less often, since reading a file's
        times makes the next write update them.
        """
        if 0 <= now - self._identified < _IDENTIFY_SECONDS:
            return os.access(self._path, os.F_OK)
        self._identified = now
        try:
            return os.stat(self._path).st_ino == self._inode  # noqa: PTH116
        except OSError:
            return False

    def write(self, chunks: Iterable[bytes]) -> None:
        for chunk in chunks:
            done = os.write(self._descriptor, chunk)
            while done < len(chunk):  # after a short write, the next one gives the reason
                done += os.write(self._descriptor, memoryview(chunk)[done:])

    def cut(self, size: int) -> None:
        os.ftruncate(self._descriptor, size)
