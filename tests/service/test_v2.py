import gzip
import json
import math

import pytest

from tests import trees

INFER = "/v2/models/loans/infer"


def tensor(name, datatype, *data, **more):
    return {"name": name, "datatype": datatype, "shape": [len(data)], "data": list(data)} | more


INCOME, AGE = tensor("income", "FP64", 5e4, 2e4), tensor("age", "INT64", 30, 40)
HOUSING = tensor("housing", "BYTES", "own", "rent")
INPUTS = [INCOME, AGE, HOUSING]


def test_the_plainest_request(client):
    answer = client.post(INFER, json={"id": "7", "inputs": INPUTS, "model_name": "x"}).json
    first, *others = answer.pop("outputs")
    assert answer == {"model_name": "loans", "model_version": "1", "id": "7"}
    assert first == tensor("prediction", "BYTES", "no", "yes", parameters={"content_type": "str"})
    assert [each["name"] for each in others] == ["probabilities", "leaf", "path"]


@pytest.mark.parametrize("n_rows", [0, 3, 200])
@pytest.mark.parametrize("seed", range(9))
def test_both_protocols_agree(store, start, seed, n_rows):
    store.publish(tree := trees.random_tree(seed), "tree")
    client, rows = start(), trees.as_rows(tree, trees.random_values(tree, n_rows, seed, 0.05))
    about = client.get("/v2/models/tree").json
    inputs = [
        one | {"shape": [n_rows, 1], "data": [[row[one["name"]]] for row in rows]}
        for one in about["inputs"]
    ]
    body = {"inputs": inputs, "outputs": about["outputs"]}
    outputs = client.post("/v2/models/tree/infer", json=body).json["outputs"]
    answers = client.post("/models/tree/predict", json={"instances": rows}).json["predictions"]

    for output, promised in zip(outputs, about["outputs"], strict=True):
        name, data = promised["name"], output["data"]
        expected = [answer[name] for answer in answers]
        if name == "probabilities":
            expected = [share for shares in expected for share in shares.values()]
        assert (list(map(json.loads, data)) if name == "path" else data) == expected
        assert output["shape"] == [n_rows, *promised["shape"][1:]]
        assert output["datatype"] == promised["datatype"]


def test_nan_inside_a_text_is_kept(client):
    inputs = [tensor("income", "FP32", math.nan), tensor("age", "FP64", math.nan)]
    inputs.append(tensor("housing", "BYTES", "NaN"))
    body = {"id": 'a\\"NaN\\', "inputs": inputs, "parameters": {"unseen": "missing"}}
    answer = client.post(INFER, data=json.dumps(body)).json
    assert answer["id"] == body["id"]
    assert "Unknown category 'NaN'" in answer["parameters"]["warnings"]


def test_names_match_by_the_spelling_rule_and_others_are_ignored(client, start):
    body = {"inputs": [INCOME | {"name": " Income"}, AGE, HOUSING, AGE | {"name": "id"}]}
    warnings = client.post(INFER, json=body).json["parameters"]["warnings"]
    assert warnings == "Unknown features ignored: 'id'."
    assert start(strict=True).post(INFER, json=body).json == {"error": "Unknown features: 'id'."}


def binary(one, size):
    return one | {"data": None, "parameters": {"binary_data_size": size}}


