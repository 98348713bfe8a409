"""One row's answer, with the path that led to it."""

import math
from collections.abc import Mapping, Sequence
from copy import deepcopy
from datetime import date, time, timedelta
from decimal import Decimal
from functools import lru_cache, partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from dtcore.errors import DataError, OptionError, quote
from dtcore.model.features import Task, label_text
from dtcore.model.float32 import plain_scalar
from dtcore.model.nodes import BLEND, PRESENCE, ROOT, Floats, children
from dtcore.model.rows import Row, RowReader
from dtcore.model.tree import Tree
from dtcore.model.walk import NO_SPLIT, STAY, as_views, choose_branch, split_branch

Json = dict[str, Any]

UNSEEN = ("reject", "missing")
"""What may be done with a category that training never saw."""
MOST_BLENDED = 16
"""The most paths that a blended answer lists."""

_MOST_CACHED = 16_384
_MOST_PROBLEMS = 10


class _Trail(NamedTuple):
    """A node that a blended row reached, linked to the way there so that forks copy nothing."""

    node: int
    weight: float
    before: "_Trail | None" = None
    branch: int = 0  # taken at `before.node`
    split: int = NO_SPLIT  # which decided that


class Mean(NamedTuple):
    """What a blend comes to, with its heaviest node. `std` is 0 in classification."""

    leaf: int
    value: Floats
    std: float

    def outcome(self, tree: Tree) -> Json:
        return _outcome(tree, *self)


class Blend(NamedTuple):
    """The nodes that a row ends in, each with its part of the row.

    Attributes:
        listed: The places, in `ends`, of the heaviest ones; heaviest first.
        omitted: The part of all the others.
    """

    ends: NDArray[np.intp]
    parts: Floats
    listed: list[int]
    omitted: float
    mean: Mean

    @classmethod
    def of(cls, tree: Tree, ends: NDArray[np.intp], weights: Floats) -> Self:
        """Add up the answers of the nodes, each by its weight."""
        total, stats = math.fsum(weights.data), tree.stats
        parts, values, std = weights / total, stats.value.take(ends, axis=0), 0.0
        value = parts @ values
        if not tree.classes:
            # The law of total variance: the spread within the nodes, and that between them.
            spreads = np.hypot(stats.std.take(ends), values[:, 0] - value[0])
            std = math.hypot(*(np.sqrt(parts) * spreads).tolist())
        listed = _heaviest(ends, weights)
        omitted = (total - math.fsum(weights.take(listed).data)) / total
        return cls(ends, parts, listed.tolist(), omitted, Mean(int(ends[listed[0]]), value, std))

    def explanation(self, paths: Sequence[Any]) -> Json:
        """The keys that explain the blend, given the path to each listed node."""
        parts, leaves = self.parts.take(self.listed).tolist(), self.ends.take(self.listed).tolist()
        blend = [
            {"weight": part, "leaf": leaf, "path": path}
            for part, leaf, path in zip(parts, leaves, paths, strict=True)
        ]
        return {"path": paths[0], "blend": blend, "omitted_weight": self.omitted}


def _heaviest(ends: NDArray[np.intp], weights: Floats) -> NDArray[np.intp]:
    """The places of the ends to list. Of two that weigh the same, the lower node comes first."""
    if len(ends) <= MOST_BLENDED:
        return np.lexsort((ends, -weights))
    heavy = np.flatnonzero(weights >= np.partition(weights, -MOST_BLENDED)[-MOST_BLENDED])
    return heavy.take(np.lexsort((ends.take(heavy), -weights.take(heavy)))[:MOST_BLENDED])


