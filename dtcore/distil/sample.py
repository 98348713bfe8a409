"""Binned rows with their targets: what the teacher and the student are grown on."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from dtcore.distil.bins import Bins
from dtcore.grow.columns import Columns, from_codes
from dtcore.model.nodes import Flags, Floats

Rows = NDArray[np.intp]

_MANY_LEVELS = 50


@dataclass(frozen=True, eq=False)
class Sample:
    bins: list[Bins]
    nominal: list[bool]
    n_classes: int
    codes: NDArray[np.uint16]  # (n_features, n_rows)
    y: Floats
    weight: Floats  # about 1 for a real row

    @property
    def n_rows(self) -> int:
        return len(self.y)

    @property
    def many_valued(self) -> Flags:
        """The features with so many categories that some grouping of them fits any target."""
        sizes = np.array([len(each.low) for each in self.bins])
        return np.logical_and(self.nominal, sizes > _MANY_LEVELS)

    @cached_property
    def values(self) -> Floats:
        values = np.empty(self.codes.shape)
        for line, bins, codes in zip(values, self.bins, self.codes, strict=True):
            line[:] = bins.values(codes)
        return values

    @cached_property
    def columns(self) -> Columns:
        """All of them counted, as learning a side for missing values needs."""
        levels = [each.high for each in self.bins]
        has_gaps = self.codes.max(axis=1) == list(map(len, levels))
        return from_codes(self.codes, levels, self.nominal, has_gaps)

    def take(self, rows: Rows) -> "Sample":
        codes = self.codes.take(rows, axis=1)
        return replace(self, codes=codes, y=self.y[rows], weight=self.weight[rows])
