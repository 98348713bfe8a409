"""`dtcore.model.walk` in SQL: the condition under which a row takes each way out of a node.

A condition is true of the rows that go its way, and false or NULL of all others.
"""

from collections.abc import Iterable

from dtcore.export.sql.columns import Column
from dtcore.export.sql.dialects import Dialect
from dtcore.model.nodes import BLEND, PRESENCE, Nodes, children
from dtcore.model.walk import STAY, UNDECIDED, split_branch


class Conditions:
    """The conditions of one tree in one dialect."""

    def __init__(self, nodes: Nodes, columns: dict[int, Column], sql: Dialect) -> None:
        self.nodes, self.columns, self.sql = nodes, columns, sql

    def ways(self, node: int) -> dict[int, str]:
        """Conditions by branch, or BLEND or STAY. Exactly one is true of any row."""
        nodes = self.nodes
        below = children(nodes, node)
        splits = range(nodes.split_start[node], nodes.split_start[node + 1])
        if (fallback := int(nodes.fallback[node])) != BLEND:
            ranked = [self._sides(split) for split in splits]
            return {b: self._first_to_decide(ranked, b, fallback) for b in range(len(below))}
        column = self.columns[nodes.feature[splits[0]]]

        def way(branch: int) -> int:
            return branch if branch != UNDECIDED and nodes.share[below[branch]] > 0 else STAY

        if column.keys:
            levels = range(len(column.keys))
            ways = {level: way(split_branch(nodes, splits[0], level)) for level in levels}
            return {BLEND: self._unless([_among(column, levels)])} | _grouped(column, ways)
        sides = self._sides(splits[0]).items()
        return {BLEND: f"{column.value} IS NULL"} | {way(branch): side for branch, side in sides}

    def _sides(self, split: int) -> dict[int, str]:
        """Conditions by the branch that one split gives."""
        nodes, column = self.nodes, self.columns[self.nodes.feature[split]]
        if column.keys:
            listed = nodes.level[nodes.level_start[split] : nodes.level_start[split + 1]].tolist()
            levels = listed or range(len(column.keys))  # a test of presence lists none
            return _grouped(column, {level: split_branch(nodes, split, level) for level in levels})
        low = int(nodes.flipped[split])
        if nodes.threshold[split] == PRESENCE:
            return {low: f"{column.value} IS NOT NULL"}
        threshold = self.sql.double(float(nodes.threshold[split]))
        return {low: f"{column.value} <= {threshold}", 1 - low: f"{column.value} > {threshold}"}

    def _first_to_decide(self, splits: list[dict[int, str]], branch: int, fallback: int) -> str:
        """The condition of a branch, given the sides of a node's split and of its surrogates."""
        sql, (*earlier, last) = self.sql, splits
        if branch == fallback:
            otherwise = self._unless([side for way, side in last.items() if way != branch])
        else:
            otherwise = last.get(branch, sql.false)
        arms = [
            f"WHEN {side} THEN {sql.true if way == branch else sql.false}"
            for sides in earlier
            for way, side in sides.items()
        ]
        return f"CASE {' '.join(arms)} ELSE {otherwise} END" if arms else otherwise

    def _unless(self, conditions: list[str]) -> str:
        if not conditions:
            return self.sql.true
        return f"NOT coalesce({' OR '.join(conditions)}, {self.sql.false})"


def _among(column: Column, levels: Iterable[int]) -> str:
    return f"{column.value} IN ({', '.join(key for at in levels for key in column.keys[at])})"


def _grouped(column: Column, ways: dict[int, int]) -> dict[int, str]:
    """Conditions by way, from the way of each level."""
    groups: dict[int, list[int]] = {}
    for level, way in ways.items():
        groups.setdefault(way, []).append(level)
    return {way: _among(column, levels) for way, levels in groups.items()}
