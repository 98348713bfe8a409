"""The memory that JSON will take once it is parsed, told from its punctuation beforehand.

`{},` is three bytes to send and about a hundred to hold, so a limit on bytes does not bound it.
"""

from typing import Any

import numpy as np

from dtserve.errors import ApiError
from dtserve.settings import Settings

_BYTES_BY_MARK = {"{": 200, "[": 90, ",": 48, '"': 30}
_HEAVIEST = max(_BYTES_BY_MARK.values())
_REPEATED_KEY_BYTES = 76  # of the above, what a key does not take if another row has it too
_ROOM_PER_BODY_BYTE = 6
_PIECE_BYTES = 2**18


class Scale:
    """Weighs the parts of one body, and refuses it once they are too heavy together."""

    def __init__(self, n_bytes: int, max_body_bytes: int = 0) -> None:
        self._room = self._left = _ROOM_PER_BODY_BYTE * max(max_body_bytes, Settings.max_body_bytes)
        self._is_light = n_bytes * _HEAVIEST <= self._room

    def add(self, text: bytes) -> bytes:
        """Count a text that is about to be parsed, and give it back."""
        if not self._is_light:
            self.take(_weight(text))
        return text

    def take(self, n_bytes: int) -> None:
        self._left -= n_bytes
        if self._left < 0:
            raise ApiError(
                "body_too_large",
                f"The body holds so many values that it would take over {self._room:,} bytes of "
                "memory. Send fewer rows, leave out unused keys, or raise --max-body-bytes.",
            )

    def spare_keys(self, rows: list[Any]) -> None:
        """Give back the weight of the keys that parsed rows share, if room is getting short."""
        if self._left < self._room * 0.75:
            objects = [row for row in rows if type(row) is dict]
            n_repeated = sum(map(len, objects)) - len(set[str]().union(*objects))
            self._left += n_repeated * _REPEATED_KEY_BYTES


def _weight(text: bytes) -> int:
    codes = np.frombuffer(text, np.uint8)
    return sum(
        n_bytes * int(np.count_nonzero(codes[start : start + _PIECE_BYTES] == ord(mark)))
        for start in range(0, len(codes), _PIECE_BYTES)
        for mark, n_bytes in _BYTES_BY_MARK.items()
    )
