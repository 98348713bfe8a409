"""One line of the decision log, written and read.

Lines of format 1 must open in every later release. A release may add keys, which readers pass
over. One that changes what a key means must raise the format.
"""

import heapq
import os
import random
import time
from collections.abc import Iterable
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

import orjson

from dtcore.errors import DataError
from dtcore.model.answers import Json

FORMAT_VERSION = 1
SUFFIX = ".jsonl"
ANSWER_KEYS = ("prediction", "probabilities", "likeliest", "std", "samples", "leaf", "row_id")

_START = b'{"format_version":'
_ID_BITS = 96
_MOST_CLASSES = 32
_N_LIKELIEST = 10

_ids = random.Random()  # our own, which no caller can seed; asking the system each time is slow
os.register_at_fork(after_in_child=_ids.seed)


class Decision(NamedTuple):
    """A line that was read. `answer` has those of ANSWER_KEYS that the line has."""

    id: str
    time: str
    request_id: str
    model: str
    version: int
    sha256: str
    role: str
    options: dict  # type: ignore[type-arg]
    row: int
    features: dict  # type: ignore[type-arg]
    answer: Json

    def names(self) -> list[str]:
        """All that a person may know the decision by."""
        row_id = self.answer.get("row_id")
        return [self.id, self.request_id, *([] if row_id is None else [str(row_id)])]


_KINDS = {key: kind for key, kind in Decision.__annotations__.items() if key != "answer"}


class NewerFormatError(DataError):
    """A line is from a later release."""


def write_terms(model: str, version: int, sha256: str, role: str, options: Json) -> bytes:
    """The part of a line that says who answered and how, which many requests share."""
    terms = {"model": model, "version": version, "sha256": sha256, "role": role, "options": options}
    return b",%b," % orjson.dumps(terms)[1:-1]


def shortened(answer: Json) -> Json:
    """An answer with only the likeliest of its classes, which bounds a line's length."""
    rest = answer.copy()
    heaviest = heapq.nlargest(_N_LIKELIEST, rest.pop("probabilities", {}).items(), itemgetter(1))
    return rest | {"likeliest": dict(heaviest)}


def write_answer(answer: Json) -> bytes:
    """What a line says of an answer that has no path."""
    is_long = len(answer.get("probabilities", ())) > _MOST_CLASSES
    return orjson.dumps(shortened(answer) if is_long else answer)


def write_lines(request_id: str, terms: bytes, rows: Iterable[tuple[int, Any, bytes]]) -> bytes:
    """The lines of some of a request's rows.

    Args:
        terms: What `write_terms` gives.
        rows: Each one's place, its features as they were sent, and what `write_answer` gives.
    """
    seconds, micros = divmod(time.time_ns() // 1000, 1_000_000)
    when, stem = f"{_clock(seconds)}.{micros:06}Z", f"{_ids.getrandbits(_ID_BITS):024x}"
    pieces: list[bytes] = []
    for row, sent, answer in rows:
        line = {
            "format_version": FORMAT_VERSION,
            "id": f"{stem}-{row}",
            "time": when,
            "request_id": request_id,
            "row": row,
            "features": sent,
        }
        try:
            start = orjson.dumps(line)
        except orjson.JSONEncodeError:
            # Nested too deep to write. No feature is a list or an object, so those were ignored.
            flat = {name: cell for name, cell in sent.items() if type(cell) not in (list, dict)}
            start = orjson.dumps(line | {"features": flat})
        pieces += start[:-1], terms, answer[1:], b"\n"
    return b"".join(pieces)


@lru_cache(maxsize=1)
def _clock(seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))


def parse(line: bytes) -> Decision:
    """Raises a DataError that says what is wrong with the line."""
    try:
        found: Any = orjson.loads(line)
    except orjson.JSONDecodeError:
        raise DataError("The line is not JSON.") from None
    version = found.get("format_version") if isinstance(found, dict) else None
    if type(version) is not int or version < 1:
        raise DataError("The line has no 'format_version'.")
    if version > FORMAT_VERSION:
        raise NewerFormatError(
            f"The line has format {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade dtserve."
        )
    for key, kind in _KINDS.items():
        if type(found.get(key)) is not kind:
            raise DataError(f"The line has no valid {key!r}.")
    answer = {key: found[key] for key in ANSWER_KEYS if key in found}
    return Decision._make([*map(found.get, _KINDS), answer])


def is_torn(line: bytes) -> bool:
    """Whether a line that does not parse is one that a writer began and never ended."""
    return _START.startswith(line[: len(_START)]) and not line.endswith(b"\n")
