"""A model file's entries as flat nodes that keep every promise of `dtcore.model.nodes`."""

from array import array
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.errors import ModelError, quote
from dtcore.model.features import Feature
from dtcore.model.format.checks import NUMBERS, Fields, show, wrong
from dtcore.model.format.values import read_level, read_value
from dtcore.model.nodes import BLEND, PRESENCE, ROOT, Flags, Nodes, Stats, parents

_ROUNDING = 1e-6
"""How far parts of a whole may be from adding up to 1."""
_MOST_SAMPLES = 1e15  # an answer gives them as an integer, which any JSON reader must hold
_LARGEST = 1e300  # a blend adds and subtracts values, which must not overflow
_ONE = 1 + _ROUNDING


def read_nodes(
    entries: Iterable[Any], features: tuple[Feature, ...], target: Feature
) -> tuple[Nodes, Stats]:
    reader = _Reader(features, target)
    for node, entry in enumerate(entries):
        try:
            reader.add(node, Fields(entry))
        except ModelError as error:
            raise ModelError(f"Node {node}: {error}") from None
    nodes, stats = reader.arrays()
    _check_children_exist(nodes)
    with np.errstate(all="ignore"):  # an overflow fails its check
        _check_sums(nodes, stats, target)
    return nodes, stats


class _Reader:
    """Collects one node after another in growing arrays, named as in Nodes and Stats."""

    def __init__(self, features: tuple[Feature, ...], target: Feature) -> None:
        self._features = {feature.name: (i, feature) for i, feature in enumerate(features)}
        self._n_classes = len(target.categories)
        self.child_start = array("i", [ROOT + 1])
        self.split_start, self.level_start = array("i", [0]), array("i", [0])
        self.fallback, self.feature, self.level, self.branch = (array("i") for _ in range(4))
        self.learned, self.flipped = array("B"), array("B")
        self.share, self.threshold, self.merit = (array("d") for _ in range(3))
        self.samples, self.weight, self.impurity = (array("d") for _ in range(3))
        self.counts, self.value, self.std = (array("d") for _ in range(3))

    def add(self, node: int, fields: Fields) -> None:
        if (stated := fields.whole("id")) != node:
            raise ModelError(f"Its 'id' is {stated}, but nodes are numbered in order from 0.")
        if node >= self.child_start[-1]:
            raise ModelError("No earlier node has it as a child.")
        if "children" in fields or "split" in fields:
            self._add_decision(node, fields)
        else:
            self.child_start.append(self.child_start[-1])
            self.fallback.append(0)
            self.learned.append(False)
        self.split_start.append(len(self.feature))
        self._add_statistics(fields)
        fields.finish()

    def arrays(self) -> tuple[Nodes, Stats]:
        n_nodes = len(self.share)
        if not n_nodes:
            raise ModelError("The model has no nodes.")
        nodes = Nodes._make(_as_numpy(getattr(self, name)) for name in Nodes._fields)
        stats = Stats._make(_as_numpy(getattr(self, name)) for name in Stats._fields)
        return nodes, stats._replace(
            counts=stats.counts.reshape(n_nodes, -1), value=stats.value.reshape(n_nodes, -1)
        )

    def _add_decision(self, node: int, fields: Fields) -> None:
        below = self._add_children(node, fields.items("children"))
        own = Fields(fields.take("split"))
        self.merit.append(own.number("gain"))
        self.flipped.append(False)
        if (asks_presence := "present" in own) and not own.typed("present", bool):
            raise wrong("present", "true", False)
        self._add_split(own, len(below), asks_presence)

        surrogates = fields.items("surrogates", [])
        for rank, entry in enumerate(surrogates):
            try:
                self._add_surrogate(Fields(entry), len(below))
            except ModelError as error:
                raise ModelError(f"Surrogate {rank}: {error}") from None

        self._add_fallback(Fields(fields.take("otherwise")), below)
        if asks_presence and (surrogates or self.fallback[-1] != 1):
            raise ModelError("A 'present' test sends every missing value to its second child.")
        if surrogates and self.fallback[-1] == BLEND:
            raise ModelError("A node that blends has no surrogates.")

    def _add_children(self, node: int, listed: list[Any]) -> range:
        """Children must be the next unclaimed ids, which rules out cycles and sharing."""
        if len(listed) < 2:
            raise ModelError("A split needs two or more 'children'.")
        below = range(self.child_start[-1], self.child_start[-1] + len(listed))
        for child, expected in zip(listed, below, strict=True):
            if type(child) is not int or child < ROOT:
                raise ModelError(f"'children' must hold node ids, not {show(child)}.")
            if child <= node:
                raise ModelError(f"Its child {child} does not come after it, as in a cycle.")
            if child < expected:
                raise ModelError(f"Its child {child} has a parent already.")
            if child > expected:
                raise ModelError(
                    f"Its child {child} is dangling or out of place: "
                    f"nodes are numbered breadth first, and {expected} comes next."
                )
        self.child_start.append(below.stop)
        return below

    def _add_surrogate(self, fields: Fields, n_branches: int) -> None:
        self.merit.append(fields.number("agreement", 0, _ONE))
        self.flipped.append("threshold" in fields and fields.typed("reversed", bool, False))
        self._add_split(fields, n_branches, asks_presence=False)

    def _add_split(self, fields: Fields, n_branches: int, asks_presence: bool) -> None:
        name = fields.typed("feature", str)
        if name not in self._features:
            raise ModelError(f"{quote(name)} is not one of the model's features.")
        index, feature = self._features[name]
        if feature.nominal and not asks_presence:
            self._add_levels(feature, fields.items("categories"), n_branches)
            threshold = 0.0
        elif n_branches == 2:
            threshold = PRESENCE if asks_presence else read_value(fields, "threshold", feature)
        else:
            raise ModelError(f"The test on {quote(name)} has 2 outcomes, not {n_branches}.")
        fields.finish()
        self.feature.append(index)
        self.threshold.append(threshold)
        self.level_start.append(len(self.level))

    def _add_levels(self, feature: Feature, groups: list[Any], n_branches: int) -> None:
        if len(groups) != n_branches or set(map(type, groups)) != {list} or not any(groups):
            raise ModelError(f"'categories' must hold a list for each of {n_branches} children.")
        branches: dict[int, int] = {}
        for branch, group in enumerate(groups):
            for label in group:
                if (level := read_level(feature, label)) in branches:
                    raise ModelError(f"The category {quote(label)} is listed more than once.")
                branches[level] = branch
        levels = sorted(branches)
        self.level.extend(levels)
        self.branch.extend([branches[level] for level in levels])

    def _add_fallback(self, fields: Fields, below: range) -> None:
        via = fields.choice("via", ("majority", "learned", "blend"))
        self.learned.append(via == "learned")
        if via == "blend":
            self.fallback.append(BLEND)
        elif (child := fields.whole("child")) in below:
            self.fallback.append(below.index(child))
        else:
            raise wrong("child", "one of the node's children", child)
        fields.finish()

    def _add_statistics(self, fields: Fields) -> None:
        self.samples.append(fields.number("samples", 0, _MOST_SAMPLES))
        self.weight.append(weight := fields.number("weight", 0))
        self.share.append(fields.number("share", 0, _ONE))
        self.impurity.append(fields.number("impurity", 0))
        if not self._n_classes:
            self.value.append(fields.number("value", -_LARGEST, _LARGEST))
            self.std.append(fields.number("std", 0, _LARGEST))
            return
        self.counts.extend(counts := self._by_class(fields, "counts"))
        if "probabilities" in fields or not weight:
            self.value.extend(self._by_class(fields, "probabilities"))
        else:
            self.value.extend([count / weight for count in counts])
        self.std.append(0.0)

    def _by_class(self, fields: Fields, key: str) -> list[float]:
        amounts = fields.items(key)
        numbers = len(amounts) == self._n_classes and NUMBERS.issuperset(map(type, amounts))
        if not numbers or min(amounts) < 0:
            raise ModelError(f"{key!r} must hold {self._n_classes} numbers from 0 up, one a class.")
        return amounts


