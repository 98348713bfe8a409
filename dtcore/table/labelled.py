"""Further rows with their targets, read as a training table was: for testing or pruning."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dtcore.errors import DataError, quote
from dtcore.model.features import Feature
from dtcore.table.encode import encode
from dtcore.table.opening import open_source
from dtcore.table.rows import encode_rows
from dtcore.table.table import Table
from dtcore.table.target import read_weights


def read_labelled(
    data: Any, features: Sequence[Feature], target: Feature, weight_column: str | None
) -> Table:
    """The rows that have a target and a weight above 0. Without the weight column, each weighs 1.

    A class that training never saw gets the level after the last, so every answer to it is wrong.
    """
    source = open_source(data)
    rows = encode_rows(source, features)
    encoded = encode(source.load(source.require(target.name, "to be the target")), target)
    y = np.array(encoded.values, np.float64)
    y[list(encoded.unseen)] = len(target.categories)
    kept = ~np.isnan(y)
    if not kept.any() or np.isinf(y).any():
        raise DataError(f"The target {quote(target.name)} must have values, and only finite ones.")
    weight = np.ones(len(y))
    if weight_column is not None and (at := source.find(weight_column)) is not None:
        weight = read_weights(source.load(at), kept, [])
    return Table(tuple(features), target, rows.values, y, weight).take(kept & (weight > 0))
