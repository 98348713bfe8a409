"""The value in a range that is nearest to a row's own, among those that a person would write."""

import math
from collections.abc import Iterable

import numpy as np

from dtcore.model.boxes import Range
from dtcore.model.features import Feature, Kind
from dtcore.model.nodes import Floats

DAY = 86_400.0
_TIME_STEPS = (DAY, 3600.0, 60.0, 1.0, 1e-3, 1e-6)
_CALENDAR = Range(-62_135_596_801.0, 253_402_300_799.0)  # the years 1 to 9999
_CLOCK = Range(-1e-9, 100 * 3600 - 1.0)  # 00:00 to 99:59:59
_FEWEST_STEPS = 50
_FLOAT32_ERROR = 1e-6
_FLOAT32_ZERO = 1e-40


class Scale:
    """How one feature's values are written, and how far apart they count as."""

    def __init__(self, feature: Feature, thresholds: Floats) -> None:
        self._feature = feature
        self._seems_whole = False
        if feature.low is not None and feature.high is not None:
            self._seen = Range(math.nextafter(feature.low, -math.inf), feature.high)
            span = feature.high - feature.low
        else:
            # Of an imported tree's training, only its thresholds tell. Between whole numbers,
            # they all fall on halves.
            self._seen = Range()
            cuts = thresholds[np.isfinite(thresholds)]
            cuts = np.where(abs(cuts) < _FLOAT32_ZERO, 0, cuts)
            span = float(np.ptp(cuts) or abs(cuts[0])) if len(cuts) else 0.0
            self._seems_whole = np.allclose(2 * cuts, np.round(2 * cuts), _FLOAT32_ERROR, 0)
        self._span = span if 0 < span < math.inf else 1.0

    def distance(self, old: float, new: float) -> float:
        """A change as a part of the training range. Any change of category counts as 1."""
        return 1.0 if self._feature.nominal else abs(new - old) / self._span

    def nearest(self, value: float, within: Range) -> float | None:
        """The replacement for a known value outside the range, or None if it has none to offer."""
        feature = self._feature
        if within.levels is not None:
            usual = feature.typical
            return usual if usual in within.levels else min(within.levels, default=None)
        if feature.kind is Kind.DATE:
            within &= _CALENDAR
        elif feature.kind is Kind.TIME:
            within &= _CLOCK
        for allowed in (within & self._seen, within):
            if not allowed.empty and (found := self._inside(allowed, value)) is not None:
                return found
        return None

    def _inside(self, within: Range, value: float) -> float | None:
        """The first round value past the near edge, as coarse as fits."""
        feature = self._feature
        edge, way = (within.low, 1) if value <= within.low else (within.high, -1)
        for step in self._steps(edge):
            start, digits = round(edge / step), -math.floor(math.log10(step))
            for count in range(2 + len(feature.missing_tokens)):
                found = round((start + way * count) * step, max(digits, 0)) + 0.0
                if within.holds(found) and not feature.means_missing(feature.decode(found)):
                    return found
        # No round value is left in a range this narrow, or among numbers this large.
        last = math.nextafter(edge, math.inf) if way > 0 else edge
        writable = feature.kind is Kind.NUMERIC and (last.is_integer() or not feature.whole)
        return last if writable and not feature.means_missing(last) else None

    def _steps(self, edge: float) -> Iterable[float]:
        feature = self._feature
        if feature.kind is Kind.TIME:
            return _TIME_STEPS[2:]
        if feature.kind is Kind.DATE:
            fine = (step for step in _TIME_STEPS if step <= self._span / 10)
            return (DAY,) if feature.whole else [*fine] or _TIME_STEPS[-1:]
        if feature.whole:
            return (1.0,)
        # A small part of the range, or of the edge where a long tail makes the range misleading.
        size = min(self._span, max(abs(edge), self._span / 1000))
        first = (
            0 if self._seems_whole else min(0, math.floor(math.log10(size / _FEWEST_STEPS or 1)))
        )
        steps = (10.0**power for power in range(first, first - 17, -1))
        return (step for step in steps if step >= math.ulp(edge))
