"""Canaries and shadows, as callers and operators see them."""

import random

import numpy as np
import orjson
import pytest
from prometheus_client.parser import text_string_to_metric_families

from dtcore.model.answers import decide
from dtcore.store import Store
from dtserve import shadow
from dtserve.registry import Registry
from dtserve.settings import Settings
from tests import trees
from tests.server import serve, wait_for

ROW = {"income": 35_000, "age": 40, "housing": "own"}  # version 1 says no, and version 2 yes
RICH = ROW | {"income": 90_000}


@pytest.fixture(autouse=True)
def second_version(store):
    store.publish(trees.loans(40_000), "loans")


def version(client, route="/predict", **keys):
    return client.post(route, json={"features": ROW} | keys).json["version"]


def tensors(rows, **parameters):
    kinds = {"income": "FP32", "age": "INT64", "housing": "BYTES"}
    inputs = [
        {"name": name, "datatype": kind, "shape": [len(rows)], "data": [row[name] for row in rows]}
        for name, kind in kinds.items()
    ]
    return {"inputs": inputs, "parameters": parameters}


def agreement(client, name="loans"):
    return client.get(f"/models/{name}").json["candidate"]["agreement"]


def counts(rows, agreed, failed=0, skipped=0):
    share = agreed / rows if rows else None
    return {"rows": rows, "agreed": agreed, "failed": failed, "skipped": skipped, "share": share}


def samples(page, name, label):
    found = (s for family in text_string_to_metric_families(page) for s in family.samples)
    unused = {("dtserve_predictions_total", 0)}
    return {
        s.labels[label]: s.value for s in found if s.name == name and (name, s.value) not in unused
    }


def test_a_canary_gets_its_share_of_keys_and_keeps_them_as_it_grows(store, tmp_path):
    registry = Registry(store, Settings.of(store=tmp_path), lambda name: None)

    def on_canary(percent, keys):
        store.promote("loans", 2, canary=percent)
        return [key for key in keys if registry.pick("loans", None, key)[1] == "canary"]

    numbers = on_canary(10, range(10_000))
    assert 800 <= len(numbers) <= 1200
    assert on_canary(10, map(str, range(10_000))) == list(map(str, numbers))
    assert on_canary(25, numbers) == numbers
    assert 800 <= len(on_canary(10, (f"customer-{n:05}" for n in range(10_000)))) <= 1200
    random.seed(0)
    assert 800 <= len(on_canary(10, [None] * 10_000)) <= 1200
    assert len(on_canary(100, range(500))) == 500


def test_a_key_has_one_side_on_every_route(store, client):
    store.promote("loans", 2, canary=50)
    sides = {key: version(client, key=key) for key in range(20)}
    assert set(sides.values()) == {1, 2}
    for key, side in sides.items():
        said = "no" if side == 1 else "yes"
        batch = client.post("/predict", json={"instances": [ROW] * 30, "key": key}).json
        assert (batch["version"], {p["prediction"] for p in batch["predictions"]}) == (side, {said})
        v2 = client.post("/v2/models/loans/infer", json=tensors([ROW], key=key)).json
        assert (v2["model_version"], v2["outputs"][0]["data"]) == (str(side), [said])
        assert version(client, "/explain", key=key) == side
    assert client.post("/v2/models/loans/infer", json=tensors([ROW], key=True)).status_code == 422


def test_a_canary_reads_one_tensor_in_the_order_of_the_live_version(store, client):
    root = trees.split("a", 50.0, trees.mean(1), trees.mean(2))
    for names in ("abc", "ca"):
        store.publish(trees.build(root, list(map(trees.numeric, names)), trees.numeric("y")), "m")
    store.promote("m", 2, canary=100, force=True)
    tensor = {"name": "x", "datatype": "FP64", "shape": [1, 3], "data": [99, 0, 0]}
    answer = client.post("/v2/models/m/infer", json={"inputs": [tensor]}).json
    assert (answer["model_version"], answer["outputs"][0]["data"]) == ("2", [2])


def test_a_pinned_request_is_in_no_trial(store, client):
    store.promote("loans", 2, canary=100)
    assert (version(client), version(client, version=1)) == (2, 1)
    v2 = client.post("/v2/models/loans/versions/1/infer", json=tensors([ROW]))
    assert v2.json["model_version"] == "1"
    page = client.get("/metrics").text
    assert samples(page, "dtserve_predictions_total", "role") == {"canary": 1, "pinned": 2}
    assert samples(page, "dtserve_canary_percent", "model") == {"loans": 100}
    store.promote("loans", 2, shadow=True)
    version(client, version=1)
    assert agreement(client) == counts(0, 0)


def test_a_broken_candidate_changes_nothing_that_is_served(store, start, tmp_path):
    store.promote("loans", 2, canary=100)
    running = start()
    (tmp_path / "loans" / "2.json").write_text("{")
    for client, expected in ((running, 2), (start(), 1)):
        assert [p["file"] for p in client.get("/models").json["problems"]] == ["loans/2.json"]
        assert version(client) == expected
    store.rollback("loans")
    assert version(running) == 1


