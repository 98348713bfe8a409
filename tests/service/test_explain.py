import pytest

from dtcore import Model
from dtserve.loop import WouldBlock, WouldCompute, on_loop
from tests import trees

ROW = {"income": 20_000, "age": 40, "housing": "own"}


@pytest.mark.parametrize("route", ["/explain", "/models/loans/explain"])
def test_it_is_the_prediction_and_what_python_explains(client, route):
    headers = {"X-Request-ID": "one"}
    found = client.post(route, json={"features": ROW}, headers=headers).json
    predicted = client.post("/predict", json={"features": ROW}, headers=headers).json
    assert found == predicted | Model(trees.loans()).explain(ROW)
    assert found["counterfactuals"] == [
        {"changes": {"income": 30_001}, "prediction": "no", "leaf": 3}
    ]


def test_reasons_do_not_need_the_path_to_be_shown(client):
    found = client.post("/explain", json={"features": ROW, "explain": False}).json
    assert "path" not in found
    assert found["reasons"][0]["text"] == "income is 20000, which is at most 30000."


def test_a_pinned_version_is_explained_by_its_own_tree(store, start):
    store.publish(trees.loans(40_000.0), "loans")
    client = start()
    for version, income in ((None, 30_001), (2, 40_001)):
        found = client.post("/explain", json={"features": ROW, "version": version}).json
        assert found["counterfactuals"][0]["changes"] == {"income": income}


def test_only_answered_requests_are_counted(client):
    client.post("/explain", json={"features": ROW})
    client.post("/explain", json={"features": ROW, "desired": "perhaps"})
    lines = client.get("/metrics").text.splitlines()
    counts = [float(n.split()[-1]) for n in lines if n.startswith("dtserve_predictions_total{")]
    assert sum(counts) == 1


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"desired": "yess"}, "Did you mean 'yes'?"),
        ({"desired": {"min": 1}}, "must be a class ('no', 'yes'), not an object"),
        ({"desired": ["no"]}, "not a list"),
        ({"desird": "no"}, "Did you mean 'desired'?"),
        ({"fixed": "age"}, "must be a list"),
        ({"fixed": {"age": 1}}, "must be a list"),
        ({"fixed": [["age"]]}, "by name"),
        ({"fixed": ["incom"]}, "Did you mean 'income'?"),
        ({"instances": [ROW]}, "takes one row"),
        ({"model": "marked", "desired": 3}, "must be a range"),
        ({"model": "marked", "desired": {"low": 3}}, "must be a range"),
        ({"model": "marked", "desired": {}}, "needs a 'min', a 'max' or both"),
        ({"model": "marked", "desired": {"min": "3"}}, "finite number"),
        ({"model": "marked", "desired": {"max": True}}, "finite number"),
        ({"model": "marked", "desired": {"min": 3, "max": 2}}, "above its 'max'"),
    ],
)
def test_bad_wishes_are_refused(store, start, keys, words):
    store.publish(trees.marked(1), "marked")
    response = start().post("/explain", json={"model": "loans", "features": ROW | {"x": 1}} | keys)
    assert response.status_code == 422
    assert words in response.json["error"]["message"]


@pytest.mark.parametrize(("depth", "reason"), [(3, WouldBlock), (1500, WouldCompute)])
def test_it_leaves_the_loop_and_a_large_tree_takes_its_turn(store, start, depth, reason):
    store.publish(trees.chain(depth), "chain")
    client, before = start(), on_loop.set(True)
    try:
        with pytest.raises(WouldBlock) as raised:
            client.post("/models/chain/explain", json={"features": {"x": 1}})
    finally:
        on_loop.reset(before)
    assert raised.type is reason
