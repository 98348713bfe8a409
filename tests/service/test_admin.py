import errno
import os
from dataclasses import replace

import pytest

from dtcore.model import format
from dtserve import create_app
from tests import trees
from tests.server import serve

TOKEN = "admin-sesame"
ADMIN = {"Authorization": f"Bearer {TOKEN}"}
ROW = {"features": {"income": 35_000, "age": 30, "housing": "own"}}
NEXT = format.dumps(trees.loans(40_000.0))
CHANGES = [
    ("PUT", "/models/loans/live"),
    ("POST", "/models/loans/rollback"),
    ("POST", "/models/loans/versions"),
    ("DELETE", "/models/loans/candidate"),
    ("POST", "/models/loans/retire"),
    ("PUT", "/default"),
]


@pytest.fixture(autouse=True)
def _admin_token(monkeypatch):
    monkeypatch.setenv("DTSERVE_ADMIN_TOKEN", TOKEN + "\n")
    monkeypatch.delenv("DTSERVE_API_TOKEN", raising=False)


def upload(client, data=NEXT, name="loans"):
    return client.post(f"/models/{name}/versions", data=data, headers=ADMIN)


def promote(client, name="loans", **body):
    return client.put(f"/models/{name}/live", json=body, headers=ADMIN)


def rollback(client, **options):
    return client.post("/models/loans/rollback", headers=ADMIN, **options)


def refusal(response):
    return response.status_code, response.json["error"]["code"]


def test_upload_promote_and_roll_back(client, store):
    stored = upload(client)
    assert stored.status_code == 201
    state = {"name": "loans", "candidate": None, "versions": [1, 2]}
    assert stored.json == state | {"version": 2, "live": 1}
    assert client.post("/predict", json=ROW).json["prediction"] == "no"

    state |= {"differences": [], "warnings": []}
    assert promote(client, version=2).json == state | {"live": 2, "was": 1}
    assert client.post("/predict", json=ROW).json["prediction"] == "yes"
    assert rollback(client).json == state | {"live": 1, "was": 2}
    assert refusal(rollback(client)) == (409, "refused")
    history = store.state("loans").pointer.history
    assert [event.action for event in history] == ["rollback", "promote", "publish"]


def test_a_first_version_goes_live(start):
    client = start()
    assert upload(client, name="貸付").json["live"] == 1
    assert client.post("/predict", json=ROW).json["model"] == "貸付"


def test_a_breaking_version_needs_force(client, store):
    tree = trees.loans()
    store.publish(replace(tree, features=(*tree.features, trees.numeric("debt"))), "loans")
    refused = promote(client, version=2)
    assert refusal(refused) == (409, "refused")
    [detail] = refused.json["error"]["details"]
    assert "debt" in detail["message"]
    assert store.live("loans") == 1
    assert promote(client, version=2, force=True).json["differences"] == [detail["message"]]


def test_a_broken_version_never_goes_live(client, tmp_path):
    (tmp_path / "loans/2.json").write_bytes(NEXT[:200])
    assert refusal(promote(client, version=2, force=True)) == (409, "refused")


def test_force_replaces_a_broken_pointer(client, tmp_path):
    (tmp_path / "loans/live.json").write_text("{")
    assert refusal(promote(client, version=1)) == (409, "refused")
    assert promote(client, version=1, force=True).json["live"] == 1


@pytest.mark.parametrize("version", [2, 0, -1, 2**63])
def test_unknown_versions_and_models(client, version):
    assert refusal(promote(client, version=version)) == (404, "unknown_version")
    assert refusal(promote(client, "loan", version=version)) == (404, "unknown_model")


@pytest.mark.parametrize(
    "body",
    [{}, {"version": "1"}, {"version": True}, {"version": 1, "force": 1}, {"version": 1, "x": 1}],
)
def test_a_promotion_is_read_strictly(client, body):
    assert refusal(promote(client, **body)) == (422, "invalid_request")


def test_a_rollback_that_names_a_version_is_refused(client, store):
    store.publish(trees.loans(), "loans", promote=True)
    assert refusal(rollback(client, json={"version": 2})) == (422, "invalid_request")
    assert rollback(client, json={}).json["live"] == 1


@pytest.mark.parametrize(
    "data",
    [b"", b"{}", NEXT[:-20], NEXT.replace(b"[1,2]", b"[0,2]"), b"[" * 100_000],
    ids=["empty", "no model", "cut short", "cycle", "deep"],
)
def test_a_bad_upload_stores_nothing(client, tmp_path, data):
    before = set(tmp_path.rglob("*"))
    assert refusal(upload(client, data, "new")) == (422, "invalid_model")
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("name", ["..", "%2e%2e", "..%2Fx", "a%00", "a%0A", "a%5Cb", "a" * 300])
def test_no_name_reaches_outside_the_store(tmp_path, name):
    (tmp_path / "store").mkdir()
    (tmp_path / "1.json").write_bytes(NEXT)
    client = create_app(store=tmp_path / "store").test_client()
    assert upload(client, name=name).status_code in (404, 422)
    assert promote(client, name, version=1).status_code == 404
    assert {path.name for path in tmp_path.rglob("*")} == {"store", "1.json"}


