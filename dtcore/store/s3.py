"""A store's files in an S3 bucket, kept consistent by conditional writes."""

import os
import time
from collections import defaultdict
from collections.abc import Hashable
from contextlib import AbstractContextManager, suppress
from datetime import datetime
from typing import TYPE_CHECKING

from obstore.exceptions import AlreadyExistsError, PreconditionError

from dtcore.store.backend import Listing
from dtcore.store.errors import StoreError, UnreachableError
from dtcore.store.s3_client import Clients, calling

if TYPE_CHECKING:
    from obstore import GetResult

_WRITE_ID = "dtserve-write"
_PAUSES = (0.0, 0.2, 1.0)  # seconds before each attempt at a write


class S3Backend:
    """A RemoteBackend. A folder is the first part of a key below the prefix."""

    def __init__(self, location: str) -> None:
        self._clients = Clients(location)
        self._reader = self._clients.reader
        self.location = self._clients.location

    def locate(self, folder: str, file: str) -> str:
        return f"{self.location}/{folder}/{file}"

    def listing(self) -> Listing:
        with calling("read", self.location):
            objects = self._reader.list().collect()
        listing: Listing = defaultdict(dict)
        for each in objects:
            folder, _, file = each["path"].partition("/")
            if file and "/" not in file:
                listing[folder][file] = each["e_tag"], each["last_modified"]
        return dict(listing)

    def folders(self) -> list[str]:
        with calling("read", self.location):
            return list(self._reader.list_with_delimiter()["common_prefixes"])

    def files(self, folder: str) -> list[str]:
        with calling("read", f"{self.location}/{folder}"):
            objects = self._reader.list_with_delimiter(folder)["objects"]
        return [each["path"].partition("/")[2] for each in objects]

    def modified(self, folder: str, file: str) -> datetime | None:
        with self._calling("read", folder, file):
            found = self._get(folder, file, head=True)
        return None if found is None else found.meta["last_modified"]

    def read(self, folder: str, file: str, limit: int) -> bytes | None:
        with self._calling("read", folder, file):
            found = self._get(folder, file)
            return None if found is None else _content(found, limit)

    def check_writable(self, folder: str) -> None:
        """S3 tells what a key may write only by a write."""

    def create(self, folder: str, file: str, data: bytes) -> bool:
        return self._put(folder, file, data, None)

    def swap(self, folder: str, file: str, old: bytes, new: bytes) -> bool:
        with self._calling("read", folder, file):
            found = self._get(folder, file)
            if found is None:
                return False
            etag = found.meta["e_tag"]
            unchanged = _content(found, len(old)) == old
        return unchanged and self._put(folder, file, new, etag)

    def stamp(self, folder: str, file: str) -> Hashable:
        with suppress(StoreError), self._calling("read", folder, file):
            found = self._get(folder, file, head=True)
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
                with self._calling("write", folder, file):
                    with suppress(AlreadyExistsError, PreconditionError):
                        writer.put(
                            f"{folder}/{file}",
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
        raise UnreachableError(
            f"{failure} The write may have been made all the same. "
            f"Before you try again, look with: dtcore versions {folder}"
        )

    def _get(self, folder: str, file: str, *, head: bool = False) -> "GetResult | None":
        with suppress(FileNotFoundError):
            return self._reader.get(f"{folder}/{file}", options={"head": head})
        return None

    def _calling(self, action: str, folder: str, file: str) -> AbstractContextManager[None]:
        return calling(action, self.locate(folder, file))


def _content(found: "GetResult", limit: int) -> bytes:
    data = bytearray()
    for chunk in found.stream():
        data += chunk
        if len(data) > limit:
            break
    return bytes(data)
