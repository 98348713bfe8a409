"""The tensors that a model answers with."""

from io import BytesIO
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
from dtserve.v2.inputs import datatype

_AS_TEXT = {"parameters": {"content_type": "str"}}  # or MLServer's codecs give bytes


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


def choose_outputs(served: Served, requested: list[str]) -> dict[str, Json]:
    """Those that were asked for, or else the prediction alone."""
    known = describe_outputs(served)
    for name in requested:
        if name not in known:
            hint = suggest(name, known) or f" It has {', '.join(map(quote, known))}."
            message = f"Model {quote(served.name)} has no output {quote(name)}.{hint}"
            raise ApiError("invalid_request", message)
    return {name: known[name] for name in requested or ["prediction"]}


def infer(request: Answered, outputs: dict[str, Json], limit: int) -> list[Json]:
    """Answer the rows. Ids that were sent come back last, unless they were asked for elsewhere."""
    sent = request.sent
    has_ids = isinstance(sent, Columns) and sent.ids is not None
    if "row_id" in outputs and not has_ids:
        column = quote(request.served.tree.row_id)
        raise ApiError("invalid_request", f"The output 'row_id' needs the input {column}.")
    found = _answers(request, {k: v for k, v in outputs.items() if k != "row_id"}, limit)
    if has_ids:
        place = list(outputs).index("row_id") if "row_id" in outputs else len(found)
        found.insert(place, _row_ids(request.row_ids(range(len(sent)))))
    return found


def _row_ids(ids: list[RowId]) -> Json:
    """A tensor has one datatype, so the ids are numbers only if all of them are."""
    output = {"name": "row_id", "shape": [len(ids)]}
    numbers = [each for each in ids if type(each) is int]
    if len(numbers) == len(ids) > 0 and max(numbers) < 2**63:
        return output | {"datatype": "INT64", "data": ids}
    texts = ["" if each is None else str(each) for each in ids]
    return output | {"datatype": "BYTES", **_AS_TEXT, "data": texts}


def _answers(request: Answered, outputs: dict[str, Json], limit: int) -> list[Json]:
    """Write each output's flat `data` part by part."""
    written = {name: BytesIO() for name in outputs}
    for part in predict(request):
        for name, data in written.items():
            data.write(b"," if data.tell() else b"")
            elements = _elements(request.served, part, name)
            data.write(orjson.dumps(elements, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1])
        check_answer_size(sum(data.tell() for data in written.values()), limit)
    return [
        output
        | (_AS_TEXT if output["datatype"] == "BYTES" else {})
        | {
            "shape": [len(request.sent), *output["shape"][1:]],
            "data": orjson.Fragment(b"[%b]" % written.pop(name).getvalue()),
        }
        for name, output in outputs.items()
    ]


def _elements(served: Served, part: Part, name: str) -> Any:
    """One output's elements for a part's rows: a list, or an array of numbers or booleans."""
    alone = [answer[name] for answer in part.alone.values()]
    if name == "path":
        paths = served.templates.explained(
            part.leaves, part.rows, part.shown, part.detours, path_only=True
        )
        return list(map(bytes.decode, part.merge(paths, list(map(orjson.dumps, alone)))))
    if name == "probabilities":
        alone = [list(by_class.values()) for by_class in alone]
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
