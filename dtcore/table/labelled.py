"""Further rows with their targets, read as a training table was: to test, prune or evaluate."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dtcore.errors import DataError, quote
from dtcore.model.features import Feature
from dtcore.model.loss import Loss
from dtcore.model.nodes import Floats
from dtcore.options import Options
from dtcore.table.columns import Column
from dtcore.table.opening import open_parts
from dtcore.table.rows import Rows, encode_rows
from dtcore.table.source import Source
from dtcore.table.table import LARGEST_TARGET, Table
from dtcore.table.weights import ZeroExposure, check_domain, check_total, weigh


class Labelling(NamedTuple):
    """What to read: the columns, and the loss that the target must suit."""

    features: Sequence[Feature]
    target: Feature
    loss: Loss
    weight: str | None
    exposure: str | None


class Labelled(NamedTuple):
    """Rows, whose last column is the target as written, and what `Weighed` holds of them.

    `y` is NaN in a row without a target. A class that training never saw gets the level after the
    last, so every answer to it is wrong.
    """

    rows: Rows
    y: Floats
    weight: Floats
    exposure: Floats | None
    zero_exposure: ZeroExposure


def read_part(source: Source, labelling: Labelling) -> Labelled:
    """Every row of a source, which must have all the columns."""
    features, target, loss, weight, exposure = labelling
    column = source.load(source.require(target.name, "to be the target"))
    rows = encode_rows(source, [*features, target])
    y = rows.columns[-1].copy()
    y[list(rows.unseen.get(target.name, {}))] = len(target.categories)
    if (huge := np.abs(y) > LARGEST_TARGET).any():
        raise DataError(
            f"The target {quote(target.name)} must be finite and within ±{LARGEST_TARGET:g}, but "
            f"{column.holds(int(huge.argmax()))}. Correct or empty the cell."
        )
    weighed = weigh(
        y, _load(source, weight, "for --weight"), _load(source, exposure, "to be the exposure")
    )
    check_domain(column, weighed, loss)
    return Labelled(rows, *weighed)


def read_labelled(data: Any, like: Table, options: Options) -> Table:
    """The rows that have a target and a weight above 0. Without the weight column, each has 1."""
    exposure, parts = like.columns.get("exposure"), []
    for source in open_parts(data, options):
        has_weights = options.weight is not None and source.find(options.weight) is not None
        weight = options.weight if has_weights else None
        labelling = Labelling(like.features, like.target, options.loss, weight, exposure)
        parts.append(read_part(source, labelling))
    table = Table(
        like.features,
        like.target,
        np.hstack([part.rows.values[:-1] for part in parts]),
        np.concatenate([part.y for part in parts]),
        np.concatenate([part.weight for part in parts]),
        notes=sum((part.zero_exposure for part in parts), ZeroExposure()).notes(),
    )
    if np.isnan(table.y).all():
        raise DataError(f"The target {quote(like.target.name)} must have values, but has none.")
    check_total(table.weight, options.weight or exposure)
    return table.take(table.weight > 0)


def _load(source: Source, name: str | None, purpose: str) -> Column | None:
    return None if name is None else source.load(source.require(name, purpose))
