"""What the probes say of a broken model or decision log, and that neither stops the server."""

import resource
import shutil

import psutil
import pytest

from tests import trees
from tests.server import serve, wait_for
from tests.service.test_server import GUNICORN

ONE = {"features": {"income": 41000, "age": 30, "housing": "rent"}}
PROBES = "/health/ready", "/v2/health/ready", "/v2/models/loans/ready"


def probes(client):
    return [client.get(route).status_code for route in PROBES]


@pytest.mark.parametrize("has_older", [False, True])
def test_v2_is_ready_only_if_every_live_version_answers(store, start, tmp_path, has_older):
    store.publish(trees.marked(1.0), "other")
    if has_older:
        store.publish(trees.marked(2.0), "other")
        store.promote("other", 2)
    assert probes(start()) == [200, 200, 200]
    (tmp_path / f"other/{1 + has_older}.json").write_text("{")
    client = start()
    assert probes(client) == [200, 503, 200]
    assert "'other'" in client.get("/v2/health/ready").json["error"]


def test_a_broken_version_that_is_not_live_leaves_v2_ready(store, start, tmp_path):
    (tmp_path / "loans/2.json").write_text("{")
    assert probes(start()) == [200, 200, 200]


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs to limit another process")
def test_a_log_with_no_room_is_a_problem_until_there_is(store, tmp_path, tmp_path_factory):
    with serve(tmp_path, "--decision-log", tmp_path_factory.mktemp("log")) as server:
        assert server.post("/predict", json={"instances": [ONE["features"]] * 500}).ok
        [worker], unlimited = server.workers(), resource.RLIM_INFINITY
        resource.prlimit(worker, resource.RLIMIT_FSIZE, (100_000, unlimited))
        assert server.post("/predict", json=ONE).status_code == 503
        assert probes(server) == [503] * 3
        assert "dtserve_problems 1.0" in server.get("/metrics").text
        assert "decision log" in server.get("/models").json()["problems"][0]["message"]
        resource.prlimit(worker, resource.RLIMIT_FSIZE, (unlimited, unlimited))
        assert probes(server) == [200] * 3


@pytest.mark.parametrize("command", [None, GUNICORN])
def test_a_lost_worker_is_replaced_although_the_log_is_unusable(
    store, tmp_path, tmp_path_factory, command
):
    log = tmp_path_factory.mktemp("log")
    env = {"DTSERVE_DECISION_LOG": str(log)}
    with serve(tmp_path, "--workers", "1", env=env, command=command) as server:
        shutil.rmtree(log)
        log.touch()
        psutil.Process(server.workers()[0]).kill()
        wait_for(lambda: len(server.workers()) == 2)
        assert probes(server) == [503] * 3
        log.unlink()
        assert server.post("/predict", json=ONE).ok