@pytest.mark.parametrize(
    ("inputs", "raw", "status", "words"),
    [
        ([], b"", 422, "inputs: Length"),
        ([INCOME, AGE], b"", 422, "no input for 'housing'"),
        ([*INPUTS, AGE], b"", 422, "'age' is given twice"),
        ([INCOME | {"datatype": "FP8"}], b"", 422, "inputs[0].datatype: Must be one of"),
        ([INCOME | {"shape": [-1]}], b"", 422, "inputs[0].shape[0]"),
        ([INCOME | {"data": "12"}], b"", 422, "inputs[0].data: Expected a list"),
        ([INCOME | {"shape": {}}], b"", 422, "inputs[0].shape: Not a valid list"),
        ([INCOME | {"data": None}], b"", 422, "either 'data' or"),
        ([INCOME | {"data": [1]}, AGE, HOUSING], b"", 422, "shape [2], but 1 elements"),
        ([INCOME | {"data": [1, True]}, AGE, HOUSING], b"", 422, "must be numbers or null"),
        ([INCOME, AGE | {"data": [1, "2"]}, HOUSING], b"", 422, "row 1, feature 'age': Expected"),
        ([INCOME, tensor("age", "INT8", 1), HOUSING], b"", 422, "one value for each row"),
        ([INCOME, tensor("age", "FP32", 1, 1e39), HOUSING], b"", 422, "Expected a finite number"),
        ([INCOME, AGE, HOUSING | {"data": ["own", "rnt"]}], b"", 422, "Did you mean 'rent'?"),
        ([tensor("x", "FP64", [1, 2], [1, 2, 3, 4], shape=[2, 3])], b"", 422, "a list of 3"),
        ([tensor("x", "FP64", shape=[2**62, 3])], b"", 413, "the limit is 50,000"),
        ([binary(INCOME, 15), AGE, HOUSING], bytes(15), 422, "FP64 of shape [2] takes 16"),
        ([binary(INCOME, 16), AGE, HOUSING], bytes(8), 400, "16 bytes, but 8 follow"),
        ([INCOME, AGE, binary(HOUSING, 8)], b"\0\0\0\0\xff\0\0\0", 422, "must be 2 texts"),
        ([INCOME, AGE, binary(HOUSING, 5)], b"\1\0\0\0\xff", 422, "not UTF-8"),
    ],
)
def test_bad_inputs(client, inputs, raw, status, words):
    head = json.dumps({"inputs": inputs}).encode()
    headers = {"Inference-Header-Content-Length": len(head)}
    response = client.post(INFER, data=head + raw, headers=headers)
    assert (response.status_code, response.content_type) == (status, "application/json")
    assert words in response.json["error"]


GOOD, GZIP = json.dumps({"inputs": INPUTS}).encode(), {"Content-Encoding": "gzip"}


@pytest.mark.parametrize(
    ("url", "body", "headers", "status", "words"),
    [
        (INFER, b"[]", {}, 422, "must be an object"),
        (INFER, b'{"a": Infinity}', {}, 400, "must be finite"),
        (INFER, GOOD[:-1] + b',"outputs":[{"name":"paths"}]}', {}, 422, "Did you mean 'path'?"),
        (INFER, GOOD, {"Inference-Header-Content-Length": "999"}, 400, "not '999'"),
        (INFER, GOOD, {"Content-Encoding": "br"}, 400, "gzip or deflate"),
        (INFER, GOOD, GZIP, 400, "not valid gzip"),
        (INFER, gzip.compress(GOOD, mtime=0)[:-3], GZIP, 400, "one whole gzip stream"),
        (INFER, gzip.compress(GOOD + b" " * 1000, mtime=0), GZIP, 413, "unpacks to more"),
        ("/v2/models/loans/versions/latest/infer", GOOD, {}, 404, "a whole number"),
        ("/v2/models/loans/versions/2/infer", GOOD, {}, 404, "version 2"),
        ("/v2/repository/index", b"", {}, 404, "no route"),
    ],
    ids=range(11),
)
def test_bad_requests(store, start, url, body, headers, status, words):
    response = start(max_body_bytes=1000).post(url, data=body, headers=headers)
    assert response.status_code == status
    assert words in response.json["error"]


def test_probes(client):
    assert client.get("/v2").json == client.get("/v2/").json
    assert client.get("/v2/health/ready").json == {"ready": True}
    assert client.get("/v2/models/loans/ready").json == {"name": "loans", "ready": True}


def test_with_no_model_the_server_is_live_but_not_ready(start):
    client = start()
    assert client.get("/v2/health/live").json == {"live": True}
    assert client.get("/v2/health/ready").status_code == 503
