"""What a counterfactual is to reach, and what it must leave alone: `desired` and `fixed`."""

import math
from collections.abc import Container, Iterable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dtcore.errors import OptionError, quote, suggest
from dtcore.model.features import Label, fold, label_text
from dtcore.model.format.checks import show
from dtcore.model.nodes import Flags
from dtcore.model.tree import Tree

_MOST_LISTED = 10
_LARGEST = np.finfo(np.float64).max.item()


class Goal(NamedTuple):
    """An *outcome* is a predicted number, the index of a predicted class, or a probability.

    Attributes:
        low, high: The outcomes that count, both included; with `outside`, those that do not.
        fixed: Features, by index.
        event: The class whose probability is the outcome, if one is.
    """

    low: float
    high: float
    outside: bool
    fixed: frozenset[int]
    event: int | None = None

    def met_by(self, outcomes: ArrayLike) -> Flags:
        inside = np.greater_equal(outcomes, self.low) & np.less_equal(outcomes, self.high)
        return np.not_equal(inside, self.outside)


def read_goal(
    tree: Tree, predicted: int, desired: object, fixed: object, sent: Container[str]
) -> Goal | None:
    """Check a caller's wishes. Without `desired` any other class counts, and no number does.

    Any key that was `sent` may be fixed, so that a version which drops a feature breaks no caller.
    """
    frozen = _features(tree, fixed, sent) | _features(tree, tree.fixed, sent)
    if not tree.classes:
        return None if desired is None else Goal(*_bounds(desired), False, frozen)
    if tree.event is not None and isinstance(desired, dict):
        low, high = _bounds(desired)
        if not all(0 <= bound <= 1 for bound in (low, high) if math.isfinite(bound)):
            raise OptionError("'desired' bounds a probability, so it takes numbers from 0 to 1.")
        return Goal(low, high, False, frozen, tree.event)
    level = predicted if desired is None else _class(tree, desired)
    return Goal(level, level, desired is None, frozen)


def _class(tree: Tree, desired: object) -> int:
    if isinstance(desired, Label) and (level := tree.target.level_of(desired)) is not None:
        return level
    listed = ", ".join(map(quote, tree.classes[:_MOST_LISTED]))
    more = ", ..." * (len(tree.classes) > _MOST_LISTED)
    hint = suggest(desired, map(label_text, tree.classes)) if isinstance(desired, str) else ""
    raise OptionError(f"'desired' must be a class ({listed}{more}), not {show(desired)}.{hint}")


def _bounds(desired: object) -> tuple[float, float]:
    if not isinstance(desired, dict) or desired.keys() - {"min", "max"}:
        raise OptionError(
            "For a number or a probability, 'desired' must be a range with no keys but 'min' and "
            """'max', such as {"min": 0.1, "max": 0.2}."""
        )
    given = {key: bound for key, bound in desired.items() if bound is not None}
    if not given:
        raise OptionError("'desired' needs a 'min', a 'max' or both.")
    for key, bound in given.items():
        if type(bound) not in (int, float) or not abs(bound) <= _LARGEST:
            raise OptionError(f"'desired' needs a finite number as {key!r}, not {show(bound)}.")
    low, high = given.get("min", -math.inf), given.get("max", math.inf)
    if low > high:
        raise OptionError(f"'desired' has a 'min' of {low:g}, above its 'max' of {high:g}.")
    return float(low), float(high)


def _features(tree: Tree, names: object, sent: Container[str]) -> frozenset[int]:
    if names is None or (isinstance(names, tuple) and not names):
        return frozenset()
    if isinstance(names, str | Mapping) or not isinstance(names, Iterable):
        raise OptionError(f"'fixed' must be a list of features' names, not {show(names)}.")
    exact = {feature.name: index for index, feature in enumerate(tree.features)}
    folded = {fold(name): index for name, index in exact.items()}
    found = set()
    for name in names:
        if not isinstance(name, str):
            raise OptionError(f"'fixed' must list features by name, not {show(name)}.")
        if (index := exact.get(name, folded.get(fold(name)))) is not None:
            found.add(index)
        elif name not in sent:
            raise OptionError(
                f"'fixed' names {quote(name)}, which is not one of the model's features."
                + suggest(name, exact)
            )
    return frozenset(found)
