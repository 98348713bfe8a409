"""A path as one plain sentence for each feature on it."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from dtcore.explain.values import DAY
from dtcore.export.wording import categories
from dtcore.model.answers import Json
from dtcore.model.features import Feature, Kind, label_text
from dtcore.model.format.values import read_value
from dtcore.model.rows import Row
from dtcore.model.tree import Tree

_MOST_LISTED = 6
_NUMBER_WORDS = {">": "above", "<=": "at most"}
_DATE_WORDS = {">": "after", "<=": "no later than"}
_FALLBACKS = {
    # An imported tree has such a side even where training had no missing value.
    "learned": "it went the way that the tree sends missing values",
    "majority": "it went the way of most training rows",
    "blend": "every branch counted, by its share of the training rows",
    "parent": "the path ended there, with the answer for all rows that came so far",
}


def reasons(tree: Tree, row: Row, path: list[Json], strength: Mapping[str, float]) -> list[Json]:
    """`{feature, text}`, with the largest contribution first, whichever its sign."""
    cells = {
        feature.name: _Cell(feature, value, shown)
        for feature, value, shown in zip(tree.features, row.values, row.shown, strict=True)
    }
    steps = _by_feature(path)
    return [
        {"feature": name, "text": _sentence(cells[name], steps[name], cells)}
        for name in sorted(steps, key=lambda name: -abs(strength[name]))
    ]


def _by_feature(steps: Sequence[Json]) -> dict[str, list[Json]]:
    grouped = defaultdict(list)
    for step in steps:
        grouped[step["feature"]].append(step)
    return grouped


def _sentence(cell: "_Cell", steps: list[Json], cells: Mapping[str, "_Cell"]) -> str:
    text = f"{cell.feature.name} {cell.state([step for step in steps if step['via'] == 'value'])}"
    surrogates = _by_feature([step["surrogate"] for step in steps if "surrogate" in step])
    instead = [
        f"{name} stood in for it ({name} {cells[name].state(tests)})"
        for name, tests in surrogates.items()
    ]
    vias = dict.fromkeys(step["via"] for step in steps)
    instead += [_FALLBACKS[via] for via in vias if via in _FALLBACKS]
    if not instead:
        return f"{text}."
    lead = ", so" if math.isnan(cell.value) else ", for which a test had no branch, so"
    return f"{text}{lead} {', and at another test '.join(instead)}."


class _Cell:
    """One value of the row."""

    def __init__(self, feature: Feature, value: float, shown: object) -> None:
        self.feature, self.value, self._shown = feature, value, shown

    def state(self, passed: list[Json]) -> str:
        """Such as "is 41000, which is above 30000", given the tests that the value passed."""
        if self._shown is None:
            return "is missing"
        if math.isnan(self.value):
            return f"is {self._shown}, which training never saw"
        as_sent = self.feature.kind is Kind.DATE  # in UTC it may be another day, or no date at all
        text = f"is {self._shown if as_sent else label_text(self.feature.decode(self.value))}"
        if met := self._group(passed) if self.feature.nominal else self._bounds(passed):
            return f"{text}, which is {met}"
        return f"{text}, rather than missing" if any(s["op"] == "present" for s in passed) else text

    def _group(self, passed: list[Json]) -> str:
        groups = [set(step["categories"]) for step in passed if "categories" in step]
        labels = set.intersection(*groups) if groups else set()
        if len(labels) < 2:
            return ""
        if len(labels) > _MOST_LISTED:
            return f"in a group of {len(labels):,} categories"
        levels = (i for i, label in enumerate(self.feature.categories) if label in labels)
        return f"in the group {{{', '.join(categories(self.feature, frozenset(levels)))}}}"

    def _bounds(self, passed: list[Json]) -> str:
        words = _DATE_WORDS if self.feature.temporal else _NUMBER_WORDS
        parts = []
        for op, tightest in ((">", max), ("<=", min)):
            if cuts := [self._encoded(step["threshold"]) for step in passed if step["op"] == op]:
                parts.append(f"{words[op]} {self.feature.decode(self._plain(tightest(cuts)))}")
        return " and ".join(parts)

    def _plain(self, threshold: float) -> float:
        """A threshold without its noise, unless that would put the value on the other side."""
        feature = self.feature
        if feature.kind is Kind.DATE:
            plain = threshold // DAY * DAY if feature.whole else threshold
        else:  # an imported tree has no range, and the precision of float32
            plain = round(threshold, 38) if feature.low is None else threshold
            plain = float(f"{plain:.{7 if feature.low is None else 15}g}")
        return plain if (self.value > plain) == (self.value > threshold) else threshold

    def _encoded(self, threshold: float | str) -> float:
        is_text = isinstance(threshold, str)
        return read_value(self.feature, "threshold", threshold) if is_text else float(threshold)
