"""The fewest and smallest changes that give a row another answer.

The rows that reach a leaf by one route form a box. Going down only narrows a box, which never makes
it cheaper to enter, so a search that always extends the cheapest route meets the nearest leaf
first. A route asks a node's splits in turn, as the walk does, so surrogates are covered exactly.
"""

import heapq
import math
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import count
from typing import NamedTuple

import numpy as np

from dtcore.explain.goal import Goal
from dtcore.explain.layout import Layout
from dtcore.explain.values import Scale
from dtcore.model.answers import Answerer, Json
from dtcore.model.boxes import Box, Range, stated_ranges
from dtcore.model.nodes import BLEND, ROOT, Flags, children
from dtcore.model.rows import Row, RowReader
from dtcore.model.tree import Tree
from dtcore.model.walk import as_views

MOST_COUNTERFACTUALS = 3

_MOST_TRIED = 100  # only a blend can fail its check
_MOST_TRIED_FOR_MORE = 16
_MOST_CACHED = 16_384
_MOST_WORK = 3_000_000  # in entries of boxes and sets: about a second, and 100 MB if all are kept
_WORK_OF_A_ROUTE = 10
_ARRIVED = -1
_ANY = Range()

Changes = dict[int, float]


class _Route(NamedTuple):
    """A way down the tree, which has yet to ask `split` at `node`. The cheapest sorts first."""

    n_changes: int
    distance: float
    order: int
    node: int
    split: int
    box: Box
    changes: Changes


class _LimitError(Exception):
    """The search has done as much work as one row may ask for."""


