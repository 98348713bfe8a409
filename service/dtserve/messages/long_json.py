"""Parses a long batch in pieces. In one call, orjson would keep every other thread waiting."""

import re
from contextlib import suppress
from secrets import token_hex
from typing import Any

import orjson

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


def loads(body: bytes) -> Any:
    """Gives and raises exactly what `orjson.loads` does."""
    if len(body) > _PIECE_BYTES and (found := _ROWS_START.search(body, 0, _PIECE_BYTES)):
        rows, end = _leading_rows(body, found.end())
        # A marker stands in for those rows, and proves that they were the batch's own.
        marker = token_hex()
        with suppress(orjson.JSONDecodeError):
            document = orjson.loads(
                b'%s"%s",%s' % (body[: found.end()], marker.encode(), body[end:])
            )
            match document:
                case {"instances": [first, *rest]} if first == marker:
                    rows += rest
                    document["instances"] = rows
                    return document
        rows.clear()
    return orjson.loads(body)


def _leading_rows(body: bytes, start: int) -> tuple[list[Any], int]:
    """Most of the items of the list that opens before `start`, and where the others begin."""
    rows = LongList()
    n_false_ends, reach = 0, start + _PIECE_BYTES
    while n_false_ends < _MOST_FALSE_ENDS and (
        end := _ROW_END.search(body, reach, reach + _PIECE_BYTES)
    ):
        try:
            rows += orjson.loads(b"[%s]" % body[start : end.end() - 1])
        except orjson.JSONDecodeError:  # the comma was inside a row or a text
            n_false_ends, reach = n_false_ends + 1, end.end()
        else:
            start = end.end()
            n_false_ends, reach = 0, start + _PIECE_BYTES
    return rows, start
