"""JSON Lines, read twice: first for the columns and their types, which any line may add to."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, islice, repeat
from typing import Any

import msgspec
import numpy as np
import polars as pl

from dtcore.errors import DataError, quote
from dtcore.options import Options
from dtcore.table.files.packing import Plain
from dtcore.table.files.parts import Part, TableFile
from dtcore.table.files.text import choose_encoding, open_text
from dtcore.table.files.values import as_series, type_of

_CELLS_AT_ONCE = 200_000
_RECORDS_AT_ONCE = 100
_MOST_KEYS = 100_000
_NOT_PARSED = (msgspec.DecodeError, ValueError, RecursionError)

_Runs = Iterator[tuple[Sequence[int], list[Any]]]
"""Runs of records, each as (line or record numbers, records)."""


def open_json_lines(plain: Plain, options: Options, wanted: Sequence[str]) -> TableFile:
    notes: list[str] = []
    encoding = choose_encoding(plain, options.encoding, notes)
    with open_text(plain, encoding) as file:
        is_array = file.read(4096).lstrip().startswith("[")
    unit, read = ("record", _array) if is_array else ("line", _lines)
    types = _types(read(plain, encoding, _RECORDS_AT_ONCE), unit)
    if not types:
        raise DataError(f"{plain.title} is empty. It needs one object on each line.")

    def parts() -> Iterator[Part]:
        for places, records in read(plain, encoding, 1000 + _CELLS_AT_ONCE // len(types)):
            try:
                cells = pl.DataFrame(
                    as_series(name, _column(records, name), found) for name, found in types.items()
                )
            except UnicodeError:
                raise DataError(
                    f"From {unit} {places[0]} on, a \\u escape is half a character. Correct it."
                ) from None
            yield Part(cells, np.array(places))

    return TableFile(list(types), parts(), unit, notes=notes)


def _types(runs: _Runs, unit: str) -> dict[str, set[type]]:
    """The keys in the order in which they first come, each with the types of its values."""
    types: dict[str, set[type]] = defaultdict(set)
    for places, records in runs:
        if set(map(type, records)) != {dict}:
            place = next(
                at for at, each in zip(places, records, strict=True) if type(each) is not dict
            )
            raise DataError(f'A row must be an object, as in {{"age": 41}}; {unit} {place} is not.')
        values = chain.from_iterable(map(dict.values, records))
        for name, kind in dict.fromkeys(zip(chain(*records), map(type, values), strict=True)):
            types[name] |= set(map(type_of, _column(records, name))) if kind is int else {kind}
        if len(types) > _MOST_KEYS:
            raise DataError(
                f"By {unit} {places[-1]} there are over {_MOST_KEYS:,} keys. Use fewer."
            )
    return types


def _column(records: Sequence[dict[str, Any]], name: str) -> list[Any]:
    return list(map(dict.get, records, repeat(name)))


def _lines(plain: Plain, encoding: str, size: int) -> _Runs:
    with open_text(plain, encoding) as file:
        line = 1
        while texts := list(islice(file, size)):
            places: Sequence[int] = range(line, line + len(texts))
            try:
                records = list(map(msgspec.json.decode, texts))
            except _NOT_PARSED:  # a fault, or just a blank line or a NaN
                places = [at for at in places if not texts[at - line].isspace()]
                records = [_parse(texts[at - line], at) for at in places]
            line += len(texts)
            if records:
                yield places, records


def _array(plain: Plain, encoding: str, size: int) -> _Runs:
    with open_text(plain, encoding) as file:
        records = _parse(file.read(), 1)
    places = range(1, len(records) + 1)
    for start in range(0, len(records), size):
        yield places[start : start + size], records[start : start + size]


def _parse(text: str, line: int) -> Any:
    try:
        return msgspec.json.decode(text)
    except _NOT_PARSED:
        text = text.rstrip()
    # The standard parser is slower, but takes the NaN that Python writes, and says where it fails.
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line, found = line + error.lineno - 1, f"{error.msg} at {quote(text[error.pos :])}"
    except (ValueError, RecursionError):
        found = "a value is too long or nested too deep"
    raise DataError(f"Line {line} is not JSON ({found}). Each line must hold one whole object.")
