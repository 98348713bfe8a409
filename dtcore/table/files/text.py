"""A file's bytes as text."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, repeat
from typing import TextIO

import charset_normalizer

from dtcore.errors import DataError
from dtcore.table.files.packing import Plain

BLOCK = 1 << 22
"""The characters that a reader takes at once. Its memory is a multiple of this."""

_ONE_READ = 1 << 16  # characters
_SAMPLE_BYTES = 1 << 16
# What spreadsheets save. Among all code pages, a few accents would fit a dozen equally well.
_USUAL = [
    *("utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"),
    *("cp1252", "cp1251", "gb18030", "cp950", "cp932", "cp949"),
]
_ADVICE = "Name its encoding with --encoding, or save it as CSV in UTF-8."


def choose_encoding(plain: Plain, given: str | None, notes: list[str]) -> str:
    """The encoding that the user named, or else the one that charset-normalizer finds."""
    if given is not None:
        return given
    matches = charset_normalizer.from_bytes(
        _sample(plain), cp_isolation=_USUAL, threshold=1, preemptive_behaviour=False
    )
    # It ranks by likeness to prose, which names and codes lack. No bytes fit UTF-8 by chance.
    if any("utf_8" in match.could_be_from_charset for match in matches):
        return "utf_8"
    if (match := matches.best()) is None:
        raise DataError(f"{plain.title} is not text in a usual encoding. {_ADVICE}")
    if not match.encoding.startswith("utf"):
        rivals = [other.encoding for other in matches if other is not match and not match < other]
        doubt = f", though it could as well be {' or '.join(rivals)}" if rivals else ""
        notes.append(
            f"Read the text as {match.encoding}{doubt}. If names look wrong, give --encoding."
        )
    return match.encoding


@contextmanager
def open_text(plain: Plain, encoding: str) -> Iterator[TextIO]:
    """The text after any byte-order mark, with every line ending in a line feed."""
    try:
        with plain.path.open(encoding=encoding) as file:
            if file.read(1) != "\ufeff":
                file.seek(0)
            yield file
    except UnicodeError:
        raise DataError(f"{plain.title} is not all text in {encoding}. {_ADVICE}") from None


def read_lines(file: TextIO, size: int) -> str:
    """About so many characters, up to the end of a line. Short reads are copied less often."""
    n_reads, rest = divmod(size, _ONE_READ)
    return "".join([*map(file.read, repeat(_ONE_READ, n_reads)), file.read(rest), file.readline()])


def refuse_nul(text: str, first_line: int) -> None:
    if (at := text.find("\0")) >= 0:
        line = first_line + text.count("\n", 0, at)
        raise DataError(f"Line {line} holds a NUL character, so the file is not text. {_ADVICE}")


def _sample(plain: Plain) -> bytes:
    """The first lines that are more than ASCII, for only those tell; or else the file's start."""
    with plain.path.open("rb") as file:
        stretches = iter(lambda: file.read(_SAMPLE_BYTES) + file.readline(BLOCK), b"")
        first = next(stretches)
        if b"\0" in first:  # a wide encoding, whose line feed may have been cut in two
            return first + file.read(-len(first) % 4)
        lines = (s.splitlines(True) for s in chain([first], stretches) if not s.isascii())
        return b"".join(line for line in next(lines, []) if not line.isascii()) or first
