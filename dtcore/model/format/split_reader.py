"""A model file's splits and surrogates, in terms of the model's features."""

from functools import lru_cache, partial
from itertools import repeat
from operator import attrgetter
from typing import Any

import numpy as np
from msgspec import UNSET

from dtcore.errors import ModelError, quote
from dtcore.model.features import Feature, Kind, Label
from dtcore.model.format.batches import Arrays, column, given
from dtcore.model.format.checks import wrong
from dtcore.model.format.entries import Entry, Split, Surrogate
from dtcore.model.format.values import read_level, read_value
from dtcore.model.nodes import PRESENCE, Indices

_UNKNOWN = -1


class SplitReader:
    def __init__(self, features: tuple[Feature, ...]) -> None:
        self._features = features
        self._places = {feature.name: at for at, feature in enumerate(features)}
        self._numeric = np.array([*(feature.kind is Kind.NUMERIC for feature in features), False])
        self._level = lru_cache(None, typed=True)(lambda at, label: read_level(features[at], label))

    def read(self, inner: list[Entry], ids: Indices, n_branches: Indices) -> Arrays:
        """What `Nodes` has for each of these entries' splits, with sizes in `level_start`.

        Args:
            ids, n_branches: Those of each split's node.
        """
        splits: list[Any] = [split for each in inner for split in (each.split, *each.surrogates)]
        names = map(attrgetter("feature"), splits)
        feature = np.fromiter(map(self._places.get, names, repeat(_UNKNOWN)), np.int32, len(splits))
        thresholds = list(map(attrgetter("threshold"), splits))
        # The usual split, of a numeric feature in two, needs no look of its own.
        usual = self._numeric[feature] & (n_branches == 2)
        usual &= np.frombuffer(bytes(map(isinstance, thresholds, repeat(float))), np.bool_)
        usual &= ~(given(splits, "categories") | given(splits, "present"))
        n_levels, levels, branches = np.zeros(len(splits), np.int32), list[int](), list[int]()
        for at in np.flatnonzero(~usual).tolist():
            try:
                thresholds[at], listed = self._read_test(splits[at], int(n_branches[at]))
            except ModelError as error:
                rank = at - ids.searchsorted(ids[at]) - 1
                place = f"Node {ids[at]}: " + (f"Surrogate {rank}: " if rank >= 0 else "")
                raise ModelError(f"{place}{error}") from None
            n_levels[at], rising = len(listed), sorted(listed)
            levels += rising
            branches += map(listed.__getitem__, rising)
        return {
            "feature": feature,
            "threshold": np.array(thresholds, np.float64),
            "flipped": column(splits, "reversed", np.bool_),  # UNSET is false
            "merit": column(splits, "merit"),
            "level_start": n_levels,
            "level": np.array(levels, np.int32),
            "branch": np.array(branches, np.int32),
        }

    def _read_test(self, split: Split | Surrogate, n_branches: int) -> tuple[float, dict[int, int]]:
        """The threshold, and the branch of each level that is listed."""
        if (at := self._places.get(split.feature)) is None:
            raise ModelError(f"{quote(split.feature)} is not one of the model's features.")
        feature = self._features[at]
        if split.present is False:
            raise wrong("present", "true", False)
        key = "present" if split.present else "categories" if feature.nominal else "threshold"
        if (test := getattr(split, key)) is UNSET:
            raise ModelError(f"{key!r} is missing.")
        for other in ("threshold", "categories"):
            if other != key and getattr(split, other) is not UNSET:
                raise ModelError(f"{other!r} does not belong here.")
        if key == "categories":
            if split.reversed is not UNSET:
                raise ModelError("'reversed' does not belong here.")
            return 0.0, self._read_groups(at, test, n_branches)
        if n_branches != 2:
            raise ModelError(f"The test on {quote(feature.name)} has 2 outcomes, not {n_branches}.")
        return PRESENCE if split.present else read_value(feature, key, test), {}

    def _read_groups(self, at: int, groups: list[list[Label]], n_branches: int) -> dict[int, int]:
        if len(groups) != n_branches or not any(groups):
            raise ModelError(f"'categories' must hold a list for each of {n_branches} children.")
        branches: dict[int, int] = {}
        level_of = partial(self._level, at)
        for branch, group in enumerate(groups):
            for label in group:
                if (level := level_of(label)) in branches:
                    raise ModelError(f"The category {quote(label)} is listed more than once.")
                branches[level] = branch
        return branches
