"""What the service writes, checked against what it answered."""

import errno
import json
import multiprocessing
import os
import shutil
import stat
import threading
import time
from datetime import UTC, datetime
from hashlib import sha256

import numpy as np
import pytest

from dtcore.errors import WriteError
from dtserve.audit import files
from tests import trees
from tests.decisions.logs import logged, replay

ROW = {"income": 41000, "age": 30, "housing": "rent"}


@pytest.fixture
def log(tmp_path_factory):
    return tmp_path_factory.mktemp("log") / "new" / "decisions"


@pytest.fixture
def client(store, start, log):
    return start(decision_log=log)


def ask(client, **keys):
    return client.post("/predict", json={"features": ROW} | keys)


def test_a_line_tells_all_about_its_decision(client, log, tmp_path):
    before = datetime.now(UTC)
    sent = {"features": ROW | {"Next": [1]}, "key": 7, "version": 1}
    client.post("/predict", json=sent, headers={"X-Request-ID": '%b "1"'})
    [line] = logged(log)
    assert before <= datetime.fromisoformat(line.pop("time")) <= datetime.now(UTC)
    assert line.pop("id")
    assert line == {
        "format_version": 1,
        "request_id": '%b "1"',
        "model": "loans",
        "version": 1,
        "sha256": sha256((tmp_path / "loans/1.json").read_bytes()).hexdigest(),
        "role": "pinned",
        "options": {"explain": True, "unseen": "reject", "partial": False, "key": 7},
        "row": 0,
        "features": sent["features"],
        "prediction": "yes",
        "probabilities": {"no": 0.4, "yes": 0.6},
        "samples": 20,
        "leaf": 4,
    }
    assert [stat.S_IMODE(path.stat().st_mode) for path in (log, *log.iterdir())] == [0o700, 0o600]


def test_only_answered_rows_are_logged_and_ids_are_the_servers_own(client, log):
    for body in (
        {"instances": [ROW, {}]},
        {"instances": []},
        {"features": {}},
        {"instances": [ROW, {}, ROW], "partial": True},
        {"features": ROW},
    ):
        client.post("/predict", json=body, headers={"X-Request-ID": "same"})
    assert [line["row"] for line in logged(log)] == [0, 2, 0]
    assert len({line["id"] for line in logged(log)}) == 3


def test_a_canary_is_logged_as_such_and_a_shadow_not_at_all(client, store, log):
    store.publish(trees.loans(50_000), "loans")
    store.promote("loans", 2, canary=50)
    versions = [ask(client, key=key).json["version"] for key in range(20)]
    store.promote("loans", 2, shadow=True)
    versions.append(ask(client).json["version"])
    assert set(versions) == {1, 2}
    roles = [(version, "live" if version == 1 else "canary") for version in versions]
    assert [(line["version"], line["role"]) for line in logged(log)] == roles


def test_explanations_are_decisions_too(client, log):
    answer = client.post("/explain", json={"features": ROW}).json
    assert [(line["request_id"], line["leaf"]) for line in logged(log)] == [(answer["id"], 4)]


@pytest.mark.parametrize("style", ["cart", "c45", "auto"])
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_lines_hold_the_answers_that_were_sent(store, start, log, tmp_path, style, task):
    tree = trees.random_tree(3, 30, style=style, task=task)
    store.publish(tree, "random")
    rows = trees.as_rows(tree, trees.random_values(tree, 900, missing=0.1))
    rows[5]["colour"], rows[700]["x"] = "never seen", "no number"
    client = start(decision_log=log, default_model="random")
    options = {"unseen": "missing", "partial": True, "explain": style == "auto"}
    answers = client.post("/predict", json={"instances": rows} | options).json["predictions"]
    lines = logged(log)
    assert [line["row"] for line in lines] == [row for row in range(900) if row != 700]
    for line in lines:
        answer = answers[line["row"]]
        assert line["features"] == rows[line["row"]]
        assert all(line[key] == answer[key] for key in answer.keys() - {"path", "warnings"})
    assert replay(tmp_path, log)["reproduced"] == 899


@pytest.mark.parametrize("repeats", [1, 20])
@pytest.mark.parametrize("datatype", ["FP16", "FP32", "FP64"])
def test_narrow_floats_and_nan_replay_to_their_branch(
    store, start, log, tmp_path, datatype, repeats
):
    """As a float32, 0.1 is above the threshold 0.1. The service reads it as its sender meant it."""
    root = trees.split("x", 0.1, trees.mean(1.0), trees.mean(2.0, 20))
    store.publish(trees.build(root, [trees.numeric("x", n_missing=1)], trees.numeric("y")), "edge")
    data = [float(np.float32(0.1)), 0.1001, float("nan")] * repeats
    tensor = {"name": "x", "datatype": datatype, "shape": [len(data)], "data": data}
    body = json.dumps({"id": "mine", "inputs": [tensor]})
    answer = start(decision_log=log).post("/v2/models/edge/infer", data=body).json
    lines = logged(log)
    assert [line["prediction"] for line in lines] == answer["outputs"][0]["data"]
    assert lines[0]["prediction"] == (2.0 if datatype == "FP64" else 1.0)
    assert (lines[2]["features"], lines[2]["request_id"]) == ({"x": None}, "mine")
    assert replay(tmp_path, log)["reproduced"] == len(data)


