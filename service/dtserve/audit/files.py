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
from contextlib import suppress
from pathlib import Path

from dtcore.decisions.lines import SUFFIX
from dtcore.errors import WriteError

ROTATE_BYTES = 256 * 2**20

_PROBE_BYTES = 4096
_DAY_SECONDS = 86_400
_IDENTIFY_SECONDS = 0.002
_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_APPEND

_log = logging.getLogger(__name__)


class LogFolder:
    """Appends to files that no other process or thread is writing to.

    A thread that finds every file busy starts another, so no request waits for a large batch.
    """

    def __init__(self, folder: str) -> None:
        self.path = Path(folder).absolute()
        self._idle: deque[_File] = deque()
        _folders.add(self)

    def require_usable(self) -> None:
        """Make the folder if it is absent, and refuse one in which no file can be made."""
        try:
            self._make()
            tempfile.TemporaryFile(dir=self.path).close()
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):  # a full disk may pass
                cause = "It is a file" if error.errno == errno.EEXIST else error.strerror
                raise WriteError(
                    f"Cannot keep the decision log in {self.path}: {cause}. "
                    "Give --decision-log a folder that this user may write to."
                ) from None

    def probe(self) -> None:
        """Raise the OSError that a line would meet now. No file of the log is touched."""
        self._make()
        with tempfile.TemporaryFile(dir=self.path) as file:
            # As far in as the next line would be, since a file's size may have a limit too.
            file.seek(max((each.size for each in self._idle.copy()), default=0))
            file.write(bytes(_PROBE_BYTES))

    def append(self, chunks: Iterable[bytes]) -> None:
        """Hand all the chunks to the operating system, or none of them and raise an OSError."""
        file, n_written = None, 0
        while not (file and file.is_current()):
            try:
                file = self._idle.popleft()
            except IndexError:
                self._make()
                file = _File(self.path)
                break
        try:
            for chunk in chunks:
                while chunk:  # after a short write, the next one gives the reason
                    done = os.write(file.descriptor, chunk)
                    n_written, chunk = n_written + done, chunk[done:]
        except BaseException:
            file.cut(n_written)  # if this fails too, the file is given up with its torn line last
            self._idle.append(file)
            raise
        file.size += n_written
        self._idle.append(file)

    def _make(self) -> None:
        self.path.mkdir(0o700, parents=True, exist_ok=True)


class _File:
    """A new file, which is closed when it is dropped."""

    def __init__(self, folder: Path) -> None:
        now = time.time()
        started = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(now))
        self._path = bytes(folder / f"{started}-{secrets.token_hex(8)}{SUFFIX}")
        self.descriptor = os.open(self._path, _NEW_FILE, 0o600)
        weakref.finalize(self, os.close, self.descriptor).atexit = False
        self._inode = os.fstat(self.descriptor).st_ino
        self.size, self._identified = 0, 0.0
        self._midnight = (now // _DAY_SECONDS + 1) * _DAY_SECONDS

    def is_current(self) -> bool:
        """False once it is time for a new file.

        Writing to a deleted file succeeds, so it is looked for by name every time. Whether that is
        another file of the same name is asked less often, since reading a file's times makes the
        next write update them.
        """
        now = time.time()
        if now >= self._midnight or self.size >= ROTATE_BYTES:
            return False
        if 0 <= now - self._identified < _IDENTIFY_SECONDS and os.access(self._path, os.F_OK):
            return True
        self._identified = now
        with suppress(OSError):
            if os.stat(self._path).st_ino == self._inode:  # noqa: PTH116
                return True
        _log.warning(
            "%s was moved or deleted while in use. The decision log goes on in a new file.",
            os.fsdecode(self._path),
        )
        return False

    def cut(self, n_bytes: int) -> None:
        """Take back the last bytes."""
        os.ftruncate(self.descriptor, max(os.fstat(self.descriptor).st_size - n_bytes, 0))


def _leave_files_to_parent() -> None:
    for folder in _folders:
        folder._idle.clear()


_folders: weakref.WeakSet[LogFolder] = weakref.WeakSet()
os.register_at_fork(after_in_child=_leave_files_to_parent)
