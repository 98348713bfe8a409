"""Weka's ARFF files, dense or sparse. A nominal attribute is categorical whatever it holds."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from dtcore.errors import DataError, quote
from dtcore.options import Options
from dtcore.table.files.packing import Plain
from dtcore.table.files.parts import Part, TableFile
from dtcore.table.files.text import choose_encoding, open_text

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(
    rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{.*|numeric|real|integer|string|date)", re.IGNORECASE
)
_WORD = re.compile(rf"{_QUOTED}|%.*|[^\s,{{}}%]+")
_SPECIAL = re.compile(r"""['"%{}]""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


class _Attribute(NamedTuple):
    """A column. `default` is what a sparse row means by leaving it out."""

    name: str
    nominal: bool
    default: str | None


def open_arff(plain: Plain, options: Options, wanted: Sequence[str]) -> TableFile:
    notes: list[str] = []
    with open_text(plain, choose_encoding(plain, options.encoding, notes)) as file:
        stripped = enumerate(map(str.strip, file), 1)
        lines = ((line, text) for line, text in stripped if text and not text.startswith("%"))
        attributes = []
        for line, text in lines:
            if text.lower().startswith("@data"):
                break
            if not text.lower().startswith("@relation"):
                attributes.append(_attribute(text, line))
        # Tuples, since the garbage collector would go through lists again and again.
        rows = {line: tuple(_row(text, line, attributes)) for line, text in lines}
    if not attributes:
        raise DataError(f"{plain.title} declares no @attribute, so it is no ARFF table.")
    cells = pl.DataFrame(
        pl.Series(str(at), [row[at] for row in rows.values()], pl.String).cast(
            pl.Categorical if attribute.nominal else pl.String
        )
        for at, attribute in enumerate(attributes)
    )
    part = Part(cells, np.array(list(rows), np.intp))
    return TableFile([attribute.name for attribute in attributes], iter([part]), notes=notes)


def _attribute(text: str, line: int) -> _Attribute:
    if not (match := _ATTRIBUTE.match(text)):
        raise DataError(
            f"Line {line} holds {quote(text)}, where ARFF needs @data, or an @attribute that is "
            "numeric, nominal, string or date."
        )
    name, nominal = _unquote(match[1]), match[2].startswith("{")
    return _Attribute(name, nominal, next(iter(_words(match[2])), None) if nominal else "0")


def _row(text: str, line: int, attributes: list[_Attribute]) -> list[str | None]:
    words = _words(text)
    if text.startswith("{"):
        given = dict(zip(words[::2], words[1::2], strict=False))
        row = [given.pop(str(at), attribute.default) for at, attribute in enumerate(attributes)]
        if not given and len(words) % 2 == 0:
            return row
    elif len(words) == len(attributes):
        return words
    raise DataError(
        f"The values on line {line} do not fit the {len(attributes)} attributes. Write ? for a "
        "missing value, and quote any value that holds a space or a comma."
    )


def _words(text: str) -> list[str | None]:
    """The values before any comment. A bare question mark is a missing one."""
    if not _SPECIAL.search(text):
        words: list[Any] = text.replace(",", " ").split()
        return [None if word == "?" else word for word in words] if "?" in text else words
    return [None if w == "?" else _unquote(w) for w in _WORD.findall(text) if w[0] != "%"]


def _unquote(word: str) -> str:
    if word[0] not in "'\"":
        return word
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), word[1:-1])
