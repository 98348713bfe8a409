"""What is counted. No label comes from a request, and each has a bounded number of values."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from operator import itemgetter

import numpy as np

from dtcore.model.features import Label, label_text
from dtserve.errors import cut
from dtserve.monitoring.folder import SharedFolder
from dtserve.monitoring.roster import Roster
from dtserve.monitoring.tally import Key, Tally
from dtserve.observers import Answered
from dtserve.served import Served

# In seconds. One row takes about a tenth of a millisecond, and the largest batch some seconds.
BUCKETS = tuple(float(f"{step}e{power}") for power in range(-5, 1) for step in (2.5, 5, 10))
_MOST_NAMED = 100
_MOST_CACHED_NAMES = 4096
_OTHERS = "(other)"


class Metrics:
    """Each key of the tally is a metric's name followed by the values of its labels."""

    def __init__(self, folder: SharedFolder) -> None:
        self.tally = Tally(folder, "metrics")
        self._folder = folder
        self._rosters: dict[tuple[str, str], Roster] = {}
        self._class_name = lru_cache(_MOST_CACHED_NAMES, typed=True)(  # 1 is not true
            lambda model, label: self._bounded(model, "class", label_text(label))
        )

    def request(self, route: str, status: int, code: str | None, seconds: float) -> None:
        self.tally.add(("requests", route, status, bisect_left(BUCKETS, seconds)), 1, seconds)
        if code:
            self.tally.add(("errors", code))

    def answered(self, answered: Answered) -> None:
        model = answered.served.name
        if not answered.served.tree.classes:
            self.tally.add(("predictions", model, answered.role, ""), answered.n_answered)
        else:
            for label, n in _rows_by_class(answered):
                name = self._class_name(model, label)
                self.tally.add(("predictions", model, answered.role, name), n)
        for (kind, feature), n in answered.surprises.items():
            self.tally.add((kind, model, self._bounded(model, "feature", feature)), n)

    def awaited(self, served: Served, role: str) -> Iterator[Key]:
        """The keys that a version may come to count."""
        model = served.name
        for name in {self._class_name(model, label) for label in served.tree.classes} or {""}:
            yield "predictions", model, role, name
        for kind, feature in served.possible_surprises:
            yield kind, model, self._bounded(model, "feature", feature)

    def load_failure(self, model: str | None) -> None:
        self.tally.add(("load_failures", model or ""))

    def _bounded(self, model: str, label: str, value: str) -> str:
        """A model may have hundreds of classes, and each version may bring new ones."""
        title = model, label
        if (roster := self._rosters.get(title)) is None:
            roster = self._rosters[title] = Roster(self._folder, title, _MOST_NAMED)
        value = cut(value)
        return value if roster.admits(value) else _OTHERS


def _rows_by_class(answered: Answered) -> Iterator[tuple[Label, int]]:
    """Each class with a number of rows. A class may come more than once."""
    served, alone = answered.served, answered.alone_predictions
    if answered.short_cuts:
        counts = np.bincount(served.node_classes.take(np.concatenate(answered.short_cuts)))
        yield from filter(itemgetter(1), zip(served.tree.classes, counts.tolist(), strict=False))
    if len(alone) == 1:  # the usual request, for which a Counter is slow
        yield alone[0], 1
    elif alone:
        yield from Counter(alone).items()
