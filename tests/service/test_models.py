import pytest

from dtcore.model import format
from tests import trees


def test_the_list_of_models(store, client):
    store.publish(trees.marked(1), "prêts")
    listing = client.get("/models").json
    found = [(model["name"], model["live"], model["task"]) for model in listing["models"]]
    assert found == [("loans", 1, "classification"), ("prêts", 1, "regression")]
    assert listing["problems"] == []


def test_a_model_describes_its_live_version_or_the_one_asked_for(store, client):
    store.publish(trees.marked(2), "loans")
    live = client.get("/models/loans").json
    assert (live["live"], live["version"], live["versions"]) == (1, 1, [1, 2])
    assert live["classes"] == ["no", "yes"]
    assert live["features"][1:] == [
        {"name": "age", "kind": "numeric", "min": 18, "max": 80},
        {"name": "housing", "kind": "categorical", "categories": ["free", "own", "rent"]},
    ]
    other = client.get("/models/loans?version=2").json
    assert (other["live"], other["version"], other["task"]) == (1, 2, "regression")


def test_the_example_is_a_valid_row_for_every_kind(store, client):
    store.publish(trees.random_tree(0), "random")
    example = client.get("/models/random").json["example"]
    response = client.post("/models/random/predict", json={"features": example})
    assert response.status_code == 200
    assert "warnings" not in response.json


def test_the_tree_is_the_model_file(client):
    trees.assert_same_tree(format.loads(client.get("/models/loans/tree").data), trees.loans())


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/models/nothing", 404),
        ("/models/%2e%2e/tree", 404),
        ("/models/loans?version=9", 404),
        ("/models/loans?version=one", 422),
        ("/models/loans/tree?version=" + "9" * 5000, 422),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refusals(client, path, status):
    response = client.get(path)
    assert response.status_code == status
    assert response.json["error"]["message"]


def test_head_has_the_length_but_no_body(client):
    response = client.head("/models")
    assert (response.data, response.content_length) == (b"", len(client.get("/models").data))
