"""The range and the typical value that a model records, rounded so that they are nobody's own."""

import sys
from datetime import UTC, datetime
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Decimal

import numpy as np

from dtcore.model.nodes import Floats
from dtcore.table.columns import DAY, LAST_SECOND

_FEWEST_STEPS = 5
_FEWEST_SHARING = 10
"""A median that this many rows and half of all rows have tells nothing of any one."""
_FIRST_SECOND = datetime.min.replace(tzinfo=UTC).timestamp()
_LARGEST = Decimal(sys.float_info.max)


def rounded_summary(ordered: Floats, *, is_date: bool, whole: bool) -> tuple[float, float, float]:
    """The low end, the typical value and the high end of sorted, finite values.

    The ends are rounded outward, on the scale of the range. The median is rounded on that of the
    middle half, which an outlier does not stretch.
    """
    last = len(ordered) - 1
    places = 0, last // 4, last // 2, last - last // 4, last
    low, lower, median, upper, high = (Decimal(repr(float(ordered[at]))) for at in places)
    rounded = _on_calendar if is_date else _on_grid
    span = high - low or (Decimal(0) if is_date else abs(high))
    start, end = rounded(low, span, whole, ROUND_FLOOR), rounded(high, span, whole, ROUND_CEILING)
    if lower == upper and len(ordered) >= 2 * _FEWEST_SHARING:
        return start, float(median), end
    typical = rounded(median, upper - lower or span, whole, ROUND_HALF_EVEN)
    return start, min(max(typical, start), end), end


def _on_grid(value: Decimal, span: Decimal, whole: bool, rounding: str) -> float:
    """A multiple of the largest of 1, 2, 5, 10, 20, ... that parts the span into five or more."""
    most = span / _FEWEST_STEPS or Decimal(1)
    steps = (Decimal(digit).scaleb(most.adjusted()) for digit in (5, 2, 1))
    step = max(next(step for step in steps if step <= most), Decimal(whole))
    multiple = (value / step).to_integral_value(rounding) * step
    return float(min(max(multiple, -_LARGEST), _LARGEST)) + 0.0


def _on_calendar(seconds: Decimal, span: Decimal, whole: bool, rounding: str) -> float:
    """The start of a year, month, day or hour: the next one if rounding up, and else its own."""
    days = span / DAY
    unit = "Y" if days > 5 * 365 else "M" if whole or days > 60 else "D" if days > 2 else "h"
    period = np.datetime64(int(seconds.to_integral_value(ROUND_FLOOR)), "s").astype(f"M8[{unit}]")
    start, end = (np.arange(2).astype(f"m8[{unit}]") + period).astype("M8[s]").astype(int).tolist()
    found = end if rounding == ROUND_CEILING and start < seconds else start
    latest = max(LAST_SECOND - LAST_SECOND % DAY if whole else LAST_SECOND, float(seconds))
    return float(min(max(found, _FIRST_SECOND), latest))
