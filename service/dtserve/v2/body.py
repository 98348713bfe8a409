"""From the bytes of a request for inference to its checked parts."""

import re
from io import BytesIO
from typing import Any, NamedTuple
from wsgiref.types import WSGIEnvironment

from dtcore.errors import quote
from dtcore.model.nodes import Floats
from dtserve.errors import ApiError
from dtserve.messages import read_body
from dtserve.v2.numbers import parse_request
from dtserve.v2.schema import check_request
from dtserve.v2.tensors import Tensor

# All up to an N outside a string, and from there to the next string. Nothing is read twice.
_UP_TO_NAN = re.compile(rb'((?:"(?:[^"\\]++|\\.)*+"?|[^"N]++){0,4096}+)([^"]*+)', re.DOTALL)


class Inference(NamedTuple):
    """A checked request, but for its tensors' elements."""

    id: str | None
    inputs: list[Tensor]
    outputs: dict[str, bool]  # whether each that is named is wanted in binary
    binary: bool  # whether the others are
    unseen: str
    key: str | int | None


def read_inference(environ: WSGIEnvironment, limit: int) -> Inference:
    """Read the body, whatever its Content-Type says."""
    body = read_body(environ, limit)
    n_json = _json_length(environ.get("HTTP_INFERENCE_HEADER_CONTENT_LENGTH"), len(body))
    sent, arrays = parse_request(_nan_as_null(body[:n_json]), limit)
    check_request(sent)
    parameters = sent.get("parameters") or {}
    binary = parameters.get("binary_data_output", False)
    return Inference(
        sent.get("id"),
        _tensors(sent["inputs"], arrays, memoryview(body)[n_json:]),
        {
            output["name"]: (output.get("parameters") or {}).get("binary_data", binary)
            for output in sent.get("outputs") or ()
        },
        binary,
        parameters.get("unseen", "reject"),
        parameters.get("key"),
    )


def _json_length(header: str | None, n_bytes: int) -> int:
    if header is None:
        return n_bytes
    if not re.fullmatch("[0-9]{1,20}", header) or int(header) > n_bytes:
        raise _bad(
            "Inference-Header-Content-Length must be the length of the JSON that opens the "
            f"body's {n_bytes:,} bytes, not {quote(header)}."
        )
    return int(header)


def _nan_as_null(text: bytes) -> bytes:
    """tritonclient writes a missing value as a bare NaN, which is not JSON."""
    if b"N" not in text or b"NaN" not in text:  # one byte is found far faster than three
        return text
    mended = BytesIO()
    for match in _UP_TO_NAN.finditer(text):
        mended.write(match[1])
        mended.write(match[2].replace(b"NaN", b"null"))
    return mended.getvalue()


def _tensors(
    inputs: list[dict[str, Any]], arrays: dict[int, Floats], raw: memoryview
) -> list[Tensor]:
    """The inputs, the binary ones each with its run of the bytes that follow the JSON."""
    tensors, n_claimed = [], 0
    for index, sent in enumerate(inputs):
        data, size = sent.get("data"), (sent.get("parameters") or {}).get("binary_data_size")
        tensor = Tensor(
            sent["name"], sent["datatype"], sent["shape"], arrays.get(index, data or [])
        )
        if (data is None and size is None) or (len(tensor.data) and size is not None):
            raise tensor.invalid("must have either 'data' or the parameter 'binary_data_size'")
        if size is not None:
            tensor = tensor._replace(data=raw[n_claimed : n_claimed + size])
            n_claimed += size
        tensors.append(tensor)
    if n_claimed != len(raw):
        raise _bad(
            f"The inputs' binary_data_size comes to {n_claimed:,} bytes, but {len(raw):,} follow "
            "the JSON, whose length is in the header Inference-Header-Content-Length."
        )
    return tensors


def _bad(message: str) -> ApiError:
    return ApiError("bad_request", message)
