"""Reads long lists of numbers straight into arrays, with no Python object for each number."""

import re
from contextlib import suppress
from secrets import token_hex
from typing import Any, cast

import numpy as np
import orjson
import simdjson

from dtcore.model.nodes import Floats
from dtserve.messages import parse_json
from dtserve.messages.weight import Scale

# In valid JSON, the second quote can only end a key, so the bracket opens a list.
_LONG_DATA = re.compile(rb'"data"\s{0,9}:\s{0,9}\[(?=[^\[\]"]{512})')
_PIECE_BYTES = 256 * 1024  # other threads wait while a piece is read
_STAND_IN = b" 7e21 "
_MARK = token_hex()


def parse_request(text: bytes, limit: int = 0) -> tuple[Any, dict[int, Floats]]:
    """The JSON, and by input the long, flat float data, which is left empty in the JSON."""
    arrays: list[Floats] = []
    spans: list[slice] = []
    rest: list[bytes] = []
    copied = end = 0
    scale = Scale(len(text), limit)
    while (found := _LONG_DATA.search(text, end)) and (end := text.find(b"]", found.end())) > 0:
        if (numbers := _numbers(text, found.end(), end, scale)) is not None:
            rest += text[copied : found.end()], b'"%b",%d' % (_MARK.encode(), len(arrays))
            arrays.append(numbers)
            spans.append(slice(found.end() - 1, end + 1))
            copied = end
    if not arrays:
        return parse_json(text, limit), {}
    try:
        sent = orjson.loads(scale.add(b"".join([*rest, text[copied:]])))
    except orjson.JSONDecodeError:
        arrays.clear()
        return parse_json(text, limit), {}  # which says where in the whole text the fault is

    by_input = {}
    inputs = sent.get("inputs") if isinstance(sent, dict) else None
    for index, tensor in enumerate(inputs if isinstance(inputs, list) else ()):
        match tensor:
            case {"data": [mark, which], "datatype": "FP16" | "FP32" | "FP64"} if mark == _MARK:
                tensor["data"], by_input[index] = [], arrays[which]
            case {"data": [mark, which]} if mark == _MARK:
                tensor["data"] = orjson.loads(scale.add(text[spans[which]]))
    return sent, by_input


def _numbers(text: bytes, start: int, end: int, scale: Scale) -> Floats | None:
    """The numbers between two offsets, with NaN for null, or None if anything else is there."""
    parser, pieces = simdjson.Parser(), []
    with suppress(TypeError, ValueError, RuntimeError):
        while start <= end:
            comma = text.find(b",", start + _PIECE_BYTES, end)
            stop = end if comma < 0 else comma
            pieces.append(_piece(parser, b"[%b]" % text[start:stop]))
            scale.take(2 * pieces[-1].nbytes)  # they are copied once more
            start = stop + 1
        if all(map(len, pieces)):  # an empty one comes of a stray comma
            return np.concatenate(pieces)
    return None


def _piece(parser: simdjson.Parser, text: bytes) -> Floats:
    """simdjson fills an array only from numbers, so a number stands in for each null."""
    filled = text.replace(b"null", _STAND_IN) if b"n" in text else text
    n_nulls = (len(filled) - len(text)) // (len(_STAND_IN) - len(b"null"))
    numbers = np.frombuffer(cast(simdjson.Array, parser.parse(filled)).as_buffer(of_type="d"))
    if not n_nulls:
        return numbers
    if np.count_nonzero(missing := numbers == float(_STAND_IN)) != n_nulls:
        raise ValueError("The stand-in is among the numbers.")
    return np.where(missing, np.nan, numbers)
