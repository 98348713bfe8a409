"""The tensors that a model answers with."""

from collections.abc import Collection
from itertools import chain
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from dtcore.errors import quote, suggest
from dtcore.model.answers import Json
from dtcore.model.block_walk import Ends
from dtcore.model.row_ids import RowId
from dtserve.errors import ApiError
from dtserve.observers import Answered
from dtserve.prediction import Columns, Part, check_answer_size, predict
from dtserve.served import Served
from dtserve.v2.body import Inference
from dtserve.v2.encoding import Elements, Output
from dtserve.v2.inputs import datatype


def describe_outputs(served: Served) -> dict[str, Json]:
    tree = served.tree
    spread = ("probabilities", [-1, len(tree.classes)]) if tree.classes else ("std", [-1])
    outputs = [
        ("prediction", [-1], datatype(tree.target)),
        (*spread, "FP64"),
        ("leaf", [-1], "INT64"),
        ("path", [-1], "BYTES"),
        *([] if tree.row_id is None else [("row_id", [-1], "BYTES")]),
    ]
    return {name: {"name": name, "datatype": kind, "shape": shape} for name, shape, kind in outputs}


def choose_outputs(served: Served, requested: Collection[str]) -> dict[str, Json]:
    """Those that were asked for, or else all. Ids come back only if they are sent."""
    known = describe_outputs(served)
    for name in requested:
        if name not in known:
            hint = suggest(name, known) or f" It has {', '.join(map(quote, known))}."
            message = f"Model {quote(served.name)} has no output {quote(name)}.{hint}"
            raise ApiError("invalid_request", message)
    return {name: known[name] for name in requested or [n for n in known if n != "row_id"]}


def infer(
    request: Answered, wanted: dict[str, Json], asked: Inference, limit: int
) -> tuple[list[Json], list[bytes]]:
    """The outputs, and the binary ones' elements. Ids come last, unless asked for elsewhere."""
    served, sent = request.served, request.sent
    has_ids = isinstance(sent, Columns) and sent.ids is not None
    if "row_id" in wanted and not has_ids:
        column = quote(served.tree.row_id)
        raise ApiError("invalid_request", f"The output 'row_id' needs the input {column}.")
    outputs = {
        name: Output(description, asked.outputs.get(name, asked.binary))
        for name, description in wanted.items()
        if name != "row_id"
    }
    for part in predict(request):
        n_bytes = 0
        for name, output in outputs.items():
            output.write(_elements(served, part, name))
            n_bytes += output.n_bytes
        check_answer_size(n_bytes, limit)
    if has_ids:
        ids = request.row_ids(range(len(sent)))
        outputs["row_id"] = _row_ids(ids, asked.outputs.get("row_id", asked.binary))
    raw: list[bytes] = []
    return [outputs[name].finish(len(sent), raw) for name in wanted | outputs], raw


def _row_ids(ids: list[RowId], binary: bool) -> Output:
    """A tensor has one datatype, so the ids are numbers only if all of them are."""
    numbers = [each for each in ids if type(each) is int]
    fit = len(numbers) == len(ids) > 0 and max(numbers) < 2**63
    description = {"name": "row_id", "datatype": "INT64" if fit else "BYTES", "shape": [-1]}
    output = Output(description, binary)
    output.write(ids if fit else ["" if each is None else str(each) for each in ids])
    return output


def _elements(served: Served, part: Part, name: str) -> Elements:
    """One output's elements for a part's rows: a list, or an array of numbers or booleans."""
    alone = [answer[name] for answer in part.alone.values()]
    if name == "path":
        paths = served.templates.explained(
            part.leaves, part.rows, part.shown, part.detours, path_only=True
        )
        return list(map(bytes.decode, part.merge(paths, list(map(orjson.dumps, alone)))))
    if name == "probabilities":
        alone = [list(by_class.values()) for by_class in alone]
    if not len(part.rows):
        return list(chain.from_iterable(alone)) if name == "probabilities" else alone
    elements = _at_leaves(served, part.leaves, name)
    if alone:
        short_cut = elements
        elements = np.empty((len(short_cut) + len(alone), *short_cut.shape[1:]), short_cut.dtype)
        elements[part.rows], elements[list(part.alone)] = short_cut, alone
    return elements.tolist() if elements.dtype == object else elements.ravel()


def _at_leaves(served: Served, leaves: Ends, name: str) -> NDArray[Any]:
    if name == "leaf":
        return leaves
    if name == "prediction":
        return served.node_predictions.take(leaves)
    return served.tree.stats.std[leaves] if name == "std" else served.tree.stats.value[leaves]
