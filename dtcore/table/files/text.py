"""A file's bytes as text."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from itertools import repeat
from typing import TextIO

import chardet

from dtcore.errors import DataError
from dtcore.table.files.packing import Plain

BLOCK = 1 << 22
"""The characters that a reader takes at once. Its memory is a multiple of this."""

_ONE_READ = 1 << 16  # characters
_LONGEST_LINE = 64_000_000
_DETECTED_BYTES = 16 * 2**20
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_USUAL = ("cp1252", "cp1251", "gb18030", "big5hkscs", "cp932", "cp949")
# These may win, but cast no doubt on a usual one: a few accents fit several of them alike.
_RARE = ("cp1250", "cp1253", "cp1254", "cp1255", "cp1256", "koi8-r", "euc_jis_2004", "mac-roman")
# chardet's confidence is low for any table, as most of it is digits. The lead is what tells.
_LEAST_CONFIDENCE, _CLEAR_LEAD = 0.003, 2
# Among much English a Latin code page wins, even if the few other words are in another script.
_LATIN, _OTHER_SCRIPT = ("cp1250", "cp1252", "cp1254", "mac-roman"), re.compile(rb"[\x80-\xff]{4}")
_ADVICE = "Name its encoding with --encoding, or save it as CSV in UTF-8."


def choose_encoding(plain: Plain, given: str | None, notes: list[str]) -> str:
    """The encoding that the user named, or else the one that chardet is sure of."""
    if given is not None:
        return given
    with plain.open() as file:
        data = file.read(_DETECTED_BYTES + 1)  # one more, to show that the file goes on
    guesses = chardet.detect_all(
        data,
        ignore_threshold=True,
        max_bytes=_DETECTED_BYTES,
        compat_names=False,
        include_encodings=_UNICODE + _USUAL + _RARE,
        no_match_encoding=None,
    )
    best, confidence = guesses[0]["encoding"], guesses[0]["confidence"]
    if best is None:
        raise DataError(f"{plain.title} is not text in a usual encoding. {_ADVICE}")
    if best.startswith("utf"):
        return best
    if data[:_DETECTED_BYTES].isascii():  # every candidate reads that alike
        return "utf-8"
    rivals = [
        name
        for guess in guesses[1:]
        if (name := guess["encoding"]) in _USUAL
        and guess["confidence"] * _CLEAR_LEAD > confidence
        and data.decode(name, "replace") != data.decode(best, "replace")
    ]
    if rivals or confidence < _LEAST_CONFIDENCE or (best in _LATIN and _OTHER_SCRIPT.search(data)):
        raise DataError(
            f"{plain.title} is not UTF-8, and has too little text to tell what it is. Name its "
            "encoding, as in --encoding cp1252 (Western), cp1251 (Cyrillic), gbk (Chinese), cp932 "
            "(Japanese) or cp949 (Korean), or save it as CSV in UTF-8."
        )
    notes.append(f"Read the text as {best}. If names look wrong, give --encoding.")
    return best


@contextmanager
def open_text(plain: Plain, encoding: str) -> Iterator[TextIO]:
    """The text after any byte-order mark, with every line ending in a line feed."""
    try:
        with TextIOWrapper(plain.open(), encoding) as file:
            if file.read(1) != "\ufeff":
                file.seek(0)
            yield file
    except UnicodeError:
        raise DataError(f"{plain.title} is not all text in {encoding}. {_ADVICE}") from None


def read_lines(file: TextIO, size: int) -> str:
    """About so many characters, up to the end of a line. Short reads are copied less often."""
    n_reads, rest = divmod(size, _ONE_READ)
    reads = [*map(file.read, repeat(_ONE_READ, n_reads)), file.read(rest)]
    if len(end := file.readline(_LONGEST_LINE)) == _LONGEST_LINE:
        raise DataError(
            f"A line has over {_LONGEST_LINE:,} characters, which is the limit. "
            "Each row needs a line of its own."
        )
    return "".join([*reads, end])


def refuse_nul(text: str, first_line: int) -> None:
    if (at := text.find("\0")) >= 0:
        line = first_line + text.count("\n", 0, at)
        raise DataError(f"Line {line} holds a NUL character, so the file is not text. {_ADVICE}")
