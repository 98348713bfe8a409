"""GET /metrics, read with Prometheus's own parser."""

import os
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from prometheus_client.parser import text_string_to_metric_families

from dtcore.store import Store
from dtserve import create_app
from dtserve.monitoring.folder import SharedFolder
from tests import trees
from tests.server import serve, wait_for
from tests.service.test_server import GUNICORN

YES = {"income": 1, "age": 30, "housing": "own"}
NO = YES | {"income": 90_000}


def samples(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return [sample for family in families for sample in family.samples]


def values(client, name, *labels):
    """The sum of a metric for each value, or tuple of values, of the labels; if above 0."""
    found = Counter()
    for sample in samples(client):
        if sample.name == f"dtserve_{name}":
            key = tuple(sample.labels[label] for label in labels)
            found[key[0] if len(key) == 1 else key] += sample.value
    return dict(+found)


def classifier(*labels):
    """Predicts the label at index `x`."""
    leaves = [trees.leaf(*(int(label == other) for other in labels)) for label in labels]
    root = trees.split("x", [[x] for x in range(len(labels))], *leaves)
    features = [trees.categorical("x", *range(len(labels)))]
    return trees.build(root, features, trees.categorical("y", *labels))


def test_answered_rows_count_by_model_role_and_class(store, client):
    store.publish(trees.marked(1), "mass")
    client.post("/predict", json={"features": YES})
    client.post("/predict", json={"instances": [YES, NO, NO] * 100})
    client.post("/predict", json={"instances": [NO, {}], "partial": True, "version": 1})
    client.post("/predict", json={"instances": [NO, {}]})
    client.post("/models/mass/predict", json={"instances": [{"x": 1}, {"x": 99}]})
    assert values(client, "predictions_total", "model", "role", "class") == {
        ("loans", "live", "yes"): 101,
        ("loans", "live", "no"): 200,
        ("loans", "pinned", "no"): 1,
        ("mass", "live", ""): 2,
    }


def test_requests_count_by_route_and_errors_by_code(client):
    client.post("/predict", json={"features": YES})
    client.post("/predict", data="{")
    for n in range(3):
        client.post(f"/models/secret{n}/predict", json={"features": YES})
        client.open(f"/secret{n}", method=f"SECRET{n}")
    assert values(client, "requests_total", "route", "status") == {
        ("/predict", "200"): 1,
        ("/predict", "400"): 1,
        ("/models/<name>/predict", "404"): 3,
        ("unmatched", "404"): 3,
    }
    errors = values(client, "errors_total", "code")
    assert errors == {"invalid_json": 1, "unknown_model": 3, "not_found": 3}
    assert "secret" not in client.get("/metrics").text.lower()


def test_a_request_without_a_token_counts(store, start, monkeypatch):
    monkeypatch.setenv("DTSERVE_API_TOKEN", "key")
    client = start()
    client.post("/predict")
    client.environ_base["HTTP_AUTHORIZATION"] = "Bearer key"
    assert values(client, "errors_total", "code") == {"unauthorized": 1}


def test_latency_falls_in_the_first_bucket_that_holds_it(client, monkeypatch):
    clock = iter([0, 0.0001, 0, 0.003, 0, 60])
    with monkeypatch.context() as patch:
        patch.setattr("dtserve.monitoring.middleware.perf_counter", lambda: next(clock))
        for _ in range(3):
            client.post("/predict", json={"features": YES})
    buckets = values(client, "request_duration_seconds_bucket", "le")
    bounds = ["5e-05", "0.0001", "0.0025", "0.005", "10.0", "+Inf"]
    assert [buckets.get(bound, 0) for bound in bounds] == [0, 1, 1, 2, 2, 3]
    seconds = values(client, "request_duration_seconds_sum", "route")["/predict"]
    assert seconds == pytest.approx(60.0031)


def test_only_unexpected_nulls_count(client):
    rows = [YES | {"income": None}, YES | {"age": None}, YES] * 50  # no node tests the age
    client.post("/predict", json={"instances": rows})
    client.post("/predict", json={"features": rows[0]})
    assert values(client, "unexpected_nulls_total", "model", "feature") == {("loans", "income"): 51}


def test_a_broken_file_is_one_load_failure_and_a_problem_until_it_goes(client, tmp_path):
    assert values(client, "load_failures_total", "model") == {}
    (tmp_path / "loans/2.json").write_text("{")
    client.get("/models")
    client.get("/models")
    assert values(client, "problems") == {(): 1}
    (tmp_path / "loans/2.json").unlink()
    client.get("/models")
    assert values(client, "problems") == {}
    assert values(client, "load_failures_total", "model") == {"loans": 1}


def test_the_version_is_a_value_that_follows_a_rollback(store, client):
    store.publish(trees.loans(5.0), "loans", promote=True)
    assert values(client, "live_version", "model") == {"loans": 2}
    store.rollback("loans")
    assert values(client, "live_version", "model") == {"loans": 1}
    assert not any("version" in sample.labels for sample in samples(client))


def test_any_text_is_a_class(tmp_path, start):
    labels = ['a "b"', "c\\d", "e\nf} 1", "白"]
    Store(tmp_path).publish(classifier(*labels), "prêts")
    client = start()
    client.post("/predict", json={"instances": [{"x": x} for x in range(4)]})
    assert values(client, "predictions_total", "class") == dict.fromkeys(labels, 1)


def test_workers_name_the_same_hundred_classes_whatever_versions_bring(tmp_path):
    store, folder = Store(tmp_path), SharedFolder()
    store.publish(classifier(*range(500)), "m")
    workers = [create_app(folder=folder, store=tmp_path).test_client() for _ in range(2)]
    rows = [{"x": x} for x in range(500)]
    workers[0].post("/predict", json={"instances": rows})
    workers[1].post("/predict", json={"instances": rows[::-1]})
    store.publish(classifier("new", "newer"), "m")
    store.promote("m", 2, force=True)
    workers[1].post("/predict", json={"features": {"x": 0}})
    expected = {str(label): 2 for label in range(100)} | {"(other)": 801}
    assert values(workers[0], "predictions_total", "class") == expected


def test_scraping_changes_nothing(client):
    assert samples(client) == samples(client)


def test_the_open_inference_protocol_counts_too(store, client):
    store.publish(trees.marked(1), "m")
    tensor = {"name": "x", "datatype": "FP64", "shape": [3], "data": [1, 2, 3]}
    response = client.post("/v2/models/m/infer", json={"id": "mine", "inputs": [tensor]})
    client.post("/v2/models/none/infer", json={"inputs": [tensor]})
    assert response.headers["X-Request-ID"] == "mine"
    assert values(client, "predictions_total", "model") == {"m": 3}
    assert values(client, "errors_total", "code") == {"unknown_model": 1}


def test_apps_in_one_process_count_apart(client, start):
    client.post("/predict", json={"features": YES})
    assert values(start(), "predictions_total") == {}


@pytest.mark.parametrize(
    "command",
    [None, GUNICORN, [*GUNICORN, "--preload", "--threads", "4"]],
    ids=["dtserve", "gunicorn", "preloaded"],
)
def test_totals_are_exact_across_workers_and_outlive_them(store, tmp_path, command):
    # The last two leave the event loop part way, and are run again.
    bodies = [{"features": YES}, {"instances": [NO] * 500}, {"features": YES, "model": "none"}]

    def send(server, n_rounds):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda body: server.post("/predict", json=body), bodies * 10))
        for _ in range(3):
            rows = values(server, "predictions_total", "class")
            assert rows == {"yes": 10 * n_rounds, "no": 5000 * n_rounds}
        assert values(server, "requests_total", "route")["/predict"] == 30 * n_rounds
        assert values(server, "errors_total", "code") == {"unknown_model": 10 * n_rounds}

    with serve(tmp_path, "--workers", "2", command=command) as server:
        wait_for(lambda: len(server.workers()) == 2)
        send(server, 1)
        for pid in server.workers():
            os.kill(pid, signal.SIGKILL)
        wait_for(lambda: SharedFolder() and len(server.workers()) == 4)  # as other servers start
        send(server, 2)


def test_every_series_that_an_alert_reads_is_there_before_it_rises(client):
    def counters():
        found = (each for each in samples(client) if each.name.endswith("_total"))
        return {(each.name, *each.labels.values()): each.value for each in found}

    before = counters()
    assert not any(before.values())
    client.post("/predict", json={"instances": [YES | {"income": None}, YES | {"income": 1e9}]})
    client.post("/predict", data="{")
    new = counters().keys() - before.keys()
    assert new == {("dtserve_requests_total", "/predict", status) for status in ("200", "400")}
    assert ("dtserve_requests_total", "/predict", "503") in before
