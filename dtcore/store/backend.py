"""The little that a store needs from the place where it keeps its files."""

from collections.abc import Hashable
from datetime import datetime
from typing import Protocol, runtime_checkable

ROOT = ""
"""The folder of the files that belong to the whole store."""

PROBE_BYTES = 512
"""Every change of a pointer alters it within this many bytes of its start."""

PARALLEL_READS = 16
"""How many files to ask a remote store for at once."""

Listing = dict[str, dict[str, tuple[Hashable, datetime]]]
"""By folder and file: a token of the content, and when it was written."""


def key(folder: str, file: str) -> str:
    """A file's path below the store."""
    return f"{folder}/{file}" if folder else file


class ReadableBackend(Protocol):
    """Folders of files, one level deep. Names have been checked. Failures raise StoreError."""

    location: str

    def locate(self, folder: str, file: str) -> str:
        """A file's full address, for people."""

    def folders(self) -> list[str]:
        """The names of the folders, in any order."""

    def files(self, folder: str) -> list[str]:
        """The names in a folder, in any order; none if there is no such folder."""

    def modified(self, folder: str, file: str) -> datetime | None:
        """When a file was written; None if that cannot be told."""

    def read(self, folder: str, file: str, limit: int) -> bytes | None:
        """A file's content, cut off somewhere past `limit` bytes; None if there is no such file."""

    def stamp(self, folder: str, file: str) -> Hashable:
        """A token that changes when a file is written to, replaced or removed. It never raises."""

    def probe(self, folder: str, file: str) -> Hashable:
        """A token that changes with a file's first PROBE_BYTES. It never raises."""


class Backend(ReadableBackend, Protocol):
    """A reader sees a file that is written here whole or not at all, also after a crash."""

    def check_writable(self, folder: str) -> None:
        """Raise if it is plain that no file can be created in a folder. It changes nothing."""

    def create(self, folder: str, file: str, data: bytes) -> bool:
        """Write a new file. False if the name is taken: of any racing writers, one wins."""

    def swap(self, folder: str, file: str, old: bytes, new: bytes) -> bool:
        """Replace a file if it still holds `old`. False if it does not."""


@runtime_checkable
class RemoteBackend(Backend, Protocol):
    """One where each call crosses a network, and may raise UnreachableError."""

    def listing(self) -> Listing:
        """Every file, in as few calls as can be."""