class Answerer:
    """Answers rows from one tree. Answers share their inner parts, so treat them as read-only."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._nodes = as_views(tree.nodes)
        self._blank = Row([], [None] * len(tree.features), [], [])
        # Made on first use, so that a large tree is ready at once and holds only its busy parts.
        self._condition = lru_cache(_MOST_CACHED)(partial(_condition, tree))
        self.outcome = lru_cache(_MOST_CACHED)(partial(_node_outcome, tree))

    def answer(self, row: Row, *, explain: bool = True) -> Json:
        """The answer for a row that has no problems."""
        nodes, values = self._nodes, row.values
        child_start = nodes.child_start
        node, path = ROOT, []
        while (first_child := child_start[node]) != child_start[node + 1]:
            branch, split = choose_branch(nodes, node, values)
            if branch == BLEND:
                return self._blend(row, explain)
            if explain:
                path.append(self._step(node, branch, split, row))
            if branch == STAY:
                break
            node = first_child + branch
        answer = {**self.outcome(node), "path": path} if explain else self.outcome(node).copy()
        return answer if row.row_id is None else answer | {"row_id": row.row_id}

    def ends(self, row: Row) -> list[tuple[int, float]]:
        """Every node that a row ends in, with its part of the row. Only a blend has several."""
        ends = self._spread(row)
        total = math.fsum(end.weight for end in ends)
        return [(end.node, end.weight / total) for end in ends]

    def blank_step(self, node: int, branch: int, split: int) -> Json:
        """The step of any row that `split` sends down `branch`, with None for its values."""
        return self._step(node, branch, split, self._blank)

    def last_step(self, node: int, row: Row) -> Json:
        """The step of a row that ends in an inner node."""
        return self._step(node, *choose_branch(self._nodes, node, row.values), row)

    def _step(self, node: int, branch: int, split: int, row: Row) -> Json:
        if branch == STAY:
            return self._last_step(node, split, row)
        nodes = self._nodes
        own = nodes.split_start[node]
        step = self._condition(node, own, branch).copy()
        step["value"] = value = row.shown[nodes.feature[own]]
        if split == own or (value is None and step["op"] == "missing"):
            return step
        if split != NO_SPLIT:
            step["via"] = "surrogate"
            step["surrogate"] = self._condition(node, split, branch) | {
                "value": row.shown[nodes.feature[split]]
            }
        elif nodes.fallback[node] == BLEND:
            step["via"] = "blend"
        else:
            learned = nodes.learned[node] or step["op"] == "missing"
            step["via"] = "learned" if learned else "majority"
        return step

    def _last_step(self, node: int, split: int, row: Row) -> Json:
        """The step of a value whose branch no training row took."""
        feature = self._nodes.feature[split]
        branch = split_branch(self._nodes, split, row.values[feature])
        value = row.shown[feature]
        step = self._condition(node, split, branch) | {"value": value, "via": "parent"}
        if "categories" in step:
            step["categories"] = [value]
        return step

    def _blend(self, row: Row, explain: bool) -> Json:
        ends = self._spread(row)
        reached, weights = [end.node for end in ends], [end.weight for end in ends]
        blend = Blend.of(self._tree, np.array(reached), np.array(weights))
        answer = blend.mean.outcome(self._tree)
        if explain:
            answer |= blend.explanation([self._path(ends[at], row) for at in blend.listed])
        return answer if row.row_id is None else answer | {"row_id": row.row_id}

    def _spread(self, row: Row) -> list[_Trail]:
        nodes = self._nodes
        ends, open_trails = [], [_Trail(ROOT, 1.0)]
        while open_trails:
            trail = open_trails.pop()
            below = children(nodes, trail.node)
            branch, split = choose_branch(nodes, trail.node, row.values)
            if not below:
                ends.append(trail)
            elif branch == STAY:
                ends.append(_Trail(trail.node, trail.weight, trail, branch, split))
            elif branch == BLEND:
                open_trails += (
                    _Trail(child, trail.weight * nodes.share[child], trail, index, split)
                    for index, child in enumerate(below)
                    if nodes.share[child] > 0
                )
            else:
                open_trails.append(_Trail(below[branch], trail.weight, trail, branch, split))
        return ends

    def _path(self, trail: _Trail, row: Row) -> list[Json]:
        steps = []
        while trail.before is not None:
            steps.append(self._step(trail.before.node, trail.branch, trail.split, row))
            trail = trail.before
        return steps[::-1]


def _condition(tree: Tree, node: int, split: int, branch: int) -> Json:
    """The step of a value that `split` sends down `branch`, but for the value itself."""
    nodes = tree.nodes
    feature = tree.features[nodes.feature[split]]
    listed = slice(nodes.level_start[split], nodes.level_start[split + 1])
    threshold = float(nodes.threshold[split])
    low = (branch == 0) != nodes.flipped[split]
    test: Json
    if listed.start < listed.stop:
        levels = nodes.level[listed][nodes.branch[listed] == branch]
        test = {"op": "in", "categories": [feature.categories[level] for level in levels]}
    elif threshold == PRESENCE:
        test = {"op": "present" if low else "missing"}
    else:
        shown = feature.decode(threshold) if feature.temporal else threshold
        test = {"op": "<=" if low else ">", "threshold": shown}
    # `templates` relies on `via` following `value`, at the end.
    return {"node": node, "feature": feature.name, **test, "value": None, "via": "value"}


def _node_outcome(tree: Tree, node: int) -> Json:
    return _outcome(tree, node, tree.stats.value[node], float(tree.stats.std[node]))


def _outcome(tree: Tree, leaf: int, value: Floats, std: float) -> Json:
    outcome: Json
    if tree.task is Task.REGRESSION:
        outcome = {"prediction": float(value[0]), "std": std}
    else:
        outcome = {
            "prediction": tree.classes[tree.choose_classes(value[np.newaxis])[0]],
            "probabilities": dict(zip(map(label_text, tree.classes), value.tolist(), strict=True)),
        }
    return outcome | {"samples": round(float(tree.stats.samples[leaf])), "leaf": leaf}


def decide(tree: Tree, row: Mapping[str, Any], *, unseen: str = "missing") -> Json:
    """One row's answer as the service gives it, in plain JSON types."""
    reader, answerer = _prepare(tree)
    return own_answer(answerer, read_row(reader, row, unseen))


