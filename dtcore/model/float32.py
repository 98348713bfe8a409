"""A float32 means the decimal that it prints as: 0.1, not 0.10000000149. So does a float16.

Training widens the values. A walk over many rows narrows the thresholds instead, which gives the
same answers and leaves the rows as they are.
"""

from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from dtcore.model.nodes import Floats

_CHUNK = 16_384  # values whose temporary arrays fit the cache
_FEWEST_TO_ROUND = 512
_DECADES = np.array([1e-4, 1e-3, 1e-2, 1e-1, 1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6])
_SIX_DIGITS = np.array([np.nan, 1e9, 1e8, 1e7, 1e6, 1e5, 1e4, 1e3, 1e2, 1e1, 1e0, np.nan])
"""By decade, the factor that puts six digits before the point. Up to nine, the product is exact."""


def is_narrow(dtype: Any) -> bool:
    """Whether a NumPy, pandas or Arrow-backed type is float32 or float16."""
    dtype = getattr(dtype, "subtype", dtype)  # of a sparse column
    return getattr(dtype, "kind", None) == "f" and getattr(dtype, "itemsize", 8) < 8


def widen(numbers: NDArray[Any]) -> Floats:
    """A 1-D array as float64, with a narrow float as the shortest decimal that rounds to it."""
    if not is_narrow(numbers.dtype):
        return numbers.astype(np.float64, copy=False)
    if numbers.dtype.type is np.float16:
        return _widen_halves(numbers.astype(np.float16, copy=False))
    numbers = np.ascontiguousarray(numbers, np.float32)
    if len(numbers) < _FEWEST_TO_ROUND:
        return _by_printing(numbers)
    decimals = np.empty(len(numbers))
    for start in range(0, len(numbers), _CHUNK):
        decimals[start : start + _CHUNK] = _by_rounding(numbers[start : start + _CHUNK])
    return decimals


def plain_scalar(cell: np.generic) -> Any:
    """A NumPy scalar as a Python value."""
    return widen(np.array([cell])).item() if is_narrow(cell.dtype) else cell.item()


def narrow_thresholds(thresholds: Floats) -> Floats:
    """For each threshold, the highest float32 whose decimal is at most that."""
    with np.errstate(over="ignore"):
        nearest = thresholds.astype(np.float32)
        lower = np.nextafter(nearest, np.float32(-np.inf))
    return np.where(widen(nearest) > thresholds, lower, nearest).astype(np.float64)


def _by_printing(numbers: NDArray[np.float32]) -> Floats:
    decimals = orjson.dumps(numbers, option=orjson.OPT_SERIALIZE_NUMPY)
    return np.where(np.isinf(numbers), numbers, np.array(orjson.loads(decimals), np.float64))


def _by_rounding(numbers: NDArray[np.float32]) -> Floats:
    """A short cut to `_by_printing` for usual sizes: the fewest digits that round back."""
    with np.errstate(invalid="ignore"):  # converting a signalling NaN
        exact = numbers.astype(np.float64)
    scale = _SIX_DIGITS.take(_DECADES.searchsorted(np.abs(exact), side="right"))
    decimals = np.rint(exact * (scale * 1000)) / (scale * 1000)
    for factor in (scale * 100, scale * 10, scale):
        shorter = np.rint(exact * factor) / factor
        decimals = np.where(shorter.astype(np.float32) == numbers, shorter, decimals)
    decimals = np.where(np.isnan(scale), exact, decimals)
    rest = np.flatnonzero(np.isnan(scale) & (np.abs(exact) > 0))
    decimals[rest] = _by_printing(numbers[rest])
    return decimals


def _widen_halves(numbers: NDArray[np.float16]) -> Floats:
    patterns = numbers.view(np.uint16)
    present = np.flatnonzero(np.bincount(patterns)).astype(np.uint16)
    decimals = np.empty(2**16)
    decimals[present] = [float(str(number)) for number in present.view(np.float16)]
    return decimals[patterns]
