"""Parses a long batch in pieces. In one call, orjson would keep every other thread waiting."""

import re
from contextlib import suppress
from secrets import token_hex
from typing import Any

import orjson

from dtserve.loop import pause
from dtserve.messages.weight import Scale

_PIECE_BYTES = 256 * 1024
_ROWS_START = re.compile(rb'"instances"\s{0,99}:\s{0,99}\[')
_ROW_END = re.compile(rb"[}\]]\s{0,99},")
_MOST_FALSE_ENDS = 8
_FREED_AT_ONCE = 1000


class LongList(list[Any]):
    """Frees its items a few at a time. All at once, that too would keep other threads waiting."""

    def __del__(self) -> None:
        while self:
            del self[-_FREED_AT_ONCE:]


def loads(body: bytes, max_body_bytes: int = 0) -> Any:
    """Gives and raises exactly what `orjson.loads` does, unless that would take too much memory."""
    if len(body) <= _PIECE_BYTES:
        return orjson.loads(body)
    if found := _ROWS_START.search(body, 0, _PIECE_BYTES):
        scale = Scale(len(body), max_body_bytes)
        rows, end = _leading_rows(body, found.end(), scale)
        # A marker stands in for those rows, and proves that they were the batch's own.
        marker = token_hex()
        with suppress(orjson.JSONDecodeError):
            document = orjson.loads(
                scale.add(b'%s"%s",%s' % (body[: found.end()], marker.encode(), body[end:]))
            )
            match document:
                case {"instances": [first, *rest]} if first == marker:
                    rows += rest
                    document["instances"] = rows
                    return document
        rows.clear()
    return orjson.loads(Scale(len(body), max_body_bytes).add(body))


def _leading_rows(body: bytes, start: int, scale: Scale) -> tuple[list[Any], int]:
    """Most of the items of the list that opens before `start`, and where the others begin."""
    rows = LongList()
    n_false_ends, reach = 0, start + _PIECE_BYTES
    while n_false_ends < _MOST_FALSE_ENDS and (
        end := _ROW_END.search(body, reach, reach + _PIECE_BYTES)
    ):
        pause()
        text = b"[%s]" % body[start : end.end() - 1]
        try:
            piece = orjson.loads(text)
        except orjson.JSONDecodeError:  # the comma was inside a row or a text
            n_false_ends, reach = n_false_ends + 1, end.end()
        else:
            scale.add(text)
            scale.spare_keys(piece)
            rows += piece
            start = end.end()
            n_false_ends, reach = 0, start + _PIECE_BYTES
    return rows, start
