"""The id column: sent beside the features, and repeated by the answer and the log."""

from dataclasses import replace

import pandas as pd
import pytest
from jsonschema import Draft202012Validator

import dtcore
from dtcore.model.nodes import BLEND
from dtcore.store import Store
from dtserve.served import Served
from tests import trees
from tests.decisions.logs import logged, replay

ROW = {"income": 41000, "age": 30, "housing": "rent"}
IDS = ["007", '%b "é"\n', "", 0, -5, 2**53 + 1, 2**64 - 1, "x" * 256]
NO_IDS = [[1], {"a": 1}, True, 1.5, 2**70, "x" * 257]


@pytest.fixture
def tree():
    plain = trees.loans()
    made = replace(plain.provenance, options={"group": "customer", "time": "applied"})
    return replace(plain, row_id="loan", event=1, provenance=made)


@pytest.fixture
def log(tmp_path_factory):
    return tmp_path_factory.mktemp("log")


@pytest.fixture
def client(tree, start, tmp_path, log):
    Store(tmp_path).publish(tree, "loans")
    return start(decision_log=log, strict=True)


def assert_logged(store, log, ids):
    assert [line.get("row_id") for line in logged(log)] == ids
    assert replay(store, log)["reproduced"] == len(ids)


@pytest.mark.parametrize("route", ["/predict", "/explain"])
def test_an_id_comes_back_as_it_was_sent(client, route, tmp_path, log):
    for row_id in IDS:
        sent = ROW | {"Loan": row_id, "customer": 3, "applied": "2024-01-01"}
        answer = client.post(route, json={"features": sent}).json
        assert (answer["row_id"], answer.get("warnings")) == (row_id, None)
    for row in (ROW, ROW | {"loan": None}):
        assert "row_id" not in client.post(route, json={"features": row}).json
    assert_logged(tmp_path, log, [*IDS, None, None])
    assert [each["row_id"] for each in replay(tmp_path, log, "--id", "-5")["found"]] == [-5]


def test_the_schema_and_the_service_refuse_the_same_ids(client):
    schema = Draft202012Validator(client.get("/models/loans/schema").json)
    for cell in IDS + NO_IDS:
        body = {"features": ROW | {"loan": cell, "customer": "c"}}
        response = client.post("/predict", json=body)
        assert schema.is_valid(body) == (response.status_code == 200)
    assert response.status_code == 422
    assert response.json["error"]["details"][0]["feature"] == "loan"
    about = client.get("/models/loans").json
    assert [about[key] for key in ("event", "exposure", "row_id")] == ["yes", None, "loan"]


@pytest.mark.parametrize("ids", [list(range(40)), list(map(str, range(40))), [*IDS, None] * 4])
def test_a_batch_with_ids_keeps_its_short_cut(client, ids, monkeypatch, tmp_path, log):
    monkeypatch.delattr(Served, "check")
    rows = [ROW | {"income": 2000 * n, "loan": each, "customer": n} for n, each in enumerate(ids)]
    answer = client.post("/predict", json={"instances": rows}).json
    assert [each.get("row_id") for each in answer["predictions"]] == ids
    assert "warnings" not in answer
    assert_logged(tmp_path, log, ids)


@pytest.mark.parametrize("fallback", [0, BLEND])
def test_a_mixed_batch_answers_as_its_rows_do_alone(start, tmp_path, log, fallback):
    root = trees.split("x", 5.0, trees.leaf(3, 1), trees.leaf(1, 4), fallback=fallback)
    tree = trees.build(root, [trees.numeric("x")], trees.categorical("y", "a", "b"), row_id="n")
    Store(tmp_path).publish(tree, "m")
    client = start(decision_log=log)
    rows = [{"x": x, "n": n} for x in (1, None, 9) for n in [*NO_IDS, None, 4.0, *IDS]]
    rows[20:20] = [{"x": 1}, {"x": 1, "N": "other"}]
    batch = client.post("/predict", json={"instances": rows, "partial": True}).json["predictions"]
    assert_logged(tmp_path, log, [each.get("row_id") for each in batch if "error" not in each])
    for row, answer in zip(rows, batch, strict=True):
        alone = client.post("/predict", json={"features": row}).json
        assert ("error" in alone) if "error" in answer else answer.items() <= alone.items()


def tensor(name, datatype, data):
    return {"name": name, "datatype": datatype, "shape": [len(data)], "data": data}


@pytest.mark.parametrize("stacked", [False, True])
@pytest.mark.parametrize(
    ("datatype", "ids"), [("INT64", [2**53 + n for n in range(30)]), ("BYTES", ["007", "a"])]
)
def test_v2_returns_the_id_tensor(start, tmp_path, log, datatype, ids, stacked):
    Store(tmp_path).publish(replace(trees.marked(1.0), row_id="n", exposure="years"), "m")
    client, ones = start(decision_log=log), [1.0] * len(ids)
    features = tensor("x", "FP64", ones)
    if stacked:
        features |= {"name": "input-0", "shape": [len(ids), 1]}

    def infer(*more, **keys):
        inputs = [*more, tensor("years", "FP64", ones), features]
        return client.post("/v2/models/m/infer", json={"inputs": inputs} | keys)

    answer = infer(tensor("n", datatype, ids), outputs=[{"name": "prediction"}]).json
    assert "parameters" not in answer
    assert [(each["name"], each["datatype"], each["data"]) for each in answer["outputs"]] == [
        ("prediction", "FP64", ones),
        ("row_id", datatype, ids),
    ]
    assert_logged(tmp_path, log, ids)
    assert "rounds ids" in infer(tensor("n", "FP32", ones)).json["error"]
    assert "one value for each row" in infer(tensor("n", datatype, ids[1:])).json["error"]
    assert "needs the input 'n'" in infer(outputs=[{"name": "row_id"}]).json["error"]


def test_decide_takes_a_row_of_a_frame(tree):
    answer = dtcore.Model(tree).decide(pd.DataFrame([ROW | {"loan": 12}]).iloc[0])
    assert (answer["row_id"], answer.get("warnings")) == (12, None)
