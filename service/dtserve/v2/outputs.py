"""The tensors that a model answers with."""

from io import BytesIO
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from dtcore.errors import quote, suggest
from dtcore.model.answers import Json
from dtcore.model.block_walk import Ends
from dtserve.errors import ApiError
from dtserve.observers import Answered
from dtserve.prediction import Part, check_answer_size, predict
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
    """Answer the rows, and write each output's flat `data` part by part."""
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
