"""Conditions as a slide gives them: short, with signs, round numbers and plain dates."""

import math

from dtcore.export.picture.lettering import Line, wrap
from dtcore.export.wording import categories, requirement
from dtcore.model.boxes import Gaps, Range
from dtcore.model.features import Feature

_DIGITS = 6
_MOST_LINES = 4
_MOST_LISTED = 12


def caption(feature: Feature, values: Range, width: int) -> list[Line]:
    """One branch's condition. A long name or list is shortened, but never the test itself."""
    threshold = _threshold(values)
    if values.levels:
        test = _listing(categories(feature, values.levels), width)
    elif threshold is None:
        return _stacked([feature.name, requirement(feature, values)], width)
    elif feature.temporal:
        moment = str(feature.decode(threshold))
        shown = moment.partition("T")[0] if feature.whole else moment
        test = f"{'after' if threshold == values.low else 'up to'} {shown}"
    else:
        shown = f"{_rounded(threshold):{',' * (abs(threshold) >= 10_000)}.15g}"
        test = f"{'>' if threshold == values.low else '≤'} {shown}"
    return _stacked([feature.name, test, *["or missing"] * (values.gaps is Gaps.ALWAYS)], width)


def is_rounded(feature: Feature, values: Range) -> bool:
    """Whether the caption's number differs from the threshold."""
    threshold = _threshold(values)
    if threshold is None or feature.temporal:
        return False
    return not math.isclose(_rounded(threshold), threshold, rel_tol=1e-15)


def _stacked(parts: list[str], width: int) -> list[Line]:
    """On one line if they fit, and otherwise each on its own."""
    lines = wrap(Line(" ".join(parts)), width, _MOST_LINES)
    if len(lines) == 1:
        return lines
    return [line for part in parts for line in wrap(Line(part), width, _MOST_LINES)]


def _threshold(values: Range) -> float | None:
    return next(filter(math.isfinite, (values.low, values.high)), None)


def _rounded(threshold: float) -> float:
    """To a few significant digits, but at least one decimal."""
    return round(threshold, 1) if abs(threshold) >= 1e5 else float(f"{threshold:.{_DIGITS}g}")


def _listing(labels: list[str], width: int) -> str:
    """As many categories as fit, and how many more there are."""
    if len(labels) == 1:
        return f"= {labels[0]}"
    names = [wrap(Line(label), 1.5 * width, 1)[0].text for label in labels[:_MOST_LISTED]]
    while True:
        rest = len(labels) - len(names)
        *most, last = [*names, f"{rest:,}\N{NO-BREAK SPACE}more"] if rest else names
        text = f"= {', '.join(most)} or {last}"
        if len(names) == 1 or len(wrap(Line(text), width, _MOST_LINES)) < _MOST_LINES:
            return text
        names.pop()
