"""Rows that belong together, such as those of one customer."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.errors import DataError, counted, quote
from dtcore.model.features import Kind, fold
from dtcore.model.nodes import Indices
from dtcore.table.columns import Column
from dtcore.table.copies import copy_keys
from dtcore.table.roles import Roles
from dtcore.table.screening import named_like_identifier
from dtcore.table.table import Table
from dtcore.table.tokens import missing_among

_FEWEST_GUESSED_GROUPS = 10
"""A column with fewer values sorts the rows into kinds, whatever its name."""


def with_groups(
    table: Table, roles: Roles, identifiers: Sequence[int], load: Callable[[int], Column]
) -> Table:
    """The table with the groups of `--group`, or else of a repeating identifier or of copies.

    Args:
        identifiers: The columns that were taken for identifiers without being named as such.
        load: A column's cells in the table's rows.
    """
    if roles.group is not None:
        column = load(roles.group)
        groups = read_groups(column)
        if not groups.any():
            raise DataError(
                f"--group needs at least two groups, but column {quote(column.name)} has one "
                "value in all rows. Choose another column, or leave it out with --ignore."
            )
        return _grouped(table, groups, column.name)

    found = _repeating(load, [] if roles.id is None else [roles.id], 2)
    if found := found or _repeating(load, identifiers, _FEWEST_GUESSED_GROUPS):
        # A heading is better evidence than the cells, and larger groups leak less.
        name = min(found, key=lambda name: (not named_like_identifier(name), found[name].max()))
        note = (
            f"Column {quote(name)} repeats, so the rows of each of its {found[name].max() + 1:,} "
            "values are a group, and stay in one fold. To group by another column, use --group."
        )
        return _grouped(table, found[name], name, note)
    if (keys := copy_keys(table)) is None:
        return table
    groups = _numbered(keys)
    note = (
        f"Found {counted(table.n_rows - groups.max() - 1, 'exact copy', 'exact copies')} of other "
        "rows. A row and its copies are a group, and stay in one fold."
    )
    return _grouped(table, groups, None, note)


def read_groups(column: Column) -> Indices:
    """Each row's group, numbered by first appearance. A row without a value is a group alone."""
    distinct, codes = column.labels()
    if column.kind in (None, Kind.CATEGORICAL):
        gaps = set(missing_among(list(map(str, distinct)))) if column.kind is None else set()
        spellings = [fold(str(label)) if column.kind is None else label for label in distinct]
        code_of = {spelling: code for code, spelling in enumerate(spellings)}
        pairs = zip(distinct, spellings, strict=True)
        codes = np.array([*(-1 if a in gaps or a == "" else code_of[b] for a, b in pairs), -1])[
            codes
        ]
    return _numbered(np.where(codes < 0, -1 - np.arange(len(codes)), codes))


def _repeating(
    load: Callable[[int], Column], places: Sequence[int], fewest_groups: int
) -> dict[str, Indices]:
    """By name, the groups of each of these columns that has a value in several rows."""
    found = {}
    for column in map(load, places):
        groups = read_groups(column)
        if fewest_groups <= groups.max() + 1 < len(groups):
            found[column.name] = groups
    return found


def _numbered(keys: NDArray[Any]) -> Indices:
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first)).astype(np.int32)[group]


def _grouped(table: Table, groups: Indices, name: str | None, *notes: str) -> Table:
    if groups.max() + 1 == table.n_rows:
        return table
    columns = table.columns if name is None else table.columns | {"group": name}
    return replace(table, groups=groups, columns=columns, notes=[*table.notes, *notes])
