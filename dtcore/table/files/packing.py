"""Compressed files and pipes as plain files, which a reader can go through more than once."""

import bz2
import gzip
import lzma
import os
import re
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from math import inf
from pathlib import Path, PurePath
from tempfile import TemporaryFile
from typing import IO, Any, BinaryIO, NamedTuple

from dtcore.errors import DataError, listed

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_COMPRESSIONS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": zstd.open,  # the second is a skippable frame
}
_PACKED_SUFFIX = re.compile(r"\.(gz|bz2|xz|zst)$", re.IGNORECASE)
_WORKBOOK_MEMBERS = {"[Content_Types].xml", "mimetype"}
_FAILURES = (
    *(OSError, EOFError, ValueError, RuntimeError),
    *(lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, zlib.error, zstd.ZstdError),
)
_ALWAYS_UNPACKED = 256 * 2**20  # bytes
_MOST_EXPANSION = 100  # real tables unpack to some 3 to 40 times their size
_BYTES_AT_ONCE = 2**20


class Plain(NamedTuple):
    """An open, uncompressed file on disk that is not empty.

    Attributes:
        title: The user's file, as messages name it.
        suffix: The extension of what was packed, in lower case.
        signature: The first four bytes.
    """

    descriptor: int
    title: str
    suffix: str
    signature: bytes

    def open(self) -> BinaryIO:
        """The bytes from the start. All streams share one position, so use one at a time."""
        return _rewound(self.descriptor)


@contextmanager
def unpacked(path: Path) -> Iterator[Plain]:
    """The file itself, or a temporary copy of what it holds.

    The system deletes the copy when it is closed, so none is left however the process ends.
    """
    title, name = repr(str(path)), _PACKED_SUFFIX.sub("", path.name)
    with ExitStack() as stack:

        def spool(stream: IO[bytes], most: float) -> int:
            copy = stack.enter_context(TemporaryFile(prefix="dtcore-"))
            with stream:
                while chunk := stream.read(_BYTES_AT_ONCE):
                    _check_size(copy.tell() + len(chunk), most)
                    copy.write(chunk)
            copy.flush()
            return copy.fileno()

        try:
            given = stack.enter_context(path.open("rb"))
            file = given.fileno() if path.is_file() else spool(given, inf)
            most = max(_ALWAYS_UNPACKED, _MOST_EXPANSION * os.fstat(file).st_size)
            for signature, decompress in _COMPRESSIONS.items():
                if re.match(signature, _start(file)):
                    file = spool(decompress(_rewound(file)), most)
            start = _start(file)
            if start.startswith(b"PK\x03\x04"):
                archive = stack.enter_context(zipfile.ZipFile(_rewound(file)))
                _check_size(sum(member.file_size for member in archive.infolist()), most)
                if _WORKBOOK_MEMBERS.isdisjoint(archive.namelist()):
                    name = _only([m.filename for m in archive.infolist() if not m.is_dir()])
                    file = spool(archive.open(name), most)
            elif start[257:263] in (b"ustar\0", b"ustar ") and b"\0" in start:
                tar = stack.enter_context(tarfile.open(fileobj=_rewound(file)))
                name = _only([member.name for member in tar if member.isfile()])
                file = spool(tar.extractfile(name), most)  # type: ignore[arg-type]
            start = _start(file)
        except _FAILURES as error:
            reason = getattr(error, "strerror", None) or error
            raise DataError(f"Cannot read {title}: {reason}.") from None
        if not start:
            raise DataError(f"{title} is empty. It needs a header row, and then the data.")
        yield Plain(file, title, PurePath(name).suffix.lower(), start[:4])


def _rewound(descriptor: int) -> BinaryIO:
    os.lseek(descriptor, 0, os.SEEK_SET)
    return open(descriptor, "rb", closefd=False)


def _start(descriptor: int) -> bytes:
    with _rewound(descriptor) as file:
        return file.read(512)


def _check_size(size: int, most: float) -> None:
    if size > most:
        raise DataError(
            f"it unpacks to over {_ALWAYS_UNPACKED // 2**20} MiB and over {_MOST_EXPANSION} times "
            "its size, which is the limit. If it is the table that you mean, give it unpacked"
        )


def _only(members: list[str]) -> str:
    """The one file in an archive, not counting the hidden ones that macOS adds."""
    names = [name for name in members if not PurePath(name).name.startswith(".")]
    if len(names) != 1:
        raise DataError(f"it holds {listed(names) or 'no file'}; unpack the table that you mean")
    return names[0]
