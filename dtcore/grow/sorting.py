"""Putting levels in order inside a kernel. Numba's own sorts allocate."""

from typing import Final

import numpy as np

from dtcore.jit import inline, step
from dtcore.model.nodes import Floats, Indices

_FEW_LEVELS: Final = 80


@inline
def order_levels(key: Floats, levels: Indices, ordering: Indices) -> None:
    """Write rising `levels` to `ordering` by key, and then by level. `key` is by place."""
    if len(levels) > _FEW_LEVELS:
        for at in range(len(levels)):
            ordering[at] = at
        sort_by(key, ordering)
        for at in range(len(levels)):
            ordering[at] = levels[ordering[at]]
        return
    for at in range(len(levels)):  # more comparisons than a sort makes, but no jump to guess
        own, rank = key[at], 0
        for other in key[:at]:
            rank += other <= own
        for other in key[at + 1 : len(levels)]:
            rank += other < own
        ordering[np.uint32(rank)] = levels[at]


@step
def sort_by(key: Floats, indices: Indices) -> None:
    """Shell sort, by key and then by index."""
    gap = len(indices)
    while gap > 1:
        gap = 1 if gap < 12 else gap * 5 // 11
        for end in range(gap, len(indices)):
            index, at = indices[end], end
            while at >= gap:
                other = indices[at - gap]
                if key[other] < key[index] or (key[other] == key[index] and other < index):
                    break
                indices[at] = other
                at -= gap
            indices[at] = index
