import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dtcore.model.answers import decide
from tests import trees

ROW = {"income": 41_000, "age": 30, "housing": "own"}


def post(client, **body):
    return client.post("/predict", json=body)


def refusal(response, status, code):
    assert (response.status_code, response.mimetype) == (status, "application/json")
    assert response.json["error"]["code"] == code
    return response.json["error"]


def test_one_row(client):
    answer = client.post("/predict", json={"features": ROW}, headers={"X-Request-ID": "r-1"}).json
    assert answer == {"id": "r-1", "model": "loans", "version": 1} | decide(trees.loans(), ROW)


def test_each_request_gets_its_own_id(client):
    assert len({post(client, features=ROW, key="k").json["id"] for _ in range(5)}) == 5


@pytest.mark.parametrize("seed", range(6))
def test_a_batch_gives_each_row_its_single_answer_in_order(store, client, seed):
    tree = trees.random_tree(seed, 30, style=["cart", "c45", "auto"][seed % 3])
    store.publish(tree, "random")
    rows = trees.as_rows(tree, trees.random_values(tree, 40, seed))
    answers = client.post("/models/random/predict", json={"instances": rows}).json["predictions"]
    assert answers == [decide(tree, row) for row in rows]
    bare = post(client, model="random", instances=rows, explain=False).json["predictions"]
    explained = ("path", "blend", "omitted_weight")
    assert bare == [{k: v for k, v in a.items() if k not in explained} for a in answers]


def test_an_empty_batch(client):
    answer = post(client, instances=[]).json
    assert (list(answer), answer["predictions"]) == (["id", "model", "version", "predictions"], [])


def test_a_bad_row_refuses_the_batch(client):
    rows = [ROW] * 17 + [ROW | {"housing": "rnt"}] + [ROW] * 482
    error = refusal(post(client, instances=rows), 422, "invalid_features")
    assert error["message"] == "1 of 500 rows is invalid for model 'loans', version 1"
    assert error["details"] == [
        {"row": 17, "feature": "housing", "message": "Unknown category 'rnt'. Did you mean 'rent'?"}
    ]


def test_a_partial_batch_answers_the_good_rows(client):
    rows = [ROW, ROW | {"age": "30"}, None, ROW]
    answers = post(client, instances=rows, partial=True).json["predictions"]
    assert [answer.get("prediction") for answer in answers] == ["no", None, None, "no"]
    assert [answers[row]["error"]["details"][0]["row"] for row in (1, 2)] == [1, 2]


def test_a_single_bad_row_is_an_error_with_no_row_number(client):
    response = post(client, features=ROW | {"age": True}, partial=True)
    [detail] = refusal(response, 422, "invalid_features")["details"]
    assert detail == {"feature": "age", "message": "Expected a number or null, not true."}


def test_errors_stay_small(store, start):
    rows = [{"housing": "x" * 5000, "k" * 5000: 1}] * 300
    response = post(start(strict=True), instances=rows)
    assert len(refusal(response, 422, "invalid_features")["details"]) == 100
    assert len(response.data) < 20_000


def test_an_unseen_category_can_go_the_way_of_a_gap(client):
    answer = post(client, features=ROW | {"housing": "boat"}, unseen="missing").json
    assert (answer["path"][-1]["value"], answer["path"][-1]["via"]) == ("boat", "majority")
    assert "'boat'" in answer["warnings"][0]