class Counterfactuals:
    def __init__(self, tree: Tree, layout: Layout, reader: RowReader, answerer: Answerer) -> None:
        self._tree, self._layout = tree, layout
        self._reader, self._answerer = reader, answerer
        self._nodes = nodes = as_views(tree.nodes)
        value = tree.stats.value
        self._outcomes = (tree.choose_classes(value) if tree.classes else value[:, 0])[layout.node]
        self._ranges = lru_cache(_MOST_CACHED)(lambda split, n: stated_ranges(nodes, split, n))
        self._scale = cache(
            lambda f: Scale(tree.features[f], tree.nodes.threshold[tree.nodes.feature == f])
        )

    def find(self, row: Row, goal: Goal) -> tuple[list[Json], bool]:
        """The best few, and whether the search kept within its limit."""
        classes = self._tree.classes if goal.event is None else ()
        key_of_outcome = "prediction" if goal.event is None else "probability"
        found, tried = list[Json](), set()
        offered: list[tuple[Changes, float]] = []
        # A blended row may visit every node, each time that it is checked.
        most_tried = min(_MOST_TRIED, _MOST_WORK // self._tree.n_nodes + 1)
        try:
            for route in self._arrivals(row.values, goal):
                if (key := frozenset(route.changes.items())) in tried:
                    continue
                tried.add(key)
                new = self._walk(row, route.changes, goal.event)
                outcome = classes.index(new["prediction"]) if classes else new[key_of_outcome]
                rivals = (changes for changes, end in offered if end == outcome or not classes)
                if goal.met_by(outcome) and not any(
                    self._adds_to(changes, route.changes, row.values) for changes in rivals
                ):
                    found.append(new)
                    offered.append((route.changes, outcome))
                    if len(found) == MOST_COUNTERFACTUALS or not route.changes:
                        break
                if len(tried) >= (_MOST_TRIED_FOR_MORE if found else most_tried):
                    return found, bool(found)
        except _LimitError:
            return found, False
        return found, True

    def is_attainable(self, goal: Goal) -> bool:
        """Whether any node that answers rows meets the goal."""
        return bool(self._met(goal).any())

    def _met(self, goal: Goal) -> Flags:
        """For each place of the layout, whether a row that ends there meets the goal."""
        layout, value = self._layout, self._tree.stats.value
        outcomes = self._outcomes if goal.event is None else value[layout.node, goal.event]
        return goal.met_by(outcomes) & layout.is_end

    def _adds_to(self, old: Changes, new: Changes, row: list[float]) -> bool:
        """Whether `new` makes each change of `old`, or goes further in its direction."""
        return old.keys() <= new.keys() and all(
            value == new[f]
            or (not self._tree.features[f].nominal and (row[f] < value) == (value < new[f]))
            for f, value in old.items()
        )

    def _walk(self, row: Row, changes: Changes, event: int | None) -> Json:
        """The answer to the changed row, read and walked just as if a caller had sent it."""
        features = self._tree.features
        written = {features[f].name: features[f].decode(float(new)) for f, new in changes.items()}
        sent = {feature.name: cell for feature, cell in zip(features, row.shown, strict=True)}
        changed = self._reader.read(sent | written, reject_unseen=False)
        answer = self._answerer.answer(changed, explain=False)
        found = {"changes": written, "prediction": answer["prediction"], "leaf": answer["leaf"]}
        if event is not None:
            found["probability"] = list(answer["probabilities"].values())[event]
        return found

    def _arrivals(self, row: list[float], goal: Goal) -> Iterator[_Route]:
        """The routes to the nodes whose answer meets the goal, cheapest first."""
        layout, nodes = self._layout, self._nodes
        met = self._met(goal)
        hopeful = (layout.sum_below(met) > 0)[layout.place].tobytes()
        answers = np.bincount(layout.node, met).astype(np.bool_).tobytes()
        order, work = count(0, -1), 0  # of equally cheap routes, finish the latest
        routes = [_Route(0, 0.0, next(order), *self._entry(ROOT), {}, {})]
        while routes:
            route = heapq.heappop(routes)
            if route.split == _ARRIVED:
                if answers[route.node]:
                    yield route
                continue
            feature = nodes.feature[route.split]
            for values, node, split in self._ways(route, math.isnan(row[feature])):
                work += _WORK_OF_A_ROUTE + len(route.box) + len(values.levels or ())
                if hopeful[node] and (taken := self._narrow(route, feature, values, row, goal)):
                    box, changes, distance = taken
                    onward = _Route(len(changes), distance, next(order), node, split, box, changes)
                    heapq.heappush(routes, onward)
            if work > _MOST_WORK:
                raise _LimitError

    def _entry(self, node: int) -> tuple[int, int]:
        split = self._nodes.split_start[node]
        return node, split if split < self._nodes.split_start[node + 1] else _ARRIVED

    def _ways(self, route: _Route, gap: bool) -> list[tuple[Range, int, int]]:
        """The values that leave a route's split by each way, with the node and split they meet."""
        nodes, node, split = self._nodes, route.node, route.split
        below, fallback = children(nodes, node), nodes.fallback[node]
        if fallback == BLEND and not gap:
            undecided = [(node, _ARRIVED)]
        elif split + 1 < nodes.split_start[node + 1]:
            undecided = [(node, split + 1)]
        elif fallback == BLEND:  # aim at any one branch: the walk will tell if it weighs enough
            undecided = [self._entry(child) for child in below if nodes.share[child]]
        else:
            undecided = [self._entry(below[fallback])]
        if gap:
            return [(_ANY, *onward) for onward in undecided]
        [otherwise] = undecided
        ways = [
            (
                values,
                *(self._entry(child) if fallback != BLEND or nodes.share[child] else otherwise),
            )
            for values, child in zip(self._ranges(split, len(below)), below, strict=True)
        ]
        listed = nodes.level[nodes.level_start[split] : nodes.level_start[split + 1]]
        n_levels = len(self._tree.features[nodes.feature[split]].categories)
        if 0 < len(listed) < n_levels:
            ways.append((Range(levels=frozenset(range(n_levels)).difference(listed)), *otherwise))
        return ways

    def _narrow(
        self, route: _Route, feature: int, values: Range, row: list[float], goal: Goal
    ) -> tuple[Box, Changes, float] | None:
        """A route's box, changes and distance once a feature has to be among `values`."""
        old, changes, distance = row[feature], route.changes, route.distance
        if values is _ANY or feature in goal.fixed:
            return (route.box, changes, distance) if values.holds(old) else None
        if feature in route.box:
            values &= route.box[feature]
        if not values.holds(current := changes.get(feature, old)):
            scale = self._scale(feature)
            if (new := scale.nearest(old, values)) is None:
                return None
            before = scale.distance(old, current) if feature in changes else 0.0
            # Never less than before, although a narrower range may have a finer value.
            distance += max(scale.distance(old, new) - before, 0.0)
            changes = changes | {feature: new}
        return route.box | {feature: values}, changes, distance
