"""All of a model file but its nodes: the columns, the rules of use and the record of training."""

import math
import re
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any

from dtcore.errors import ModelError, counted, quote
from dtcore.model.features import Feature, Kind, Label, Task
from dtcore.model.format.checks import NUMBERS, Fields, show, within, wrong
from dtcore.model.format.values import read_level, read_value, write_value
from dtcore.model.tree import Provenance, Tree

SHA256 = re.compile("[0-9a-f]{64}")

_DEEPEST_NOTES = 8
_KINDS = {kind.value: kind for kind in Kind}


def write_header(tree: Tree) -> dict[str, Any]:
    header: dict[str, Any] = {
        "task": tree.task.value,
        "target": _write_feature(tree.target),
        "features": [_write_feature(feature) for feature in tree.features],
    }
    if tree.event is not None:
        header["event"] = tree.classes[tree.event]
    columns = {"exposure": tree.exposure, "row_id": tree.row_id}
    header |= {key: name for key, name in columns.items() if name is not None}
    if tree.cutoff is not None:
        chosen, least = tree.cutoff
        header["cutoff"] = {"class": tree.classes[chosen], "probability": float(least)}
    if tree.fixed:
        header["fixed"] = tree.fixed
    training = dict(vars(tree.provenance))
    if not tree.provenance.baseline:
        del training["baseline"]
    return header | {"training": training}


def read_header(fields: Fields, version: int) -> dict[str, Any]:
    """The fields of a Tree other than `nodes` and `stats`."""
    task = fields.choice("task", list(Task))
    target = _read_feature(fields.take("target"), "Target", version)
    if target.nominal != (task == Task.CLASSIFICATION):
        raise ModelError(f"The task is {task}, but the target is {target.kind}.")
    if target.nominal and not target.categories:
        raise ModelError("The target has no classes.")

    features = tuple(
        _read_feature(entry, f"Feature {index}", version)
        for index, entry in enumerate(fields.items("features"))
    )
    names = [feature.name for feature in features]
    _refuse_repeats(names, "feature")
    fixed = fields.texts("fixed")
    if unknown := set(fixed).difference(names):
        raise ModelError(f"'fixed' lists {quote(min(unknown))}, which is not a feature.")

    cutoff = _read_cutoff(fields.take("cutoff"), target) if "cutoff" in fields else None
    provenance = _read_provenance(fields.take("training"), target)
    header = {
        "features": features,
        "target": target,
        "provenance": provenance,
        "cutoff": cutoff,
        "fixed": fixed,
    }
    return header if version == 1 else header | _read_roles(fields, target, names)


def _read_roles(fields: Fields, target: Feature, features: list[str]) -> dict[str, Any]:
    """The event, and the columns that are no features."""
    roles: dict[str, Any] = {
        key: fields.typed(key, str) for key in ("exposure", "row_id") if key in fields
    }
    for key, name in roles.items():
        if name in features:
            raise ModelError(f"{key!r} names {quote(name)}, which is a feature.")
    if target.nominal and "exposure" in roles:
        raise ModelError("'exposure' is for regression, but the target has classes.")
    if "event" in fields:
        with within("Event"):
            roles["event"] = read_level(target, fields.take("event"))
    return roles


def _write_feature(feature: Feature) -> dict[str, Any]:
    entry: dict[str, Any] = {"name": feature.name, "kind": feature.kind.value}
    if feature.kind is Kind.CATEGORICAL:
        entry["categories"] = feature.categories
    values = {"min": feature.low, "max": feature.high, "typical": feature.typical}
    entry |= {key: write_value(feature, v) for key, v in values.items() if v is not None}
    optional = {
        "whole": feature.whole,
        "n_missing": feature.n_missing,
        "missing_tokens": feature.missing_tokens,
        "keep_case": feature.keep_case,
        "decimal_mark": feature.decimal_mark,
        "date_order": feature.date_order,
        "open": feature.open,
    }
    return entry | {key: value for key, value in optional.items() if value}


def _read_feature(entry: Any, place: str, version: int) -> Feature:
    name = None
    try:
        fields = Fields(entry)
        name = fields.typed("name", str)
        kind = _KINDS[fields.choice("kind", _KINDS)]
        feature = Feature(
            name,
            kind,
            _read_categories(fields, kind),
            whole=fields.typed("whole", bool, False),
            n_missing=fields.whole("n_missing", default=0),
            missing_tokens=fields.texts("missing_tokens"),
            keep_case=fields.typed("keep_case", bool, False),
            decimal_mark=fields.choice("decimal_mark", (".", ","), None),
            date_order=fields.choice("date_order", ("ymd", "dmy", "mdy"), None),
            open=version > 1 and fields.typed("open", bool, False),
        )
        if feature.open and (kind is not Kind.CATEGORICAL or feature.categories):
            raise ModelError("'open' is for a categorical feature that lists no categories.")
        seen: dict[str, Any] = {}
        if not feature.nominal and ("min" in fields or "max" in fields):
            seen["low"] = read_value(feature, "min", fields.take("min"))
            seen["high"] = read_value(feature, "max", fields.take("max"))
            if seen["low"] > seen["high"]:
                raise ModelError("'min' is above 'max'.")
        if "typical" in fields:
            seen["typical"] = read_value(feature, "typical", fields.take("typical"))
        fields.finish()
    except ModelError as error:
        named = place if name is None else f"{place} ({quote(name)})"
        raise ModelError(f"{named}: {error}") from None
    return replace(feature, **seen)