def test_a_trial_over_http(start, monkeypatch):
    monkeypatch.setenv("DTSERVE_ADMIN_TOKEN", "secret")
    client, admin = start(), {"Authorization": "Bearer secret"}

    def put(**body):
        return client.put("/models/loans/live", json={"version": 2} | body, headers=admin)

    canary = {"version": 2, "role": "canary", "percent": 100, "agreement": None}
    assert put(canary=100).json["candidate"] == canary
    assert (client.get("/models/loans").json["candidate"], version(client)) == (canary, 2)
    for bad in ({"canary": 0}, {"canary": "5"}, {"canary": 5, "shadow": True}, {"shadow": 1}):
        assert put(**bad).status_code == 422
    assert put(version=1, shadow=True).status_code == 409
    assert put(shadow=True).json["candidate"]["role"] == "shadow"
    ended = client.post("/models/loans/rollback", headers=admin).json
    assert (ended["live"], ended["candidate"]) == (1, None)


@pytest.mark.parametrize("style", ["cart", "c45", "auto"])
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_agreement_is_that_of_asking_both_versions(store, client, style, task):
    drawn = (trees.random_tree(seed, task=task, style=style) for seed in range(99))
    live = next(drawn)
    other = next(tree for tree in drawn if tree.classes == live.classes)
    for tree in (live, other):
        store.publish(tree, "m")
    store.promote("m", 2, shadow=True)
    rows = trees.as_rows(live, trees.random_values(live, 150, missing=0.05))
    for row in rows[:50]:
        client.post("/models/m/predict", json={"features": row})
    mixed = [7, *rows[50:100], {"x": "bad"}, *rows[100:]]
    client.post("/models/m/predict", json={"instances": mixed, "partial": True})
    assert client.post("/models/m/predict", json={"instances": mixed}).status_code == 422
    ours, theirs = (np.array([decide(t, r)["prediction"] for r in rows]) for t in (live, other))
    alike = ours == theirs if live.classes else abs(ours - theirs) <= live.stats.std[0] / 10
    assert agreement(client, "m") == counts(150, alike.sum())


@pytest.mark.parametrize("strict", [False, True])
def test_a_shadow_may_read_fewer_features(store, start, strict):
    root = trees.split("income", 40_000, trees.leaf(1, 9), trees.leaf(9, 1))
    store.publish(trees.build(root, [trees.numeric("income")], trees.loans().target), "loans")
    store.promote("loans", 3, shadow=True)
    client = start(strict=strict)
    for rows in ([ROW], [RICH] * 30, [ROW, RICH], []):
        assert client.post("/v2/models/loans/infer", json=tensors(rows)).status_code == 200
        assert client.post("/predict", json={"instances": rows}).status_code == 200
    assert agreement(client) == (counts(66, 0, failed=66) if strict else counts(66, 62))


def test_callers_never_see_a_shadow_fail(store, client, monkeypatch, caplog):
    def ask():
        return client.post("/predict", json={"features": ROW}, headers={"X-Request-ID": "a"}).data

    before = ask()
    store.publish(trees.marked(1), "loans")
    store.promote("loans", 3, shadow=True, force=True)
    assert (ask(), agreement(client)) == (before, counts(1, 0, failed=1))
    monkeypatch.setattr(shadow, "predict", lambda request: {}[request.sent[0]["housing"]])
    assert (ask(), agreement(client)) == (before, counts(2, 0, failed=2))
    assert "The shadow crashed" in caplog.text
    monkeypatch.setattr(shadow, "_MOST_WAITING_CELLS", -1)
    assert (ask(), agreement(client)) == (before, counts(2, 0, failed=2, skipped=1))


def test_a_shadow_leaves_no_decision_and_no_drift(store, start, tmp_path_factory):
    log = tmp_path_factory.mktemp("log")
    store.promote("loans", 2, shadow=True)
    client = start(decision_log=str(log))
    version(client)
    assert agreement(client) == counts(1, 0)
    lines = [line for file in log.glob("*.jsonl") for line in file.read_text().splitlines()]
    assert [orjson.loads(line)["version"] for line in lines] == [1]
    assert wait_for(lambda: client.get("/models/loans/drift").json["rows"]) == 1
    assert samples(client.get("/metrics").text, "dtserve_predictions_total", "role") == {"live": 1}


def test_two_workers_follow_one_trial(tmp_path, client):
    store = Store(tmp_path)
    with serve(tmp_path, "--workers", "2") as server:
        lines = list(server.lines().values())

        def sides(keys):
            bodies = [{"features": ROW, "key": key} for key in keys]
            return [
                [line.call("/predict", body)[1]["version"] for body in bodies] for line in lines
            ]

        def agreements():
            return [line.call("/models/loans")[1]["candidate"]["agreement"] for line in lines]

        store.promote("loans", 2, canary=10)
        replica = [version(client, key=key) for key in range(200)]
        assert sides(range(200)) == [replica] * 2
        chosen = [replica.index(2)]
        for _ in range(10):
            store.rollback("loans")
            assert sides(chosen) == [[1], [1]]
            store.promote("loans", 2, canary=10)
            assert sides(chosen) == [[2], [2]]

        for _ in range(2):
            store.promote("loans", 2, shadow=True)
            assert agreements() == [counts(0, 0)] * 2
            assert sides(chosen) == [[1], [1]]
            for line in lines:
                line.call("/predict", {"instances": [RICH] * 3})
            wait_for(lambda: agreements() == [counts(8, 6)] * 2)
            page = server.get("/metrics").text
            outcomes = {"agreed": 6, "differed": 2, "failed": 0, "skipped": 0}
            assert samples(page, "dtserve_shadow_rows_total", "outcome") == outcomes
            assert samples(page, "dtserve_shadow_agreement", "model") == {"loans": 0.75}
            store.promote("loans", 1)
        assert "dtserve_shadow" not in server.get("/metrics").text
        for line in lines:
            line.close()
