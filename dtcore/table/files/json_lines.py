"""JSON Lines, read twice: first for the columns and their types, which any line may add to."""

import json
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from dtcore.errors import DataError, quote
from dtcore.options import Options
from dtcore.table.files.packing import Plain
from dtcore.table.files.parts import Part, TableFile
from dtcore.table.files.text import choose_encoding, open_text
from dtcore.table.files.values import as_series, type_of

_CELLS_AT_ONCE = 200_000
_MOST_KEYS = 100_000


def open_json_lines(plain: Plain, options: Options) -> TableFile:
    notes: list[str] = []
    encoding = choose_encoding(plain, options.encoding, notes)
    with open_text(plain, encoding) as file:
        is_array = file.read(4096).lstrip().startswith("[")
    unit, read = ("record", _array) if is_array else ("line", _lines)
    types: dict[str, set[type]] = defaultdict(set)
    for place, record in read(plain, encoding):
        if not isinstance(record, dict):
            raise DataError(f'A row must be an object, as in {{"age": 41}}; {unit} {place} is not.')
        for name, value in record.items():
            types[name].add(type_of(value))
        if len(types) > _MOST_KEYS:
            raise DataError(f"By {unit} {place} there are over {_MOST_KEYS:,} keys. Use fewer.")
    if not types:
        raise DataError(f"{plain.title} is empty. It needs one object on each line.")

    def parts() -> Iterator[Part]:
        records = read(plain, encoding)
        while some := list(islice(records, 1000 + _CELLS_AT_ONCE // len(types))):
            try:
                cells = pl.DataFrame(
                    as_series(name, [record.get(name) for _, record in some], found)
                    for name, found in types.items()
                )
            except UnicodeError:
                raise DataError(
                    f"From {unit} {some[0][0]} on, a \\u escape is half a character. Correct it."
                ) from None
            yield Part(cells, np.array([place for place, _ in some]))

    return TableFile(list(types), parts(), unit, notes=notes)


def _lines(plain: Plain, encoding: str) -> Iterator[tuple[int, Any]]:
    with open_text(plain, encoding) as file:
        for line, text in enumerate(file, 1):
            if not text.isspace():
                yield line, _parse(text.rstrip(), line)


def _array(plain: Plain, encoding: str) -> Iterator[tuple[int, Any]]:
    with open_text(plain, encoding) as file:
        return enumerate(_parse(file.read(), 1), 1)


def _parse(text: str, line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line, found = line + error.lineno - 1, f"{error.msg} at {quote(text[error.pos :])}"
    except (ValueError, RecursionError):
        found = "a value is too long or nested too deep"
    raise DataError(f"Line {line} is not JSON ({found}). Each line must hold one whole object.")
