"""A store's files in a folder on a local or mounted disk."""

import errno
import os
import stat
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from dtcore.store.backend import PROBE_BYTES, key
from dtcore.store.errors import NotAFileError, StoreError
from dtcore.store.names import LOCK_FILE

_LOCK_SECONDS = 30.0
# Without O_NONBLOCK, a named pipe in a file's place would hang its reader.
_READ = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
_ABSENT = (FileNotFoundError, NotADirectoryError)
_NO_HARD_LINKS = (errno.EPERM, errno.ENOSYS, errno.ENOTSUP)
_WINDOWS = os.name == "nt"
_SHARING_SECONDS = 2.0

_T = TypeVar("_T")


class LocalBackend:
    """A Backend. Reading writes nothing and takes no lock, so it works on a read-only mount."""

    def __init__(self, root: str) -> None:
        # Links are not resolved: a deployment may switch one while a server runs.
        self._root = Path(root).absolute()
        with suppress(RuntimeError):  # "~x" is a plain name unless x is a user
            self._root = Path(root).expanduser().absolute()
        self.location = str(self._root)

    def locate(self, folder: str, file: str) -> str:
        return f"{self.location}/{key(folder, file)}"

    def folders(self) -> list[str]:
        with _reporting("read the store", self._root), suppress(FileNotFoundError):
            return _names_in(self._root, folders=True)
        return []

    def files(self, folder: str) -> list[str]:
        path = self._root / folder
        with _reporting("read", path), suppress(*_ABSENT):
            return _names_in(path, folders=False)
        return []

    def modified(self, folder: str, file: str) -> datetime | None:
        path = self._root / folder / file
        with suppress(OSError):
            return datetime.fromtimestamp(path.stat().st_mtime, UTC)
        return None

    def read(self, folder: str, file: str, limit: int) -> bytes | None:
        path = self._root / folder / file
        with _reporting("read", path):
            with suppress(*_ABSENT), _opened(path, _READ) as handle:
                status = os.fstat(handle)
                if not stat.S_ISREG(status.st_mode):
                    raise NotAFileError(f"Cannot read {path}: it is not a regular file.")
                with open(handle, "rb", closefd=False) as stream:
                    return stream.read(min(status.st_size, limit) + 1)
            if path.is_symlink():
                raise NotAFileError(f"Cannot read {path}: it is a link that leads nowhere.")
        return None

    def check_writable(self, folder: str) -> None:
        path = self._root / folder
        nearest = next(filter(os.path.lexists, (path, *path.parents)))
        if not (os.access(nearest, os.W_OK | os.X_OK) and nearest.is_dir()):
            raise StoreError(
                f"Cannot write {path}: {nearest} is not a folder that this user may write to. "
                "Change that, or choose another store."
            )

    def create(self, folder: str, file: str, data: bytes) -> bool:
        path = self._root / folder / file
        with _reporting("write", path):
            _make_folder(path.parent)
            with _draft(path, data) as draft:
                return _claim(path, draft)

    def swap(self, folder: str, file: str, old: bytes, new: bytes) -> bool:
        path = self._root / folder / file
        with _reporting("write", path), _draft(path, new) as draft, _locked(path.parent):
            unchanged = self.read(folder, file, len(old)) == old
            if unchanged:
                _when_free(lambda: draft.replace(path))
            return unchanged

    def stamp(self, folder: str, file: str) -> Hashable:
        try:
            status = (self._root / folder / file).stat()
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def probe(self, folder: str, file: str) -> Hashable:
        # Content, because `stat` can miss a change: inodes are reused and clocks tick slowly.
        try:
            handle = os.open(self.locate(folder, file), _READ)
            try:
                return os.read(handle, PROBE_BYTES)
            finally:
                os.close(handle)
        except OSError as error:
            return error.errno


