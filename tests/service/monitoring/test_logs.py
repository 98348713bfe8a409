"""The JSON log, and the request id."""

import json

import pytest

from dtserve.monitoring.logs import JsonFormatter
from tests import trees
from tests.server import serve

ROW = {"income": 987_654, "age": 30, "housing": "own"}


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def test_errors_swaps_and_problems_are_logged_without_values_or_tokens(store, tmp_path):
    with serve(tmp_path, env={"DTSERVE_API_TOKEN": "secret-1"}) as server:

        def post(name, row, token="secret-1"):
            headers = {"X-Request-ID": name, "Authorization": f"Bearer {token}"}
            server.post("/predict?secret", json={"features": row}, headers=headers)

        post("good", ROW)
        post('"bad"', ROW | {"housing": "secret-2"})
        post("stranger", ROW, "secret-3")
        store.publish(trees.loans(5.0), "loans", promote=True)
        (tmp_path / "loans/3.json").write_text("{")
        server.get("/models", headers={"Authorization": "Bearer secret-1"})
        server.process.terminate()
        server.process.wait()
        text = server.log()
    log = lines(text)
    assert {line["source"] for line in log} == {"dtserve", "gunicorn", "uvicorn"}
    assert [(line["request_id"], line["code"]) for line in log if "status" in line] == [
        ('"bad"', "invalid_features"),
        ("stranger", "unauthorized"),
    ]
    events = [(line["level"], line["version"]) for line in log if line.get("model") == "loans"]
    assert sorted(events) == [("info", 1), ("info", 2), ("warning", 3)]
    assert "secret" not in text
    assert "987654" not in text


def test_every_request_gets_one_line_if_asked(store, tmp_path):
    with serve(tmp_path, "--log-requests") as server:
        bodies = [{"features": ROW}, {"instances": [ROW] * 500}]
        ids = [server.post("/predict", json=body).json()["id"] for body in bodies]
        log = [line for line in lines(server.log()) if line.get("route") == "/predict"]
    assert [(line["request_id"], line["status"]) for line in log] == [(id_, 200) for id_ in ids]


def test_a_crash_is_logged_with_its_place_but_not_its_words(client, caplog):
    client.application.add_url_rule("/crash", "crash", lambda: float("secret"))
    caplog.handler.setFormatter(JsonFormatter())
    assert client.get("/crash", headers={"X-Request-ID": "a"}).status_code == 500
    crash, refusal = [line for line in lines(caplog.text) if line.get("request_id") == "a"]
    assert crash["exception"] == "ValueError"
    assert __file__ in crash["traceback"][-1]
    assert (refusal["level"], refusal["code"]) == ("error", "internal_error")
    assert "secret" not in caplog.text


@pytest.mark.parametrize("headers", [{}, {"X-Request-ID": "mine"}, {"X-Request-ID": "x" * 999}])
def test_the_id_comes_back_in_a_header(client, headers):
    response = client.post("/predict", json={"features": ROW}, headers=headers)
    assert response.headers["X-Request-ID"] == response.json["id"]


@pytest.mark.parametrize("sent", ["a\x1b[0m", "é"])
def test_an_id_that_is_no_plain_header_is_not_echoed(client, sent):
    response = client.post("/predict", json={"features": ROW}, headers={"X-Request-ID": sent})
    assert response.status_code == 200
    assert "X-Request-ID" not in response.headers


def test_a_probe_that_says_no_is_not_logged_as_a_failure(start, caplog):
    client = start()
    assert (
        client.get("/health/ready").status_code
        == client.post("/predict", json={"features": {}}).status_code
        == 503
    )
    refusals = [record.levelname for record in caplog.records if record.message == "Refused"]
    assert refusals == ["WARNING", "ERROR"]
