"""Further rows with their targets, read as a training table was: to test, prune or evaluate."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from dtcore.errors import DataError, counted, listed, quote
from dtcore.model.features import Feature, Label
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
    names = [feature.name for feature in (*like.features, like.target)]
    for source in open_parts(data, options, names):
        has_weights = options.weight is not None and source.find(options.weight) is not None
        weight = options.weight if has_weights else None
        labelling = Labelling(like.features, like.target, options.loss, weight, exposure)
        parts.append(read_part(source, labelling))
    unknown = Counter(
        label for part in parts for label in part.rows.unseen.get(like.target.name, {}).values()
    )
    zero_exposure = sum((part.zero_exposure for part in parts), ZeroExposure())
    table = Table(
        like.features,
        like.target,
        np.hstack([part.rows.values[:-1] for part in parts]),
        np.concatenate([part.y for part in parts]),
        np.concatenate([part.weight for part in parts]),
        notes=zero_exposure.notes() + unknown_class_notes(dict(unknown.most_common())),
    )
    if np.isnan(table.y).all():
        raise DataError(f"The target {quote(like.target.name)} must have values, but has none.")
    check_classes(like.target, unknown, int(np.count_nonzero(~np.isnan(table.y))))
    check_total(table.weight, options.weight or exposure)
    return table.take(table.weight > 0)


def check_classes(target: Feature, unknown: Counter[Label], n_rows: int) -> None:
    """Refuse labelled rows if they all have `unknown` classes, which no tree could get right."""
    if unknown.total() == n_rows:
        raise DataError(
            f"No row has a class that training saw. The target {quote(target.name)} holds "
            f"{listed(list(unknown))}, and the classes are {listed(target.categories)}. "
            "Spell them alike."
        )


def unknown_class_notes(unknown: Mapping[Label, int]) -> list[str]:
    """What to say of the classes that training never saw, given the rows of each."""
    if not unknown:
        return []
    return [
        f"Counted as wrong: {counted(sum(unknown.values()), 'row')} of a class that the "
        f"model does not have, such as {quote(next(iter(unknown)))}."
    ]


def _load(source: Source, name: str | None, purpose: str) -> Column | None:
    return None if name is None else source.load(source.require(name, purpose))