def test_an_upload_has_its_own_limit(store, start):
    assert upload(start(max_upload_bytes=len(NEXT))).status_code == 201
    refused = upload(start(max_upload_bytes=len(NEXT) - 1))
    assert refusal(refused) == (413, "body_too_large")
    assert "--max-upload-bytes" in refused.json["error"]["message"]


@pytest.mark.parametrize(("method", "path"), [("POST", "/predict"), ("PUT", "/models/loans/live")])
def test_deep_nesting_is_refused(client, method, path):
    response = client.open(path, method=method, data="[" * 2000 + "]" * 2000, headers=ADMIN)
    assert refusal(response) == (400, "invalid_json")
    assert "depth" in response.json["error"]["message"]


def test_a_store_that_cannot_be_written(client, store, tmp_path, monkeypatch):
    def read_only(*_, **__):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    store.publish(trees.loans(), "loans")
    for call in ("link", "replace", "rename"):
        monkeypatch.setattr(os, call, read_only)
    for response in (upload(client), promote(client, version=2)):
        assert refusal(response) == (503, "store_unavailable")
        assert "Read-only" in response.json["error"]["message"]
    assert client.post("/predict", json=ROW).json["version"] == 1


@pytest.mark.parametrize(("method", "path"), CHANGES)
@pytest.mark.parametrize("header", ["", "Bearer", TOKEN, f"Basic {TOKEN}", f"Bearer {TOKEN}é"])
def test_changes_need_the_admin_token(client, method, path, header):
    response = client.open(path, method=method, data=NEXT, headers={"Authorization": header})
    assert refusal(response) == (401, "unauthorized")
    assert response.headers["WWW-Authenticate"] == "Bearer"


@pytest.mark.parametrize(("method", "path"), CHANGES)
def test_admin_is_off_without_a_token(store, start, monkeypatch, method, path):
    monkeypatch.setenv("DTSERVE_ADMIN_TOKEN", "")
    response = start().open(path, method=method, headers={"Authorization": "Bearer "})
    assert refusal(response) == (403, "admin_off")


def test_the_api_token_closes_all_but_probes_and_pages(store, start, monkeypatch):
    monkeypatch.setenv("DTSERVE_API_TOKEN", "api-sesame")
    client, caller = start(), {"Authorization": "bearer api-sesame"}
    for path in ("/health/live", "/health/ready", "/docs", "/docs/swagger-ui.css", "/openapi.json"):
        assert client.get(path).status_code == 200
    for path in ("/models", "/models/loans/tree", "/metrics", "/unknown"):
        assert refusal(client.get(path)) == (401, "unauthorized")
    assert client.get("/health/../models").status_code == 404
    assert "token" in client.get("/v2/models/loans").json["error"]
    assert client.post("/predict", json=ROW).status_code == 401
    assert client.post("/predict", json=ROW, headers=caller).status_code == 200
    assert client.post("/predict", json=ROW, headers=ADMIN).status_code == 200
    assert client.post("/models/loans/rollback", headers=caller).status_code == 401


def test_every_worker_follows_a_change_and_none_logs_a_token(store, tmp_path):
    tokens = {"DTSERVE_ADMIN_TOKEN": TOKEN, "DTSERVE_API_TOKEN": "api-sesame"}
    with serve(tmp_path, "--workers", "2", env=tokens) as server:
        chunked = iter([NEXT[:100], NEXT[100:]])
        assert server.post("/models/loans/versions", data=chunked, headers=ADMIN).status_code == 201
        assert server.request("PUT", "/models/loans/live", json={"version": 2}, headers=ADMIN).ok
        answers = [server.post("/predict", json=ROW, headers=ADMIN).json() for _ in range(20)]
        assert {answer["version"] for answer in answers} == {2}
        wrong = server.get("/models", headers={"Authorization": "Bearer old-sesame"})
        assert wrong.status_code == 401
        assert "sesame" not in server.log() + wrong.text
    assert store.versions("loans") == [1, 2]


def test_a_change_is_made_only_if_the_expected_version_is_live(client, store):
    upload(client)
    assert refusal(promote(client, version=2, expect=2)) == (409, "refused")
    assert promote(client, version=2, expect=1, note="<b>May</b>").json["live"] == 2
    event = store.state("loans").pointer.history[0]
    assert (event.by, event.note) == ("admin token from 127.0.0.1", "<b>May</b>")
    assert refusal(rollback(client, json={"expect": 1})) == (409, "refused")
    assert refusal(rollback(client, query_string={"expect": 1})) == (422, "invalid_request")
    assert rollback(client, json={"expect": 2}).json["live"] == 1


def test_ending_a_trial_twice_changes_no_live_version(client):
    upload(client)
    promote(client, version=2)
    promote(client, version=1, canary=10)
    for _ in range(2):
        state = client.delete("/models/loans/candidate", headers=ADMIN).json
        assert (state["live"], state["candidate"]) == (2, None)


def test_retiring_a_model_and_choosing_the_default(client):
    upload(client, name="next")
    assert client.post("/models/loans/retire", headers=ADMIN).json["live"] is None
    assert refusal(client.post("/predict", json=ROW)) == (404, "unknown_model")
    assert refusal(client.put("/default", json={"model": "loans"}, headers=ADMIN))[0] == 409
    assert client.put("/default", json={"model": "next"}, headers=ADMIN).json == {"default": "next"}
    assert client.post("/predict", json=ROW).json["model"] == "next"
    assert promote(client, version=1).json["live"] == 1