@contextmanager
def _reporting(action: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreError(f"Cannot {action} {path}: {error.strerror}.") from error


def _when_free(call: Callable[[], _T]) -> _T:
    """Windows refuses to replace a file that is open, and to open one that is being replaced."""
    deadline = time.monotonic() + _SHARING_SECONDS
    while _WINDOWS and time.monotonic() < deadline:
        with suppress(PermissionError):
            return call()
        time.sleep(0.01)
    return call()


@contextmanager
def _opened(path: Path, flags: int) -> Iterator[int]:
    handle = _when_free(lambda: os.open(path, flags, 0o666))
    try:
        yield handle
    finally:
        os.close(handle)


def _names_in(folder: Path, *, folders: bool) -> list[str]:
    with os.scandir(folder) as entries:
        return [entry.name for entry in entries if _is_folder(entry) == folders]


def _is_folder(entry: os.DirEntry[str]) -> bool:
    with suppress(OSError):  # one bad link must not hide its neighbours
        return entry.is_dir()
    return False


def _sync(folder: Path) -> None:
    """Make a folder's new names survive a power cut, which syncing their files does not."""
    if not hasattr(os, "O_DIRECTORY"):  # Windows cannot open a folder
        return
    with _opened(folder, os.O_RDONLY | os.O_DIRECTORY) as handle:
        try:
            os.fsync(handle)
        except OSError as error:
            if error.errno != errno.EINVAL:  # some network file systems have no such operation
                raise


def _share(path: Path, bits: int) -> None:
    """Let others read, whatever the umask: a server runs as another user than the trainer."""
    mode = stat.S_IMODE(path.stat().st_mode)
    if mode & bits != bits:
        with suppress(PermissionError):  # some mounts fix their modes
            path.chmod(mode | bits)


def _make_folder(folder: Path) -> None:
    missing = [path for path in (folder, *folder.parents) if not path.exists()]
    for path in reversed(missing):
        path.mkdir(exist_ok=True)
        _share(path, 0o055)
        _sync(path.parent)


@contextmanager
def _draft(path: Path, data: bytes) -> Iterator[Path]:
    """A hidden file beside `path` with `data` safely on disk, for the caller to put in place."""
    draft = path.with_name(f".{path.name}.{os.urandom(8).hex()}.tmp")
    stream = draft.open("xb")
    try:
        with stream:
            _share(draft, 0o044)
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        yield draft
    finally:
        draft.unlink(missing_ok=True)
    _sync(path.parent)


def _claim(path: Path, draft: Path) -> bool:
    """Give a draft its name unless that is taken. A rename alone would overwrite."""
    # Windows could not remove the draft while a reader has its link open.
    if not _WINDOWS and hasattr(os, "link"):
        try:
            path.hardlink_to(draft)
        except FileExistsError:
            return False
        except OSError as error:
            if error.errno not in _NO_HARD_LINKS:
                raise
        else:
            return True
    with _locked(path.parent):
        if is_free := not os.path.lexists(path):
            _when_free(lambda: draft.replace(path))
        return is_free


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Keep other writers out. The system frees the lock of a process that is killed."""
    import filelock  # slow to import, and readers need none

    path = folder / LOCK_FILE
    # NFS locks only what is open for writing. Elsewhere, reading another user's file is enough.
    theirs = path.exists() and not os.access(path, os.W_OK)
    with ExitStack() as held:
        handle = held.enter_context(
            _opened(path, os.O_RDONLY if theirs else os.O_RDWR | os.O_CREAT)
        )
        _share(path, 0o044)
        deadline = time.monotonic() + _LOCK_SECONDS
        try:
            while not filelock.lock_descriptor(handle, blocking=False):
                if time.monotonic() > deadline:
                    raise StoreError(f"Another process holds {path}. End it, and try again.")
                time.sleep(0.002)
            held.callback(filelock.unlock_descriptor, handle)
        except OSError as error:
            if error.errno != errno.ENOSYS:
                raise
            # The system has no locks, so a file's existence serves as one.
            marker = filelock.SoftFileLock(f"{path}.held", timeout=_LOCK_SECONDS)
            try:
                held.enter_context(marker)
            except filelock.Timeout:
                raise StoreError(
                    f"Another process holds {marker.lock_file}. If none does, remove that file."
                ) from None
        yield