def test_an_unknown_feature_warns_unless_strict(client, start):
    row = ROW | {"pets": 2}
    answer = post(client, instances=[ROW, row, row]).json
    assert answer["warnings"] == ["Unknown features ignored: 'pets'."]
    assert ["warnings" in each for each in answer["predictions"]] == [False, True, True]
    error = refusal(post(start(strict=True), features=row), 422, "invalid_features")
    assert error["details"][0]["feature"] == "pets"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ([ROW], "must be an object"),
        ({}, "either 'features'"),
        ({"features": ROW, "instances": []}, "either 'features'"),
        (ROW, "go inside 'features'"),
        ({"featurs": ROW}, "Did you mean 'features'"),
        ({"features": [ROW]}, "goes in 'instances'"),
        ({"features": None}, "an object"),
        ({"instances": ROW}, "goes in 'features'"),
        ({"features": ROW, "version": "1"}, "whole number"),
        ({"features": ROW, "version": True}, "whole number"),
        ({"features": ROW, "explain": 0}, "true or false"),
        ({"features": ROW, "unseen": "skip"}, "reject, missing"),
        ({"features": ROW, "model": ["loans"]}, "name"),
        ({"features": ROW, "model": "other"}, "The URL names"),
    ],
)
def test_malformed_requests(client, body, words):
    response = client.post("/models/loans/predict", json=body)
    assert words in refusal(response, 422, "invalid_request")["message"]


@pytest.mark.parametrize("number", ["NaN", "Infinity", "-Infinity", "1e999"])
def test_a_number_that_is_not_finite_is_told_to_be_null(client, number):
    response = client.post("/predict", data=f'{{"features": {{"é": 1, "age": {number}}}}}')
    assert "Send null" in refusal(response, 400, "invalid_json")["message"]


@pytest.mark.parametrize("body", [b"", b"{", b"\xff", b"[" * 5000, b'"\\ud800"'], ids=len)
def test_bodies_that_are_not_json(client, body):
    refusal(client.post("/predict", data=body), 400, "invalid_json")


def test_content_type_and_byte_order_mark_do_not_matter(client):
    body = json.dumps({"features": ROW}).encode("utf-8-sig")
    response = client.post("/predict", data=body, content_type="application/x-www-form-urlencoded")
    assert response.json["prediction"] == "no"


def test_limits(store, start):
    body = json.dumps({"instances": [ROW, ROW]})
    client = start(max_body_bytes=len(body), max_rows=2)
    assert client.post("/predict", data=body).status_code == 200
    refusal(client.post("/predict", data=body + " "), 413, "body_too_large")
    refusal(post(client, instances=[{}] * 3), 413, "too_many_rows")
    refusal(post(start(max_answer_bytes=1000), instances=[ROW] * 9), 413, "answer_too_large")


@pytest.mark.parametrize(
    "name", ["loan", "", "..", "../loans", "loans\n", "a\0", "x" * 9000], ids=len
)
def test_unknown_models(client, name):
    refusal(post(client, model=name, features=ROW), 404, "unknown_model")
    refusal(post(client, model=name, version=1, features=ROW), 404, "unknown_model")


@pytest.mark.parametrize("version", [2, 0, -1, 2**63])
def test_unknown_versions(client, version):
    refusal(post(client, version=version, features=ROW), 404, "unknown_version")


def test_routing_errors_are_json(client):
    for path in ("/nowhere", "/predict/", "/models//loans", "/" + "x" * 999):
        refusal(client.post(path), 404, "not_found")
    response = client.get("/predict")
    refusal(response, 405, "method_not_allowed")
    assert "POST" in response.headers["Allow"]


def test_no_json_gives_a_5xx(store, client):
    tree = trees.random_tree(1)
    store.publish(tree, "random")
    scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5)
    scalars |= st.datetimes().map(str)
    values = st.recursive(
        scalars, lambda v: st.lists(v) | st.dictionaries(st.text(), v), max_leaves=3
    )
    [good] = trees.as_rows(tree, trees.random_values(tree, 1))
    rows = st.dictionaries(st.sampled_from([*good, "other"]), values, max_size=2).map(good.__or__)
    keys = ["features", "instances", "model", "version", "explain", "unseen", "partial", "key"]

    @given(rows, st.dictionaries(st.sampled_from(keys), values, max_size=1))
    def check(row, more):
        body = {"model": "random", "features": row, "unseen": "missing"} | more
        response = client.post("/predict", data=json.dumps(body))
        assert response.status_code in (200, 400, 404, 422)
        assert ("prediction" if response.status_code == 200 else "error") in response.json

    check()
