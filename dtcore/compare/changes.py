"""The rows that two trees answer differently, grouped by the rule that each tree applied."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.export.wording import condition
from dtcore.model.boxes import Box, branch_ranges, narrowed, tested_feature
from dtcore.model.features import Label, label_text
from dtcore.model.nodes import ROOT, TIE, Flags, Floats, Indices, children, parents
from dtcore.model.tree import Tree

MOST_GROUPS = 10


class Decisions(NamedTuple):
    """One tree's answers to some rows."""

    leaf: Indices  # the node that answered
    value: NDArray[Any]  # a class's index, or a number
    risk: Floats | None  # the probability of the tree's event, if it has one

    @classmethod
    def from_json(cls, tree: Tree, answers: Sequence[Mapping[str, Any]]) -> "Decisions":
        """From answers of `tree` as the service gives them."""
        values, risk = [answer["prediction"] for answer in answers], None
        if tree.classes:
            values = list(map(tree.target.level_of, values))
        if tree.event is not None:
            event = label_text(tree.classes[tree.event])
            risk = np.array([answer["probabilities"][event] for answer in answers], np.float64)
        leaves = np.array([answer["leaf"] for answer in answers], np.int32)
        return cls(leaves, np.array(values), risk)


@dataclass
class _Shift:
    """How far a number moves from one tree to the other."""

    total: float = 0.0
    distance: float = 0.0
    largest: float = 0.0

    def add(self, old: Floats, new: Floats) -> None:
        moves = (new - old)[_differ(old, new)]
        self.total += float(moves.sum())
        self.distance += float(np.abs(moves).sum())
        self.largest = max(self.largest, float(np.abs(moves).max(initial=0)))

    def report(self, n_rows: int) -> dict[str, Any] | None:
        if not n_rows or not np.isfinite(self.distance):
            return None
        means = {"mean": self.total / n_rows, "mean_absolute": self.distance / n_rows}
        return means | {"largest": self.largest}


class Changes:
    """Counts batches of answers. It keeps sums for each pair of rules, and nothing of a row.

    Classes are the same if they spell alike. A class equals a number only if it is that number.
    """

    def __init__(self, before: Tree, after: Tree) -> None:
        self._trees = before, after
        self._as_numbers = not (before.classes and after.classes)
        self._meanings = _meanings(before, after)
        self._n_rows = 0
        self._event = _shared_event(before, after)
        self._shift, self._risk_shift = _Shift(), _Shift()
        # By the leaves and then the classes: rows, and the sums of both answers.
        self._groups: dict[tuple[int, ...], Floats] = defaultdict(lambda: np.zeros(3))

    def add(self, before: Decisions, after: Decisions) -> Flags:
        """Count both trees' answers to the same rows, and say which of them differ."""
        sides = list(zip(self._trees, (before, after), self._meanings, strict=True))
        old, new = (
            meaning[side.value.astype(np.intp)] if tree.classes else side.value
            for tree, side, meaning in sides
        )
        changed = _differ(old, new)
        self._n_rows += len(changed)
        if before.risk is not None and after.risk is not None:
            self._risk_shift.add(before.risk, after.risk)
        if not changed.any():
            return changed
        classes = [side.value if tree.classes else 0 * side.leaf for tree, side, _ in sides]
        keys = np.array([before.leaf, after.leaf, *classes], np.intp)[:, changed]
        old, new = old[changed], new[changed]
        self._shift.add(old, new)

        order = np.lexsort(keys)
        keys, terms = keys[:, order], np.array([np.ones(len(old)), old, new])[:, order]
        starts = np.flatnonzero(np.diff(keys, prepend=-1).any(axis=0))
        totals = np.add.reduceat(terms, starts, axis=1)
        for key, sums in zip(keys[:, starts].T.tolist(), totals.T, strict=True):
            self._groups[tuple(key)] += sums
        return changed

    def report(self) -> dict[str, Any]:
        """The counts and the largest groups, as JSON. `shift` is null unless both give numbers."""
        n_changed = float(sum(sums[0] for sums in self._groups.values()))
        largest = heapq.nsmallest(
            MOST_GROUPS, self._groups, key=lambda key: (-self._groups[key][0], key)
        )
        risk = None if self._event is None else self._risk_shift.report(self._n_rows)
        return {
            "rows": self._n_rows,
            "changed": int(n_changed),
            "changed_share": n_changed / self._n_rows if self._n_rows else None,
            "shift": self._shift.report(self._n_rows) if self._as_numbers else None,
            "probability_shift": risk and {"event": self._event} | risk,
            "moves": self._moves(),
            "groups": list(map(self._group, largest)),
            "omitted_groups": len(self._groups) - len(largest),
        }

    def _moves(self) -> list[dict[str, Any]]:
        """The commonest changes from one class to another."""
        if self._as_numbers:
            return []
        counts = Counter[tuple[int, ...]]()
        for key in sorted(self._groups):
            counts[key[2:]] += int(self._groups[key][0])
        before, after = self._trees
        return [
            {"before": before.classes[old], "after": after.classes[new], "rows": n_rows}
            for (old, new), n_rows in counts.most_common(MOST_GROUPS)
        ]

    def _group(self, key: tuple[int, ...]) -> dict[str, Any]:
        n_rows, *totals = self._groups[key].tolist()
        group = {"rows": int(n_rows), "share": n_rows / self._n_rows}
        for at, (name, tree) in enumerate(zip(("before", "after"), self._trees, strict=True)):
            prediction = tree.classes[key[2 + at]] if tree.classes else totals[at] / n_rows
            group[name] = {"prediction": prediction, "leaf": key[at], "rule": _rule(tree, key[at])}
        return group


def _differ(old: Floats, new: Floats) -> Flags:
    return ~np.isclose(old, new, rtol=TIE, atol=0)


def _shared_event(before: Tree, after: Tree) -> Label | None:
    if (event := before.event_label) is None or after.event is None:
        return None
    return event if after.target.level_of(event) == after.event else None


def _meanings(before: Tree, after: Tree) -> tuple[Floats, Floats]:
    """For each tree's classes, what to hold against the other tree's answers. NaN equals none."""
    if before.classes and after.classes:
        levels = [after.target.level_of(label) for label in before.classes]
        return np.array(levels, np.float64), np.arange(len(after.classes), dtype=np.float64)
    return _numbers(before.classes), _numbers(after.classes)


def _numbers(labels: Sequence[Label]) -> Floats:
    return np.array([None if isinstance(label, str) else label for label in labels], np.float64)


def _rule(tree: Tree, end: int) -> list[str]:
    """What brings a row to the node that answers it: one condition for each feature."""
    nodes, above, way = tree.nodes, parents(tree.nodes), [end]
    while way[-1] != ROOT:
        way.append(int(above[way[-1]]))
    box: Box = {}
    for node in reversed(way[:-1]):
        parent = int(above[node])
        taken = branch_ranges(tree, parent)[node - nodes.child_start[parent]]
        box = narrowed(box, tested_feature(nodes, parent), taken)
    rule = [condition(tree.features[feature], values) for feature, values in box.items()]
    if children(nodes, end):
        rule.append(f"{tree.features[tested_feature(nodes, end)].name} has no branch")
    return rule