def read_row(reader: RowReader, row: Mapping[str, Any], unseen: str) -> Row:
    """A row from Python, which has no problems, or else a DataError that lists them."""
    if unseen not in UNSEEN:
        raise OptionError(f"unseen must be 'reject' or 'missing', not {quote(unseen)}.")
    sent: object = row
    if hasattr(row, "items"):  # a pandas Series is no Mapping
        # A Series keeps a cell's float32 when it is looked up, but not when it is iterated over.
        sent = {str(name): json_value(row[name]) for name, _ in row.items()}
    read = reader.read(sent, reject_unseen=unseen == "reject")
    if read.problems:
        lines = [
            ("" if problem.feature is None else f"{quote(problem.feature)}: ")
            + problem.with_suggestion()
            for problem in read.problems[:_MOST_PROBLEMS]
        ]
        raise DataError("\n".join(lines + read.warnings))
    return read


def own_answer(answerer: Answerer, row: Row) -> Json:
    """A row's answer and warnings, in a copy that the caller may change."""
    answer = deepcopy(answerer.answer(row))
    return answer | {"warnings": row.warnings} if row.warnings else answer


@lru_cache(maxsize=4)
def _prepare(tree: Tree) -> tuple[RowReader, Answerer]:
    return RowReader(tree), Answerer(tree)


def json_value(cell: Any) -> Any:
    """A cell of a data frame as JSON would hold it. NaN is missing, and a duration is seconds."""
    if type(cell).__name__ == "Interval":  # from pandas.cut
        return str(cell)
    if type(cell).__name__ == "Period":
        return json_value(cell.start_time).removesuffix("T00:00:00")
    if isinstance(cell, timedelta | np.timedelta64):
        cell = cell / np.timedelta64(1, "s")
    if isinstance(cell, np.datetime64):
        cell = cell.astype("datetime64[us]")  # in finer units, `item` gives an integer
    if isinstance(cell, np.generic):
        cell = plain_scalar(cell)
    if isinstance(cell, Decimal):
        cell = float(cell)
    # NaN and pandas' NaT differ from themselves; its NA does not even say.
    if type(cell).__name__ == "NAType" or (isinstance(cell, float | date) and cell != cell):
        return None
    return cell.isoformat() if isinstance(cell, date | time) else cell
