"""Columns of Python values, as workbooks and JSON hold them, as Polars series."""

import json
from collections.abc import Sequence, Set
from datetime import date, datetime
from typing import Any

import polars as pl

_DTYPES: dict[frozenset[type], pl.DataType] = {
    frozenset({bool}): pl.Boolean(),
    frozenset({int}): pl.Int64(),
    frozenset({float}): pl.Float64(),
    frozenset({int, float}): pl.Float64(),
    frozenset({date}): pl.Date(),
    frozenset({datetime}): pl.Datetime(),
}


def type_of(value: Any) -> type:
    """A value's type. An integer beyond 64 bits counts as text, which loses no digit."""
    return str if type(value) is int and abs(value) >= 2**63 else type(value)


def as_series(name: str, values: Sequence[Any], types: Set[type]) -> pl.Series:
    """The values in the type that the whole column has, or as text if it has several."""
    if types <= {str, type(None)} and int not in set(map(type, values)):
        return pl.Series(name, values, pl.String)
    if dtype := _DTYPES.get(frozenset(types - {type(None)})):
        return pl.Series(name, values, dtype, strict=False)
    return pl.Series(name, [None if v is None else as_text(v) for v in values], pl.String)


def as_text(value: Any) -> str:
    is_json = isinstance(value, bool | list | dict)
    return json.dumps(value, ensure_ascii=False) if is_json else str(value)
