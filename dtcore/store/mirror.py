"""A remote store's listing and pointers, held in memory for a server to consult."""

from collections.abc import Hashable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

from dtcore.store import pointer
from dtcore.store.backend import PARALLEL_READS, ROOT, Listing, RemoteBackend
from dtcore.store.errors import StoreError, UnreachableError
from dtcore.store.names import DEFAULT_FILE, POINTER_FILE, is_name


class Mirror:
    """A ReadableBackend as of the last `update`. Of the rest, only reading a version may wait."""

    def __init__(self, remote: RemoteBackend) -> None:
        self.location = remote.location
        self.locate = remote.locate
        self._remote = remote
        self._listing: Listing = {}
        self._pointers: dict[str, bytes | str | None] = {}  # a str says why it cannot be read
        self._outage: str | None = None

    def update(self) -> set[str]:
        """Catch up, by one listing and a read of each changed pointer. Gives the changed folders.

        If it raises, the mirror stays as it was. One thread at a time may call it.
        """
        try:
            listing = self._remote.listing()
            changed = {
                folder
                for folder in listing.keys() | self._listing.keys()
                if listing.get(folder) != self._listing.get(folder)
                or isinstance(self._pointers.get(folder), str)
            }
            stale = [name for name in changed if _pointer_of(name) in listing.get(name, ())]
            stale = [name for name in stale if name == ROOT or is_name(name)]
            with ThreadPoolExecutor(PARALLEL_READS) as pool:
                fresh = dict(zip(stale, pool.map(self._read_pointer, stale), strict=True))
        except StoreError as error:
            self._outage = str(error)
            raise
        kept = {name: data for name, data in self._pointers.items() if name not in changed}
        # Pointers first, so that no reader pairs a new version with the lack of a pointer.
        self._pointers = kept | fresh
        self._listing, self._outage = listing, None
        return changed

    def folders(self) -> list[str]:
        return list(self._listing)

    def files(self, folder: str) -> list[str]:
        return list(self._listing.get(folder, ()))

    def modified(self, folder: str, file: str) -> datetime | None:
        stamp = self.stamp(folder, file)
        return stamp[1] if stamp else None

    def read(self, folder: str, file: str, limit: int) -> bytes | None:
        if file == _pointer_of(folder):
            data = self._pointers.get(folder)
            if isinstance(data, str):
                raise StoreError(data)
            return data
        if outage := self._outage:  # spares each caller the wait for a time-out
            raise UnreachableError(outage)
        return self._remote.read(folder, file, limit)

    def stamp(self, folder: str, file: str) -> tuple[Hashable, datetime] | None:
        return self._listing.get(folder, {}).get(file)

    def probe(self, folder: str, file: str) -> Hashable:
        return self._pointers.get(folder) if file == POINTER_FILE else self.stamp(folder, file)

    def _read_pointer(self, folder: str) -> bytes | str | None:
        try:
            return self._remote.read(folder, _pointer_of(folder), pointer.MAX_BYTES)
        except UnreachableError:
            raise
        except StoreError as error:
            return str(error)


def _pointer_of(folder: str) -> str:
    """The one file of a folder that is held in memory."""
    return DEFAULT_FILE if folder == ROOT else POINTER_FILE
