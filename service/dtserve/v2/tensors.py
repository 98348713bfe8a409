"""A tensor's elements, from JSON or from raw bytes."""

import math
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.errors import quote
from dtcore.model.blocks import Cells, as_floats
from dtcore.model.float32 import widen
from dtcore.model.nodes import Floats
from dtserve.errors import ApiError
from dtserve.loop import leave_loop

DTYPES = {
    "BOOL": "u1",
    **{f"UINT{bits}": f"<u{bits // 8}" for bits in (8, 16, 32, 64)},
    **{f"INT{bits}": f"<i{bits // 8}" for bits in (8, 16, 32, 64)},
    **{f"FP{bits}": f"<f{bits // 8}" for bits in (16, 32, 64)},
}
"""How each datatype but BYTES is laid out in binary."""

LENGTH_BYTES = 4
_MOST_TEXT_BYTES_ON_LOOP = 16_384


class Tensor(NamedTuple):
    """One input. Its `data` is JSON's list, flat or nested, that as floats, or raw bytes."""

    name: str
    datatype: str
    shape: list[int]
    data: list[Any] | Floats | memoryview

    def cells(self) -> Cells:
        """The elements in row-major order.

        In JSON, floats are rounded to their datatype. Other elements stay as they were written,
        since the model decides what each feature takes: 3.5 is never cut to 3.
        """
        size = math.prod(self.shape)
        if isinstance(self.data, memoryview):
            if self.datatype == "BYTES":
                return self._texts(self.data, size)
            return self._numbers(self.data, size)
        cells = self._flat(self.data) if isinstance(self.data, list) else self.data
        if len(cells) != size:
            raise self.invalid(f"has shape {self.shape}, but {len(cells):,} elements")
        if not self.datatype.startswith("FP"):
            return cells
        if (numbers := as_floats(cells) if isinstance(cells, list) else cells) is None:
            raise self.invalid(f"is {self.datatype}, so its elements must be numbers or null")
        with np.errstate(over="ignore"):  # infinity is refused with its row and feature
            return _usable(numbers.astype(DTYPES[self.datatype], copy=False))

    def invalid(self, fault: str) -> ApiError:
        return ApiError("invalid_request", f"Input {quote(self.name)} {fault}.")

    def _flat(self, data: list[Any]) -> list[Any]:
        if not data or not isinstance(data[0], list):
            return data
        width = math.prod(self.shape[1:])
        if set(map(type, data)) != {list} or set(map(len, data)) != {width}:
            raise self.invalid(f"has shape {self.shape}, so each row must be a list of {width}")
        return list(chain.from_iterable(data))

    def _numbers(self, raw: memoryview, size: int) -> Cells:
        dtype = np.dtype(DTYPES[self.datatype])
        if len(raw) != size * dtype.itemsize:
            raise self.invalid(
                f"has {len(raw):,} bytes, but {self.datatype} of shape {self.shape} "
                f"takes {size * dtype.itemsize:,}"
            )
        numbers = np.frombuffer(raw, dtype)
        return list(map(bool, raw)) if self.datatype == "BOOL" else _usable(numbers)

    def _texts(self, raw: memoryview, size: int) -> list[str]:
        if len(raw) > _MOST_TEXT_BYTES_ON_LOOP:
            leave_loop()
        texts: list[str] = []
        end = 0
        while len(texts) < size and end < len(raw):
            start = end + LENGTH_BYTES
            end = start + int.from_bytes(raw[end:start], "little")
            try:
                texts.append(str(raw[start:end], "utf-8"))
            except UnicodeDecodeError:
                raise self.invalid(f"is not UTF-8 in element {len(texts)}") from None
        if len(texts) != size or end != len(raw):
            raise self.invalid(
                f"has shape {self.shape}, so its {len(raw):,} bytes must be {size:,} texts, "
                f"each after its length in {LENGTH_BYTES} bytes"
            )
        return texts


def _usable(numbers: NDArray[Any]) -> NDArray[Any]:
    """FP16 becomes the shortest decimals that round to it. For FP32, the model sees to that."""
    return widen(numbers) if numbers.dtype == np.float16 else numbers
