"""Which tensor holds which feature."""

from typing import Any

from dtcore.errors import counted, listed, quote
from dtcore.model.answers import Json
from dtcore.model.blocks import Sheet, as_json
from dtcore.model.features import Feature, Kind
from dtcore.model.rows import unknown_warning
from dtserve.errors import ApiError
from dtserve.prediction import Columns, check_row_count
from dtserve.served import Served
from dtserve.settings import Settings
from dtserve.v2.tensors import Tensor

_LABEL_DATATYPES = {str: "BYTES", bool: "BOOL", int: "INT64", float: "FP64"}
_MOST_LISTED = 10


def datatype(feature: Feature) -> str:
    """What holds any value of a feature or a target exactly."""
    if feature.categories:
        if type(highest := feature.categories[-1]) is int and highest >= 2**63:
            return "UINT64"
        return _LABEL_DATATYPES[type(feature.categories[0])]
    return "FP64" if feature.kind is Kind.NUMERIC else "BYTES"


def describe_inputs(served: Served) -> list[Json]:
    return [
        {"name": feature.name, "datatype": datatype(feature), "shape": [-1]}
        for feature in served.tree.features
    ]


def columns(
    served: Served, described: Served, tensors: list[Tensor], settings: Settings
) -> tuple[Columns, list[str]]:
    """The rows in one tensor for each feature, or in one for all, and any warnings.

    Args:
        described: The version whose `inputs` the caller was told of. That is never a canary.
    """
    names = [feature.name for feature in served.tree.features]
    if not names:
        raise ApiError("invalid_features", f"No tensor fits: {_needs(served, 0)}. Use /predict.")
    by_name: dict[str, Tensor] = {}
    for tensor in tensors:
        if by_name.setdefault(tensor.name, tensor) is not tensor:
            raise tensor.invalid("is given twice")
    named, unknown = served.match_names(by_name)
    extras = _extras(served, by_name) | _extras(described, by_name) if tensors[1:] else set()
    first, *others = [tensor for tensor in tensors if tensor.name not in extras] or tensors
    is_feature = any(named.get(name) is first for name in names)
    if not others and len(first.shape) == 2 and not (is_feature and first.shape[1] == 1):
        check_row_count(first.shape[0], settings.max_rows)
        sheet = _unstacked(first, described)
        ids = _ids(served, named, first.shape[0]) if extras else None
        if described is served:
            return Columns(names, sheet, ids), []
        described_names = (feature.name for feature in described.tree.features)
        found, _ = served.match_names(dict(zip(described_names, sheet, strict=True)))
        if absent := [name for name in names if name not in found]:
            raise first.invalid(f"lacks {_listed(absent)}: {_needs(served, len(names))}")
        return Columns(names, [found[name] for name in names], ids), []

    if absent := [name for name in names if name not in named]:
        raise ApiError(
            "invalid_features",
            f"There is no input for {_listed(absent)}: {_needs(served, len(names))}. Send one "
            f"tensor for each, by name, or one of shape [rows, {len(names)}] for all.",
        )
    if unknown and settings.strict:
        raise ApiError("invalid_features", f"Unknown features: {_listed(unknown)}.")
    ordered: list[Tensor] = [named[name] for name in names]
    n_rows = ordered[0].shape[0]
    check_row_count(n_rows, settings.max_rows)
    for tensor in ordered:
        _check_column(tensor, n_rows)
    warnings = [unknown_warning(unknown)] if unknown else []
    cells = [tensor.cells() for tensor in ordered]
    return Columns(names, cells, _ids(served, named, n_rows)), warnings


def _extras(served: Served, by_name: dict[str, Tensor]) -> set[str]:
    """The names of the tensors that a version knows as no features, such as its id column."""
    named = served.match_names(by_name)[0] if served.extras else {}
    return {named[name].name for name in served.extras if name in named}


def _check_column(tensor: Tensor, n_rows: int) -> None:
    if tensor.shape not in ([n_rows], [n_rows, 1]):
        raise tensor.invalid(
            f"has shape {tensor.shape}, but each feature needs one value for each row: "
            f"[{n_rows}] or [{n_rows}, 1]"
        )


def _ids(served: Served, named: dict[str, Tensor], n_rows: int) -> tuple[str, list[Any]] | None:
    """The model's id column and its cells, if a tensor holds them."""
    if (name := served.tree.row_id) is None or name not in named:
        return None
    tensor = named[name]
    _check_column(tensor, n_rows)
    if tensor.datatype in ("FP16", "FP32"):
        raise tensor.invalid(f"is {tensor.datatype}, which rounds ids. Send INT64 or BYTES")
    return name, as_json(tensor.cells())


def _unstacked(tensor: Tensor, described: Served) -> Sheet:
    names = [feature.name for feature in described.tree.features]
    if tensor.shape[1] != len(names):
        raise tensor.invalid(
            f"has rows of {tensor.shape[1]:,}, but {_needs(described, len(names))} "
            f"in this order: {_listed(names)}"
        )
    cells = tensor.cells()
    if isinstance(cells, list):
        return [cells[index :: len(names)] for index in range(len(names))]
    return cells.reshape(-1, len(names)).T


def _needs(served: Served, n_features: int) -> str:
    features = counted(n_features, "feature")
    return f"model {quote(served.name)}, version {served.version}, has {features}"


def _listed(names: list[str]) -> str:
    return listed(names, _MOST_LISTED)
