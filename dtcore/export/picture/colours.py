"""What colours mean: a class each, or a scale of values or of an event's rates."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dtcore.export.verdicts import percent
from dtcore.export.wording import number
from dtcore.model.features import label_text
from dtcore.model.tree import Tree

WHITE = "#ffffff"
GREY = "#9aa3ad"

# Okabe and Ito's palette, whose colours stay apart under the common kinds of colour blindness.
_CLASSES = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#000000")
# The scale darkens steadily, so it reads in grey too, and stays light enough for dark text.
_LOW, _HIGH, _OUTLINE = "#fff7d1", "#62b0dd", "#0072b2"
_RISKY, _FLAGGED = "#f08c4a", "#a63c00"
_STEPS = 5


class Paint(NamedTuple):
    """A node's colours, and a bar of `(colour, share)` that spans it."""

    fill: str
    outline: str
    bar: list[tuple[str, float]]


class ClassColours:
    """With more classes than colours, those that the picture predicts most get one."""

    def __init__(self, tree: Tree, ends: Sequence[int]) -> None:
        self._values = tree.stats.value
        self._chosen = tree.choose_classes(self._values)
        predicted = np.bincount(self._chosen[ends], tree.stats.weight[ends], len(tree.classes))
        ranked = np.lexsort((-self._values[0], -predicted))
        self._colours = dict(zip(sorted(ranked[: len(_CLASSES)].tolist()), _CLASSES, strict=False))
        self.legend = [(c, label_text(tree.classes[at])) for at, c in self._colours.items()]
        if len(tree.classes) > len(_CLASSES):
            self.legend.append((GREY, "other classes"))

    def paint(self, node: int) -> Paint:
        colour = self._colours.get(int(self._chosen[node]), GREY)
        bar = [(c, float(self._values[node, at])) for at, c in self._colours.items()]
        bar.append((GREY, 1 - sum(share for _, share in bar)))
        return Paint(_mix(WHITE, colour, 0.22), colour, [part for part in bar if part[1] > 0.004])


class ValueColours:
    """A scale from the lowest prediction in the picture to the highest."""

    def __init__(self, tree: Tree, ends: Sequence[int]) -> None:
        self._values = tree.stats.value[:, 0]
        self._span = self._values[ends].min(), self._values[ends].max()
        steps = np.unique(np.linspace(*self._span, _STEPS))
        self.legend = [(self._colour(value), number(value)) for value in steps]

    def paint(self, node: int) -> Paint:
        return Paint(self._colour(self._values[node]), _OUTLINE, [])

    def _colour(self, value: float) -> str:
        return _mix(_LOW, _HIGH, float(np.interp(value, self._span, (0, 1))))


class RateColours:
    """A scale of the event's probability. A dark outline marks a node that predicts the event.

    It goes by the square root, or one very risky leaf would leave all others looking alike.
    """

    def __init__(self, tree: Tree, event: int, ends: Sequence[int]) -> None:
        self._roots = np.sqrt(tree.stats.value[:, event])
        self._flagged = tree.choose_classes(tree.stats.value) == event
        self._span = self._roots[ends].min(), self._roots[ends].max()
        steps = np.unique(np.linspace(*self._span, _STEPS))
        self.legend = [(self._colour(root), percent(root**2)) for root in steps]

    def paint(self, node: int) -> Paint:
        return Paint(self._colour(self._roots[node]), _FLAGGED if self._flagged[node] else GREY, [])

    def _colour(self, root: float) -> str:
        return _mix(_LOW, _RISKY, float(np.interp(root, self._span, (0, 1))))


def colours_for(
    tree: Tree, ends: Sequence[int], *, by_rate: bool
) -> ClassColours | ValueColours | RateColours:
    if by_rate and tree.event is not None:
        return RateColours(tree, tree.event, ends)
    return (ClassColours if tree.classes else ValueColours)(tree, ends)


def _mix(first: str, second: str, part: float) -> str:
    channels = zip(bytes.fromhex(first[1:]), bytes.fromhex(second[1:]), strict=True)
    return "#" + bytes(round(a + (b - a) * part) for a, b in channels).hex()
