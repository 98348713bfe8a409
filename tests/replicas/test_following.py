"""One server on S3. The tests take the watcher's turns, so that each call has a known cause."""

import gc
from concurrent.futures import ThreadPoolExecutor

import pytest

from dtcore.model import format
from dtserve import create_app
from dtserve.registry import registry
from dtserve.served import Served
from tests.trees import marked


class Replica:
    def __init__(self, bucket):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(registry, "watch", lambda poll, _: setattr(self, "poll", poll))
            self.client = create_app(store=str(bucket)).test_client()

    def ask(self, **more):
        """The mark of the tree that answered, or the error's code."""
        answer = self.client.post("/predict", json={"features": {"x": 1}} | more).json
        return answer["error"]["code"] if "error" in answer else answer["prediction"]

    def problems(self):
        return [problem["file"] for problem in self.client.get("/models").json["problems"]]

    def is_ready(self):
        return self.client.get("/health/ready").status_code == 200


@pytest.fixture
def replica(store, bucket, relay):
    """It goes through the relay, and `store` does not."""
    return Replica(bucket)


def test_requests_never_call_the_store_and_one_poll_shows_a_change(store, replica, relay):
    store.promote("m", 3)
    store.publish(marked(7), "new")
    relay.calls.clear()
    assert (replica.ask(), replica.ask(version=1), replica.problems()) == (2, 1, [])
    assert (replica.ask(model="new"), replica.ask(version=9)) == (
        "unknown_model",
        "unknown_version",
    )
    assert replica.client.get("/models/m").json["live"] == 2
    assert replica.is_ready()
    assert relay.calls == []
    replica.poll()
    assert (replica.ask(), replica.ask(model="new")) == (3, 7)


def test_a_replica_follows_a_canary_and_keeps_it_through_an_outage(store, replica, relay):
    store.promote("m", 3, canary=100)
    replica.poll()
    relay.loses_call = lambda call: True
    store.rollback("m")
    replica.poll()
    assert (replica.ask(), replica.ask(version=2)) == (3, 2)
    relay.loses_call = lambda call: False
    replica.poll()
    assert replica.ask() == 2


def test_an_outage_changes_no_answer_and_is_told_once(store, replica, relay, caplog):
    store.publish(marked(4), "m")
    replica.poll()
    relay.loses_call = lambda call: True
    store.rollback("m")
    for _ in range(2):
        replica.poll()
        assert (replica.ask(), replica.problems(), replica.is_ready()) == (2, [None], True)
    assert caplog.text.count("S3 does not answer") == 1
    assert replica.ask(version=3) == "store_unavailable"
    relay.loses_call = lambda call: False
    replica.poll()
    assert (replica.ask(), replica.ask(version=3), replica.problems()) == (1, 3, [])


@pytest.mark.parametrize("lost", ["", "/live.json", "/2.json"])
def test_a_replica_that_starts_in_an_outage_waits_for_the_live_version(store, bucket, relay, lost):
    relay.loses_call = lambda call: call.endswith(lost)
    replica = Replica(bucket)
    assert (replica.ask(model="m"), replica.problems()) == ("not_ready", [None])
    assert not replica.is_ready()
    relay.loses_call = lambda call: False
    replica.poll()
    assert (replica.ask(), replica.problems(), replica.is_ready()) == (2, [], True)


@pytest.mark.parametrize("file", ["live.json", "2.json"])
@pytest.mark.parametrize("harm", [lambda path: path.write_text("{"), lambda path: path.unlink()])
def test_harm_to_the_store_is_reported_and_changes_no_answer(replica, bucket, file, harm):
    path = bucket / "m" / file
    whole = path.read_bytes()
    harm(path)
    replica.poll()
    assert (replica.ask(), replica.problems()) == (2, [f"m/{file}"])
    path.write_bytes(whole)
    replica.poll()
    assert (replica.ask(), replica.problems()) == (2, [])


def test_admin_routes_answer_with_the_new_state(bucket, monkeypatch):
    monkeypatch.setenv("DTSERVE_ADMIN_TOKEN", "dummy")
    replica, headers = Replica(bucket), {"Authorization": "Bearer dummy"}
    for mark in (1, 2):
        model = format.dumps(marked(mark))
        stored = replica.client.post("/models/m/versions", data=model, headers=headers)
        assert (stored.status_code, stored.json["versions"][-1]) == (201, mark)
    replica.client.put("/models/m/live", json={"version": 2}, headers=headers)
    assert replica.ask() == 2


def test_pinned_versions_are_freed_although_the_store_is_still(bucket):
    for version in range(1, 21):
        (bucket / f"still/{version}.json").write_bytes(format.dumps(marked(version)))
    replica = Replica(bucket)
    assert [replica.ask(version=version) for version in range(1, 21)] == [*range(1, 21)]
    replica.poll()
    gc.collect()
    assert sum(type(each) is Served and each.name == "still" for each in gc.get_objects()) <= 5


def test_a_poll_of_500_models_costs_a_call_for_each_1000_files(store, bucket, relay):
    store.publish(marked(1), "first")
    files = {name: (bucket / "first" / name).read_bytes() for name in ("live.json", "1.json")}
    with ThreadPoolExecutor(8) as pool:
        for name, data in files.items():
            for index in range(498):
                pool.submit((bucket / f"m{index}" / name).write_bytes, data)
    replica = Replica(bucket)
    assert (len(replica.client.get("/models").json["models"]), replica.problems()) == (500, [])
    relay.calls.clear()
    replica.poll()
    assert ["list-type=2" in call for call in relay.calls] == [True, True]
    store.promote("m", 3)
    relay.calls.clear()
    replica.poll()
    assert (replica.ask(model="m"), len(relay.calls)) == (3, 3)
