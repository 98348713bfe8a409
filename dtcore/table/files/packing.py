"""Compressed files and pipes as plain files, which a reader can open more than once."""

import bz2
import gzip
import lzma
import re
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import IO, Any, NamedTuple

import zstandard

from dtcore.errors import DataError, listed

_COMPRESSIONS: dict[bytes, Callable[[Path], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd": zstandard.open,
}
_PACKED_SUFFIX = re.compile(r"\.(gz|bz2|xz|zst)$", re.IGNORECASE)
_WORKBOOK_MEMBERS = {"[Content_Types].xml", "mimetype"}
_FAILURES = (
    *(OSError, EOFError, ValueError, RuntimeError),
    *(lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, zlib.error, zstandard.ZstdError),
)


class Plain(NamedTuple):
    """An uncompressed file on disk that is not empty.

    Attributes:
        title: The user's file, as messages name it.
        suffix: The extension of what was packed, in lower case.
        signature: The first four bytes.
    """

    path: Path
    title: str
    suffix: str
    signature: bytes


@contextmanager
def unpacked(path: Path) -> Iterator[Plain]:
    """The file itself, or a temporary copy of what it holds."""
    title, name = repr(str(path)), _PACKED_SUFFIX.sub("", path.name)
    with ExitStack() as stack:

        def spool(stream: IO[bytes]) -> Path:
            copy = Path(stack.enter_context(TemporaryDirectory(prefix="dtcore-")), "table")
            with stream, copy.open("wb") as file:
                shutil.copyfileobj(stream, file)
            return copy

        try:
            path = path.expanduser()
            if not path.is_file():
                path = spool(path.open("rb"))
            for signature, decompress in _COMPRESSIONS.items():
                if re.match(signature, _start(path)):
                    path = spool(decompress(path))
            if _start(path).startswith(b"PK\x03\x04"):
                archive = stack.enter_context(zipfile.ZipFile(path))
                if _WORKBOOK_MEMBERS.isdisjoint(archive.namelist()):
                    name = _only([m.filename for m in archive.infolist() if not m.is_dir()])
                    path = spool(archive.open(name))
            elif _start(path)[257:263] in (b"ustar\0", b"ustar ") and b"\0" in _start(path):
                tar = stack.enter_context(tarfile.open(path))
                name = _only([member.name for member in tar if member.isfile()])
                path = spool(stack.enter_context(tar.extractfile(name)))  # type: ignore[arg-type]
            start = _start(path)
        except _FAILURES as error:
            reason = getattr(error, "strerror", None) or error
            raise DataError(f"Cannot read {title}: {reason}.") from None
        if not start:
            raise DataError(f"{title} is empty. It needs a header row, and then the data.")
        yield Plain(path, title, PurePath(name).suffix.lower(), start[:4])


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(512)


def _only(members: list[str]) -> str:
    """The one file in an archive, not counting the hidden ones that macOS adds."""
    names = [name for name in members if not PurePath(name).name.startswith(".")]
    if len(names) != 1:
        raise DataError(f"it holds {listed(names) or 'no file'}; unpack the table that you mean")
    return names[0]