def test_no_request_is_too_odd_to_log(client, log, tmp_path):
    deep = json.dumps({"features": ROW | {"deep": "@"}}).replace('"@"', "[" * 400 + "]" * 400)
    assert client.post("/predict", data=deep).status_code == 200
    assert ask(client, key="k" * 100_000, features=ROW | {"a\nb": 10**30}).status_code == 200
    assert sum(file.stat().st_size for file in log.iterdir()) < 2000
    assert replay(tmp_path, log)["reproduced"] == 2


def test_rotation_by_size_and_by_day_keeps_every_line(client, log, monkeypatch):
    monkeypatch.setattr(files, "ROTATE_BYTES", 1000)
    ids = [ask(client).json["id"] for _ in range(7)]
    assert len(list(log.iterdir())) == 3
    tomorrow = time.time() + 86_400
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    ids.append(ask(client).json["id"])
    assert len(list(log.iterdir())) == 4
    assert sorted(line["request_id"] for line in logged(log)) == sorted(ids)


@pytest.mark.parametrize("take", [shutil.rmtree, lambda log: log.rename(log.with_name("old"))])
def test_a_folder_that_is_taken_away_is_made_again(client, log, caplog, take):
    ask(client)
    take(log)
    answer = ask(client).json
    assert [line["request_id"] for line in logged(log)] == [answer["id"]]
    assert "was moved or deleted" in caplog.text


def test_no_answer_while_the_folder_cannot_be_made_again(client, log):
    ask(client)
    shutil.rmtree(log)
    log.touch()
    refusal = ask(client)
    assert (refusal.status_code, refusal.json["error"]["code"]) == (503, "log_unavailable")
    log.unlink()
    assert ask(client).status_code == 200


def test_an_unusable_folder_stops_the_start(start, tmp_path):
    (tmp_path / "file").touch()
    for name in ("file", "file/below"):
        with pytest.raises(WriteError, match="Cannot keep the decision log"):
            start(decision_log=tmp_path / name)


def test_a_forked_process_writes_to_a_file_of_its_own(log):
    folder = files.LogFolder(log)
    folder.append([b"parent\n"])
    child = multiprocessing.get_context("fork").Process(target=folder.append, args=[[b"child\n"]])
    child.start()
    child.join()
    assert sorted(file.read_bytes() for file in log.iterdir()) == [b"child\n", b"parent\n"]


def test_a_failed_batch_takes_back_its_own_lines_and_no_others(log):
    folder = files.LogFolder(log)
    folder.append([b"before\n"])

    def batch():
        yield b"refused\n"
        other = threading.Thread(target=folder.append, args=[[b"meanwhile\n"]])
        other.start()
        other.join()
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with pytest.raises(OSError, match="No space"):
        folder.append(batch())
    assert sorted(file.read_bytes() for file in log.iterdir()) == [b"before\n", b"meanwhile\n"]


def test_a_line_is_bounded_however_many_classes_there_are(store, start, log, tmp_path):
    target = trees.categorical("y", *(f"class {index:03}" for index in range(300)))
    store.publish(trees.build(trees.leaf(*range(300)), [trees.numeric("x")], target), "many")
    client = start(decision_log=log)
    client.post("/models/many/predict", json={"features": {"x": 1}})
    client.post("/models/many/predict", json={"instances": [{"x": 1}] * 30})
    for line in logged(log):
        assert len(json.dumps(line)) < 1000
        assert list(line["likeliest"]) == list(target.categories[:-11:-1])
    assert replay(tmp_path, log)["reproduced"] == 31


def test_a_request_whose_lines_are_too_long_is_refused(store, start, log):
    client = start(decision_log=log, max_answer_bytes=20_000)
    answer = client.post("/predict", json={"instances": [ROW] * 100, "explain": False})
    assert (answer.status_code, logged(log)) == (413, [])


@pytest.mark.parametrize("number", [2**64 + 1, -(2**63) - 1, 10**30 + 7])
def test_a_long_whole_number_keeps_its_digits(client, log, tmp_path, number):
    row = ROW | {"account": number, "income": number}
    client.post("/predict", data=json.dumps({"features": row}, indent=1))
    client.post("/explain", data=json.dumps({"features": row}))
    client.post("/predict", data=json.dumps({"instances": [ROW, row]}))
    lines = [line for file in log.iterdir() for line in file.read_text().splitlines()]
    assert [json.loads(line)["features"] for line in lines] == [row, row, ROW, row]
    assert replay(tmp_path, log)["reproduced"] == 4
