"""Other projects' clients, unmodified, and the ways that callers encode a row, on a real server."""

import csv
import json
import subprocess
from itertools import permutations
from pathlib import Path

import numpy as np
import orjson
import pytest
from tritonclient import http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from dtcore.model.answers import decide
from dtcore.store import Store
from tests import trees
from tests.server import BIN, serve

KSERVE = Path(__file__).parents[2] / "benchmarks/.envs/kserve/bin/python"
LOANS = {"income": [2e4, None, 5e4], "age": [30, 40, 50], "housing": ["own", "rent", "free"]}
ANSWERS = [
    decide(trees.loans(), dict(zip(LOANS, row, strict=True)))
    for row in zip(*LOANS.values(), strict=True)
]
SIZES = {"width": 0.1, "age": 3, "height": 9}


def sizes(*order):
    """Predicts 4 for SIZES, and something else if two are swapped or one is slightly larger."""
    height = trees.split("height", 5.0, trees.mean(3), trees.mean(4))
    root = trees.split("width", 0.1, trees.split("age", 3.25, height, trees.mean(2)), trees.mean(1))
    return trees.build(root, list(map(trees.numeric, order)), trees.numeric("y"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    store = Store(folder := tmp_path_factory.mktemp("store"))
    store.publish(trees.loans(), "loans")
    store.publish(sizes("width", "age", "height"), "sizes")
    store.publish(sizes("height", "width", "age"), "sizes")
    return folder


@pytest.fixture(scope="module")
def server(folder):
    with serve(folder, "--workers", "2") as server:
        yield server


@pytest.fixture
def caller(server):
    with triton.InferenceServerClient(server.url.removeprefix("http://")) as caller:
        yield caller


def infer(caller, model, arrays, binary=True, outputs=("prediction", "path"), **options):
    inputs = [
        triton.InferInput(
            name, list(array.shape), np_to_triton_dtype(array.dtype)
        ).set_data_from_numpy(array, binary)
        for name, array in arrays.items()
    ]
    wanted = list(map(triton.InferRequestedOutput, outputs))
    result = caller.infer(model, inputs, outputs=wanted, **options)
    found = {name: result.as_numpy(name).tolist() for name in outputs}
    return found | {"path": list(map(orjson.loads, found["path"]))}


def test_tritonclient_reads_probes_and_metadata(caller):
    assert caller.is_server_live()
    assert caller.is_server_ready()
    assert caller.is_model_ready("sizes", "2")
    assert not caller.is_model_ready("sizes", "3")
    assert caller.get_server_metadata()["name"] == "dtserve"
    assert caller.get_model_metadata("sizes")["versions"] == ["1", "2"]
    with pytest.raises(InferenceServerException, match="Did you mean 'loans'"):
        caller.get_model_metadata("loan")


@pytest.mark.parametrize("compression", [None, "gzip", "deflate"])
@pytest.mark.parametrize("binary", [True, False])
def test_tritonclient_gets_the_answers_and_nan_is_missing(caller, binary, compression):
    arrays = {
        name: np.array(cells * 10, object if name == "housing" else float)
        for name, cells in LOANS.items()
    }
    names = ("prediction", "leaf", "path", "probabilities")
    found = infer(caller, "loans", arrays, binary, names, request_compression_algorithm=compression)
    found["prediction"] = list(map(bytes.decode, found["prediction"]))
    for name in names[:3]:
        assert found[name] == [answer[name] for answer in ANSWERS] * 10
    assert found["probabilities"] == [list(one["probabilities"].values()) for one in ANSWERS] * 10


@pytest.mark.skipif(not KSERVE.exists(), reason=".ci/run installs KServe's client")
def test_kserve_client_gets_the_answers(server):
    script = Path(__file__).with_name("kserve_client.py")
    command = [KSERVE, script, server.url, "loans", json.dumps(LOANS)]
    found = json.loads(subprocess.check_output(command, env={}).splitlines()[-1])
    assert found["probes"] == [True] * 3
    assert "There is no model 'absent'" in found["error"]
    for predictions, paths in (found["binary"], found["json"]):
        assert predictions == [answer["prediction"] for answer in ANSWERS]
        assert list(map(json.loads, paths)) == [answer["path"] for answer in ANSWERS]


@pytest.mark.parametrize("version", [1, 2])
def test_the_order_of_named_values_does_not_matter(server, caller, version):
    expected = decide(sizes(*SIZES), SIZES)
    assert expected["prediction"] == 4
    for order in permutations(SIZES):
        row = {name: SIZES[name] for name in order}
        body = {"model": "sizes", "version": version, "features": row}
        assert server.post("/predict", json=body).json().items() >= expected.items()
        arrays = {name: np.array([value]) for name, value in row.items()}
        found = infer(caller, "sizes", arrays, model_version=str(version))
        assert found == {"prediction": [4], "path": [expected["path"]]}


@pytest.mark.parametrize("version", ["1", "2"])
def test_unnamed_rows_follow_the_metadata(caller, version):
    row = [SIZES[one["name"]] for one in caller.get_model_metadata("sizes", version)["inputs"]]
    found = infer(caller, "sizes", {"x": np.array([row])}, model_version=version)
    assert found["prediction"] == [4]
    with pytest.raises(InferenceServerException, match=r"rows of 2, but .* has 3 features"):
        infer(caller, "sizes", {"x": np.array([row[:2]] * 3)}, model_version=version)


def test_on_predict_null_is_missing_and_nan_is_refused(server):
    body = '{"model": "loans", "instances": [{"income": %s, "age": 40, "housing": "rent"}]}'
    [answer] = orjson.loads(server.post("/predict", data=body % "null").content)["predictions"]
    assert (answer["path"][0]["value"], answer["path"][0]["via"]) == (None, "surrogate")
    refusal = server.post("/predict", data=body % "NaN")
    assert refusal.status_code == 400
    assert "Send null" in orjson.loads(refusal.content)["error"]["message"]


@pytest.mark.parametrize("n_rows", [1, 30])
@pytest.mark.parametrize("binary", [True, False])
def test_the_datatype_does_not_change_the_answer(caller, binary, n_rows):
    path = decide(sizes(*SIZES), SIZES)["path"]
    whole = [np.int8, np.uint16, np.int32, np.int64, np.uint64, np.float32, np.float64]
    for dtype, width in zip(whole, [np.float16, np.float32, np.float64] * 3, strict=False):
        arrays = {name: np.full(n_rows, value, dtype) for name, value in SIZES.items()}
        found = infer(caller, "sizes", arrays | {"width": np.full(n_rows, 0.1, width)}, binary)
        assert found == {"prediction": [4] * n_rows, "path": [path] * n_rows}


def test_a_fraction_is_never_cut(server, folder, tmp_path):
    ages, expected = [3, 3.0, 3.5] * 10, [4, 4, 2] * 10
    rows = [SIZES | {"age": age} for age in ages]
    answers = server.post("/models/sizes/predict", json={"instances": rows}).json()["predictions"]
    assert [answer["prediction"] for answer in answers] == expected

    data = [list(row.values()) for row in rows]
    tensor = {"name": "x", "datatype": "INT32", "shape": [30, 3], "data": data}
    answer = server.post("/v2/models/sizes/infer", json={"inputs": [tensor]}).json()
    assert answer["outputs"][0]["data"] == expected

    table = tmp_path / "rows.csv"
    table.write_text("\n".join(",".join(map(str, line)) for line in [SIZES, *data]))
    command = [BIN / "dtcore", "predict", "sizes", table, "--store", folder]
    scored = csv.DictReader(subprocess.check_output(command, text=True).splitlines())
    assert [float(row["prediction"]) for row in scored] == expected


def test_each_output_is_binary_or_json_as_asked(caller):
    inputs = [
        triton.InferInput(name, [1], "FP64").set_data_from_numpy(np.array([value], float))
        for name, value in SIZES.items()
    ]
    every = caller.infer("sizes", inputs)
    outputs = every.get_response()["outputs"]
    assert [each["name"] for each in outputs] == ["prediction", "std", "leaf", "path"]
    assert not any("data" in each for each in outputs)
    wanted = [triton.InferRequestedOutput("leaf", False), triton.InferRequestedOutput("prediction")]
    mixed = caller.infer("sizes", inputs, outputs=wanted)
    assert mixed.get_output("leaf")["data"] == every.as_numpy("leaf").tolist()
    assert mixed.get_output("prediction")["parameters"] == {"binary_data_size": 8}
    assert mixed.as_numpy("prediction").tolist() == [4]
