"""Fuzz the binary tensor reader: any request for inference gives strict JSON and no 5xx.

pip install atheris && python -m tests.fuzz.tensor_reader -max_total_time=600 -timeout=10
"""

import logging
import sys
import warnings
from tempfile import TemporaryDirectory

import atheris
import orjson

with atheris.instrument_imports(include=["dtcore.model", "dtserve"]):
    from dtcore.store import Store
    from dtserve import create_app
    from dtserve.v2.tensors import DTYPES
    from tests import trees

DATATYPES = [*DTYPES, "BYTES"]
TREES = {"one": trees.chain(5), "loans": trees.loans(), "mixed": trees.random_tree(1)}
OUTPUTS = [{"name": name} for name in ("prediction", "leaf", "path")]


def draw_tensor(draw, name, shape):
    """An input and its bytes. Most have the right size, or few would get past the first check."""
    datatype, size = draw.PickValueInList(DATATYPES), shape[0] * shape[-1] ** (len(shape) - 1)
    if not draw.ConsumeIntInRange(0, 15):
        raw = draw.ConsumeBytes(draw.ConsumeIntInRange(0, 64))
        shape = [draw.ConsumeInt(draw.ConsumeIntInRange(1, 8)) for _ in shape[: len(raw) % 3]]
    elif datatype == "BYTES":
        words = [b"own", b"red", b"2020-01-01", draw.ConsumeBytes(4)]
        texts = [draw.PickValueInList(words) for _ in range(size)]
        raw = b"".join(len(text).to_bytes(4, "little") + text for text in texts)
    else:
        n_bytes = size * int(DTYPES[datatype][-1])
        raw = ((draw.ConsumeBytes(min(n_bytes, 32)) or b"\0") * n_bytes)[:n_bytes]
    tensor = {"name": name, "datatype": datatype, "shape": shape}
    return tensor | {"parameters": {"binary_data_size": len(raw)}}, raw


def check(data):
    draw = atheris.FuzzedDataProvider(data)
    model, n_rows = draw.PickValueInList(list(TREES)), draw.PickValueInList([1, 0, 2, 30])
    names = [feature.name for feature in TREES[model].features]
    if draw.ConsumeBool():
        drawn = [draw_tensor(draw, "rows", [n_rows, len(names)])]
    else:
        drawn = [draw_tensor(draw, name, [n_rows]) for name in names]
    inputs, raws = zip(*drawn, strict=True)
    head = orjson.dumps({"inputs": inputs, "outputs": OUTPUTS, "parameters": {"unseen": "missing"}})
    body = head + b"".join(raws)
    if draw.ConsumeBool():
        at, patch = draw.ConsumeIntInRange(0, len(body)), draw.ConsumeBytes(4)
        body = body[:at] + patch + body[at + draw.ConsumeIntInRange(0, 4) :]
    headers = {"Inference-Header-Content-Length": str(len(head))}
    response = client.post(f"/v2/models/{model}/infer", data=body, headers=headers)
    assert response.status_code < 500
    answer = orjson.loads(response.data)
    assert answer["outputs"] if response.status_code == 200 else isinstance(answer["error"], str)


if __name__ == "__main__":
    warnings.simplefilter("error", RuntimeWarning)
    logging.disable(logging.WARNING)
    with TemporaryDirectory() as folder:
        for name, tree in TREES.items():
            Store(folder).publish(tree, name)
        client = create_app(store=folder).test_client()
        atheris.Setup([*sys.argv, "-len_control=0", "-max_len=1024"], check)
        atheris.Fuzz()
