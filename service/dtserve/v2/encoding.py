"""An answer's tensors as bytes: in its JSON, or after it as the binary extension has them."""

from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from dtcore.model.answers import Json
from dtserve.v2.tensors import DTYPES, LENGTH_BYTES

Elements = list[Any] | NDArray[Any]


class Output:
    """One tensor, which is written part by part."""

    def __init__(self, description: Json, binary: bool) -> None:
        self._description = description
        self._datatype = description["datatype"]
        self._binary = binary
        self._pieces: list[bytes] = []
        self.n_bytes = 0

    def write(self, elements: Elements) -> None:
        piece = _packed(elements, self._datatype) if self._binary else _listed(elements)
        self._pieces.append(piece)
        self.n_bytes += len(piece)

    def finish(self, n_rows: int, raw: list[bytes]) -> Json:
        """Its entry in the JSON. Binary elements are added to `raw`."""
        entry: Json = self._description | {"shape": [n_rows, *self._description["shape"][1:]]}
        pieces, self._pieces = self._pieces, []
        if self._datatype == "BYTES":
            entry["parameters"] = {"content_type": "str"}  # or MLServer's codecs give bytes
        if self._binary:
            raw += pieces
            entry.setdefault("parameters", {})["binary_data_size"] = self.n_bytes
        else:
            entry["data"] = orjson.Fragment(b"[%b]" % b",".join(pieces))
        return entry


def _listed(elements: Elements) -> bytes:
    return orjson.dumps(elements, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1]


def _packed(elements: Elements, datatype: str) -> bytes:
    if datatype != "BYTES":
        return np.asarray(elements, DTYPES[datatype]).tobytes()
    return b"".join(
        [len(text).to_bytes(LENGTH_BYTES, "little") + text for text in map(str.encode, elements)]
    )