def _as_numpy(values: "array[Any]") -> NDArray[Any]:
    return np.array(values, {"i": np.int32, "B": np.bool_, "d": np.float64}[values.typecode])


def _check_children_exist(nodes: Nodes) -> None:
    n_nodes = len(nodes.share)
    _require(
        nodes.child_start[1:] <= n_nodes, f"A child is dangling: the last id is {n_nodes - 1}."
    )


def _check_sums(nodes: Nodes, stats: Stats, target: Feature) -> None:
    """What answers, importances and explanations divide by or add up."""
    _require(stats.weight[:1] > 0, "The root has no weight.")
    _require(_near(nodes.share[:1], 1), "The root's 'share' must be 1.")
    shares = np.bincount(parents(nodes)[1:], nodes.share[1:], len(nodes.share))
    _require(_near(shares, 1) | (nodes.fallback != BLEND), "Its children's shares must sum to 1.")
    mass = np.cumsum(stats.weight * stats.impurity)
    _require(np.isfinite(mass), "Its 'weight' and 'impurity' are too large to compute with.")
    if target.nominal:
        _require(_near(stats.counts.sum(axis=1), stats.weight), "'counts' must sum to 'weight'.")
        _require(_near(stats.value.sum(axis=1), 1), "'probabilities' must sum to 1.")


def _near(found: NDArray[Any], expected: NDArray[Any] | float) -> Flags:
    return np.asarray(abs(found - expected) <= _ROUNDING * expected)


def _require(holds: Flags, problem: str) -> None:
    if not holds.all():
        raise ModelError(f"Node {holds.argmin()}: {problem}")
