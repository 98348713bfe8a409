"""A column's rows in the order of their values, sooner than `argsort` finds it.

Each value's low bits make way for its row's number, so that a plain sort carries the rows along.
The few values that differed only in those bits are then put right.
"""

from typing import Final

import numpy as np
from numpy.typing import NDArray

from dtcore.jit import kernel
from dtcore.model.nodes import Floats

_MAGNITUDE: Final = 2**63 - 1


def ranking(column: Floats) -> NDArray[np.int64]:
    """Rising, with missing values last. The others must be finite."""
    keys, row_bits = np.empty(len(column), np.int64), (1 << len(column).bit_length()) - 1
    _write_keys(column, row_bits, keys)
    keys.sort()
    if _keep_rows(column, row_bits, keys):
        return keys
    # NumPy's vectorised sort gives up on NaN, and infinity sorts to the same place.
    return np.argsort(np.fmin(column, np.inf))


@kernel
def _write_keys(column: Floats, row_bits: int, keys: NDArray[np.int64]) -> None:
    for row in range(len(column)):
        value = column[row] if column[row] == column[row] else np.inf
        bits = int(np.float64(value).view(np.int64))
        rising = bits ^ (bits >> 63 & _MAGNITUDE)  # a negative float's bits run backward
        keys[row] = rising & ~row_bits | row


@kernel
def _keep_rows(column: Floats, row_bits: int, keys: NDArray[np.int64]) -> bool:
    """Turn sorted keys into rows, by insertion. Gives up if too many values are that close."""
    spare_moves, run_start, run_bits = len(keys), 0, 0
    for at in range(len(keys)):
        row, value_bits, to = keys[at] & row_bits, keys[at] & ~row_bits, at
        if value_bits != run_bits:
            run_start, run_bits = at, value_bits
        while to > run_start and column[keys[to - 1]] > column[row]:
            keys[to] = keys[to - 1]
            to -= 1
        keys[to] = row
        spare_moves -= at - to
        if spare_moves < 0:
            return False
    return True
