"""Further rows with their targets, read as a training table was: for testing or pruning."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dtcore.errors import DataError, quote
from dtcore.model.features import Feature
from dtcore.model.nodes import Floats
from dtcore.options import Options
from dtcore.table.encode import encode
from dtcore.table.opening import open_parts
from dtcore.table.rows import encode_rows
from dtcore.table.source import Source
from dtcore.table.table import Table
from dtcore.table.target import check_total, read_weights


def read_labelled(
    data: Any, features: Sequence[Feature], target: Feature, options: Options
) -> Table:
    """The rows that have a target and a weight above 0. Without the weight column, each weighs 1.

    A class that training never saw gets the level after the last, so every answer to it is wrong.
    """
    parts = [_read(part, features, target, options.weight) for part in open_parts(data, options)]
    values, y, weight = (np.concatenate(each, axis=-1) for each in zip(*parts, strict=True))
    kept = ~np.isnan(y)
    if not kept.any() or np.isinf(y).any():
        raise DataError(f"The target {quote(target.name)} must have values, and only finite ones.")
    check_total(weight[kept], options.weight)
    return Table(tuple(features), target, values, y, weight).take(kept & (weight > 0))


def _read(
    source: Source, features: Sequence[Feature], target: Feature, weight_column: str | None
) -> tuple[Floats, Floats, Floats]:
    rows = encode_rows(source, features)
    encoded = encode(source.load(source.require(target.name, "to be the target")), target)
    y = np.array(encoded.values, np.float64)
    y[list(encoded.unseen)] = len(target.categories)
    at = None if weight_column is None else source.find(weight_column)
    weight = np.ones(len(y)) if at is None else read_weights(source.load(at), ~np.isnan(y))
    return rows.values, y, weight
