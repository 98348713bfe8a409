"""What the server refuses before the app sees it is counted and logged all the same."""

import json
from http.client import HTTPResponse

from dtcore.store import Store
from tests import trees
from tests.server import serve, wait_for
from tests.service.monitoring.test_metrics import values

STALLED = b"POST %s HTTP/1.1\r\nX-Request-ID: slow\r\nContent-Length: 9\r\n\r\n{"


def ask(client, request):
    client.sendall(request)
    response = HTTPResponse(client)
    response.begin()
    return response.status, json.load(response).get("error")


def test_broken_oversized_and_stalled_requests(store, tmp_path):
    with serve(tmp_path, "--client-timeout-seconds", "0.3") as server:
        with server.connect() as client:
            assert ask(client, b"GET /models HTTP/1.1\r\n\r\n")[0] == 200
            assert ask(client, b"\0\r\n\r\n")[0] == 400
        with server.connect() as client:
            head = b"POST /predict?secret HTTP/1.1\r\n" + b"A: secret\r\n" * 101 + b"\r\n"
            assert ask(client, head)[0] == 431
        with server.connect() as client:
            status, error = ask(client, STALLED % b"/v2/models/loans/infer")
        assert status == 408
        assert error.startswith("The request stalled")  # a text, as that protocol demands
        counts = values(server, "requests_total", "route", "status")
        log = server.log()
    refused = [("unmatched", 400), ("/predict", 431), ("/v2/models/<name>/infer", 408)]
    assert [counts[route, str(status)] for route, status in refused] == [1, 1, 1]
    lines = [line for line in map(json.loads, log.splitlines()) if "code" in line]
    assert [(line["route"], line["status"]) for line in lines] == refused
    assert lines[-1]["request_id"] == "slow"
    assert "secret" not in log


def test_an_answer_that_finds_no_room(tmp_path):
    Store(tmp_path).publish(trees.chain(100), "m")
    body = json.dumps({"instances": [{"x": 100}] * 2000})  # 18 MB of paths
    log = tmp_path / ".decisions"
    with serve(tmp_path, "--max-answer-bytes", "20000000", "--decision-log", str(log)) as server:
        unread = [server.line(), server.line()]
        for line in unread:
            line.request("POST", "/predict", body)
            line.sock.recv(1)
        response = server.post("/predict", data=body)
        assert (response.status_code, response.headers["Retry-After"]) == (429, "1")
        assert values(server, "errors_total", "code") == {"overloaded": 1}
        assert values(server, "predictions_total", "role") == {"live": 4000}
        assert sum(file.read_text().count("\n") for file in log.iterdir()) == 4000
        wait_for(lambda: '"overloaded"' in server.log())
        for line in unread:
            line.close()
