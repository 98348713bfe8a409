"""Rows as they were written, for those that parsing has changed.

A whole number past 64 bits, such as an account's, is parsed as a float and loses its last digits.
"""

from codecs import BOM_UTF8

import msgspec
import orjson

_DIGITS_AS_ZEROS = bytes(
    ord("0") if chr(code) in "0123456789" else code if chr(code) == "." else ord(" ")
    for code in range(256)
)
_LONG_NUMBER = b" " + b"0" * 19


class _Rows(msgspec.Struct):
    features: msgspec.Raw = msgspec.Raw()
    instances: list[msgspec.Raw] = []


def rows_with_long_numbers(body: bytes) -> dict[int, orjson.Fragment]:
    """By their index in a valid request for predictions, each on one line."""
    if not _has_long_number(body):
        return {}
    try:
        sent = msgspec.json.decode(body.removeprefix(BOM_UTF8), type=_Rows)
    except (msgspec.DecodeError, RecursionError):  # a key is given twice, or it nests too deep
        return {}
    return {
        index: orjson.Fragment(text.translate(None, b"\r\n"))
        for index, text in enumerate(map(bytes, sent.instances or [sent.features]))
        if _has_long_number(text)
    }


def _has_long_number(text: bytes) -> bool:
    return _LONG_NUMBER in text.translate(_DIGITS_AS_ZEROS)
