"""A store's files in an S3 bucket, kept consistent by conditional writes."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Hashable
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING, TypeVar

from obstore.exceptions import AlreadyExistsError, PreconditionError

from dtcore.store.backend import Listing, key
from dtcore.store.errors import StoreError, UnreachableError
from dtcore.store.s3_client import Clients, RequestTimeoutError, calling

if TYPE_CHECKING:
    from obstore import GetResult

_WRITE_ID = "dtserve-write"
_PAUSES = (0.0, 0.2, 1.0)  # seconds before each attempt

_T = TypeVar("_T")


class S3Backend:
    """A RemoteBackend. A folder is the first part of a key below the prefix."""

    def __init__(self, location: str) -> None:
        self._clients = Clients(location)
        self._reader = self._clients.reader
        self.location = self._clients.location

    def locate(self, folder: str, file: str) -> str:
        return f"{self.location}/{key(folder, file)}"

    def listing(self) -> Listing:
        listing: Listing = defaultdict(dict)
        for each in _reading(self.location, lambda: self._reader.list().collect()):
            folder, _, file = each["path"].rpartition("/")
            if "/" not in folder:
                listing[folder][file] = each["e_tag"], each["last_modified"]
        return dict(listing)

    def folders(self) -> list[str]:
        return list(_reading(self.location, self._reader.list_with_delimiter)["common_prefixes"])

    def files(self, folder: str) -> list[str]:
        address = f"{self.location}/{folder}"
        objects = _reading(address, lambda: self._reader.list_with_delimiter(folder))["objects"]
        return [each["path"].partition("/")[2] for each in objects]

    def modified(self, folder: str, file: str) -> datetime | None:
        found = self._head(folder, file)
        return None if found is None else found.meta["last_modified"]

    def read(self, folder: str, file: str, limit: int) -> bytes | None:
        return self._download(folder, file, limit)[0]

    def check_writable(self, folder: str) -> None:
        """S3 tells what a key may write only by a write."""

    def create(self, folder: str, file: str, data: bytes) -> bool:
        return self._put(folder, file, data, None)

    def swap(self, folder: str, file: str, old: bytes, new: bytes) -> bool:
        content, etag = self._download(folder, file, len(old))
        return content == old and self._put(folder, file, new, etag)

    def stamp(self, folder: str, file: str) -> Hashable:
        with suppress(StoreError):
            found = self._head(folder, file)
            return None if found is None else found.meta["e_tag"]
        return None

    probe = stamp

    def _put(self, folder: str, file: str, data: bytes, etag: str | None) -> bool:
        """Write if the file has this ETag or, for None, is absent.

        A write whose answer is lost may have been made, and then its repeat is refused. So each
        write carries an id, which tells it from a rival's, even one of the same bytes.
        """
        writer, write_id = self._clients.writer(len(data)), os.urandom(16).hex()
        failure = f"Cannot write {self.locate(folder, file)}: another write is under way."
        for pause in _PAUSES:
            time.sleep(pause)
            try:
                with calling("write", self.locate(folder, file)):
                    with suppress(AlreadyExistsError, PreconditionError):
                        writer.put(
                            key(folder, file),
                            data,
                            mode="create" if etag is None else {"e_tag": etag},
                            attributes={"Content-Type": "application/json", _WRITE_ID: write_id},
                            use_multipart=False,
                        )
                        return True
                    found = self._get(folder, file, head=True)
            except UnreachableError as error:
                failure = str(error)
                continue
            if found is None:
                if etag is not None:
                    return False
            elif found.meta["e_tag"] != etag:
                return found.attributes.get(_WRITE_ID) == write_id
        command = f"versions {folder}" if folder else "default"
        raise UnreachableError(
            f"{failure} The write may have been made all the same. "
            f"Before you try again, look with: dtcore {command}"
        )

    def _get(self, folder: str, file: str, *, head: bool = False) -> "GetResult | None":
        with suppress(FileNotFoundError):
            return self._reader.get(key(folder, file), options={"head": head})
        return None

    def _head(self, folder: str, file: str) -> "GetResult | None":
        return _reading(self.locate(folder, file), lambda: self._get(folder, file, head=True))

    def _download(self, folder: str, file: str, limit: int) -> tuple[bytes | None, str | None]:
        """A file's content and its ETag."""

        def download() -> tuple[bytes | None, str | None]:
            if (found := self._get(folder, file)) is None:
                return None, None
            etag = found.meta["e_tag"]
            return _content(found, limit), etag

        return _reading(self.locate(folder, file), download)


def _reading(address: str, read: Callable[[], _T]) -> _T:
    """The library repeats a read after a 5xx, but not after S3's time-out, which is a 400."""
    for pause in _PAUSES[1:]:
        with suppress(RequestTimeoutError), calling("read", address):
            return read()
        time.sleep(pause)
    with calling("read", address):
        return read()


def _content(found: "GetResult", limit: int) -> bytes:
    data = bytearray()
    for chunk in found.stream():
        data += chunk
        if len(data) > limit:
            break
    return bytes(data)
