"""Where cards go along their level: parents centred, and subtrees as close as they fit.

After Reingold and Tilford, "Tidier Drawings of Trees" (1981). Joining two subtrees costs the
height of the lower one, so the whole takes linear time.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from dtcore.export.picture.content import Card
from dtcore.model.nodes import ROOT


@dataclass
class _Contour:
    """How far subtrees reach at each level, the deepest first, less `shift`."""

    levels: list[tuple[float, float]]
    shift: float = 0.0

    def at(self, level: int) -> tuple[float, float]:
        start, end = self.levels[~level]
        return start + self.shift, end + self.shift


def centres(cards: Sequence[Card], sizes: Mapping[int, float], gap: float) -> dict[int, float]:
    """The middle of each node's card along its level. The outermost card starts at 0."""
    below: defaultdict[int, list[int]] = defaultdict(list)
    for card in cards[1:]:
        below[card.parent].append(card.node)
    contours: dict[int, _Contour] = {}
    centre = {ROOT: 0.0}  # from the parent's at first
    for card in reversed(cards):
        contour, half = _Contour([]), sizes[card.node] / 2
        for child in below[card.node]:
            contour, centre[child] = _join(contour, contours.pop(child), gap)
        middle = centre[below[card.node][-1]] / 2 if below[card.node] else 0
        for child in below[card.node]:
            centre[child] -= middle
        contour.shift -= middle
        contour.levels.append((-half - contour.shift, half - contour.shift))
        contours[card.node] = contour
    centre[ROOT] = -min(start for start, _ in contours[ROOT].levels) - contours[ROOT].shift
    for card in cards[1:]:
        centre[card.node] += centre[card.parent]
    return centre


def _join(first: _Contour, second: _Contour, gap: float) -> tuple[_Contour, float]:
    """The contour of both with `second` moved clear of `first`, and how far it moved."""
    shared = range(min(len(first.levels), len(second.levels)))
    move = max((first.at(level)[1] + gap - second.at(level)[0] for level in shared), default=0)
    second.shift += move
    both = max(first, second, key=lambda contour: len(contour.levels))
    for level in shared:
        both.levels[~level] = first.at(level)[0] - both.shift, second.at(level)[1] - both.shift
    return both, move
