"""Rows to predict, read by name with a model's kinds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeGuard

import numpy as np

from dtcore.errors import DataError, listed
from dtcore.model.features import Feature, Kind, Label
from dtcore.model.float32 import widen
from dtcore.model.nodes import Floats
from dtcore.options import Options
from dtcore.table.columns import Column, Float32Column
from dtcore.table.encode import encode
from dtcore.table.opening import open_named
from dtcore.table.source import Source


@dataclass(frozen=True, eq=False)
class Rows:
    """Encoded rows. Values may be infinite.

    Attributes:
        columns: One array for each feature. Where the input was float64 it is the caller's own
            memory, so it may be strided or read-only, and must not be written.
        unseen: By feature name and then by row, the categories that training never saw. Their
            values are NaN.
    """

    n_rows: int
    columns: list[Floats]
    unseen: dict[str, dict[int, Label]]

    @cached_property
    def values(self) -> Floats:
        """A copy of the columns: (n_features, n_rows) in C order."""
        return np.array(list(map(widen, self.columns))).reshape(len(self.columns), self.n_rows)


def read_rows(
    data: Any,
    features: Sequence[Feature],
    options: Options | None = None,
    *,
    keep_float32: bool = False,
) -> Rows:
    """Read a path, a frame or a dict by column name, or a 2-D array in the features' order.

    Args:
        keep_float32: Columns may stay float32, for `route.answer`, which reads them as they are.
    """
    sources = open_named(data, [feature.name for feature in features], options or Options())
    parts = [encode_rows(source, features, keep_float32) for source in sources]
    if len(parts) == 1:
        return parts[0]
    n_rows = 0
    unseen: dict[str, dict[int, Label]] = {}
    for part in parts:
        for name, labels in part.unseen.items():
            unseen.setdefault(name, {}).update({n_rows + row: labels[row] for row in labels})
        n_rows += part.n_rows
    columns = zip(*(part.columns for part in parts), strict=True)
    return Rows(n_rows, [np.concatenate(list(map(widen, each))) for each in columns], unseen)


def encode_rows(source: Source, features: Sequence[Feature], keep_float32: bool = False) -> Rows:
    """Read each feature from the column of its name."""
    names = [feature.name for feature in features]
    columns, unseen = [], {}
    places = list(zip(features, _locate(source, names), strict=True))
    numeric = [at for each, at in places if each.kind is Kind.NUMERIC and not each.missing_tokens]
    ready, may_stay_narrow = source.plain_numbers(numeric), set(numeric if keep_float32 else ())
    for feature, at in places:
        if at in ready:
            columns.append(ready[at])
            continue
        column = source.load(at)
        if at in may_stay_narrow and _is_float32(column):
            columns.append(column.array)
            continue
        encoded = encode(column, feature)
        columns.append(encoded.values.astype(np.float64, copy=False))
        if encoded.unseen:
            unseen[feature.name] = encoded.unseen
    return Rows(source.n_rows, columns, unseen)


def _is_float32(column: Column) -> TypeGuard[Float32Column]:
    return isinstance(column, Float32Column) and column.array.dtype.type is np.float32


def _locate(source: Source, names: list[str]) -> list[int]:
    """The column of each feature. One that bears a feature's exact name serves no other."""
    exact, place = set(names), {name: at for at, name in enumerate(source.names)}
    if len(place) == len(source.names) and exact <= place.keys():
        return [place[name] for name in names]
    places = {
        name: at
        for name in names
        if (at := source.find(name)) is not None
        and (source.names[at] == name or source.names[at] not in exact)
    }
    if absent := [name for name in names if name not in places]:
        spare = [
            source.names[at] for at in sorted({*range(len(source.names))} - {*places.values()})
        ]
        raise DataError(
            f"The model needs a column for each feature, and there is none for {listed(absent)}. "
            "Add what is lacking; its cells may be empty."
            + (f" Columns that match no feature: {listed(spare)}." if spare else "")
            + source.header_hint()
        )
    return list(places.values())