def _read_categories(fields: Fields, kind: Kind) -> tuple[Label, ...]:
    if kind is not Kind.CATEGORICAL:
        return (False, True) if kind is Kind.BOOLEAN else ()
    labels = fields.items("categories")
    types = set(map(type, labels))
    if types == NUMBERS:  # JSON tools write 2.0 as 2
        labels = list(map(float, labels))
    elif len(types) > 1 or not types <= {str, bool, *NUMBERS}:
        raise ModelError("'categories' must be all text, all numbers or all booleans.")
    _refuse_repeats(labels, "category")
    return tuple(labels)


def _refuse_repeats(values: Iterable[Hashable], what: str) -> None:
    for value, count in Counter(values).items():
        if count > 1:
            raise ModelError(f"The {what} {quote(value)} is listed more than once.")


@within("Cutoff")
def _read_cutoff(entry: Any, target: Feature) -> tuple[int, float]:
    fields = Fields(entry)
    cutoff = read_level(target, fields.take("class")), fields.number("probability", 0, 1)
    fields.finish()
    return cutoff


@within("Training")
def _read_provenance(entry: Any, target: Feature) -> Provenance:
    fields = Fields(entry)
    provenance = Provenance(
        algorithm=fields.typed("algorithm", str),
        prune=fields.typed("prune", str),
        criterion=fields.typed("criterion", str),
        rows=fields.whole("rows"),
        data_sha256=fields.typed("data_sha256", str),
        options=_read_notes(fields, "options"),
        method=_read_notes(fields, "method"),
        ignored=[_read_ignored(column) for column in fields.items("ignored")],
        scores=_read_figures(fields.take("scores"), "scores"),
        scoring=_read_notes(fields, "scoring"),
        pruning_path=[_read_figures(step, "pruning_path") for step in fields.items("pruning_path")],
        baseline=_read_baseline(fields, target),
    )
    fields.finish()
    # These two options define the tree's loss.
    options = Fields(dict(provenance.options))
    for key, low, high in (("power", 1, 2), ("quantile", 0, 1)):
        if key in options:
            options.number(key, low, high)
    # A tree that was imported from another library has no data to hash.
    if provenance.data_sha256 and not SHA256.fullmatch(provenance.data_sha256):
        raise wrong("data_sha256", "64 hexadecimal digits", provenance.data_sha256)
    return provenance


def _read_baseline(fields: Fields, target: Feature) -> list[float]:
    baseline, size = fields.items("baseline", []), len(target.categories) or 1
    if baseline and (len(baseline) != size or not set(map(type, baseline)) <= NUMBERS):
        raise ModelError(f"'baseline' must hold {counted(size, 'number')}.")
    return list(map(float, baseline))


def _read_notes(fields: Fields, key: str) -> dict[str, Any]:
    """An object of any content, but shallow enough to be printed and sent on."""
    notes = fields.typed(key, dict)
    layer: list[Any] = [notes]
    for _ in range(_DEEPEST_NOTES):
        groups = (value.values() if type(value) is dict else value for value in layer)
        layer = [value for group in groups for value in group if type(value) in (dict, list)]
    if layer:
        raise ModelError(f"{key!r} is nested more than {_DEEPEST_NOTES} deep.")
    return notes


@within("'ignored'")
def _read_ignored(entry: Any) -> dict[str, str]:
    fields = Fields(entry)
    column = {key: fields.typed(key, str) for key in ("name", "reason")}
    fields.finish()
    return column


def _read_figures(figures: Any, key: str) -> dict[str, float]:
    """Numbers by name. One that is undefined, such as the R² of a constant, is null in a file."""
    if type(figures) is not dict:
        raise ModelError(f"{key!r} must hold numbers by name, not {show(figures)}.")
    for name, figure in figures.items():
        if figure is not None and type(figure) not in NUMBERS:
            raise ModelError(f"{quote(name)} in {key!r} must be a number, not {show(figure)}.")
    return {name: math.nan if figure is None else figure for name, figure in figures.items()}
