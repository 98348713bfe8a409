import gzip
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from dtcore.store import Store
from dtserve import create_app
from tests.decisions.logs import logged, replay, run
from tests.trees import boolean, build, leaf, loans, marked, numeric

ROWS = [{"income": income, "age": 30, "housing": "own"} for income in range(500, 100_000, 1000)]


@pytest.fixture
def store(tmp_path):
    for tree in (loans(), loans(40_000), marked(3)):
        Store(tmp_path / "models").publish(tree, "loans")
    return tmp_path / "models"


@pytest.fixture
def log(store, tmp_path):
    """One file with the answers of version 1 to ROWS, which were sent as request "r1"."""
    client = create_app(store=store, decision_log=tmp_path / "log").test_client()
    client.post("/predict", json={"instances": ROWS}, headers={"X-Request-ID": "r1"})
    return next((tmp_path / "log").iterdir())


def test_format_1_opens(tmp_path):
    """The fixture was written by the first release. It must never be written anew."""
    here = Path(__file__).parent
    (tmp_path / "kept").mkdir()
    shutil.copy(here.parent / "model/format-1.json", tmp_path / "kept/1.json")
    assert replay(tmp_path, here / "format-1.jsonl")["reproduced"] == 4


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        (
            '"prediction":"yes"',
            '"prediction":"no"',
            "has prediction 'no', but the model gives 'yes'",
        ),
        ('"leaf":1', '"leaf":3', "has leaf 3"),
        ('"no":0.16', '"no":0.15', "has probabilities"),
        ('"income":500', '"income":50000', "has prediction"),
        ('"income":500', '"income":"much"', "Expected a number"),
        ('"version":1', '"version":2', "SHA-256 differs"),
        ('"version":1', '"version":9', "has no version 9"),
        ('"model":"loans"', '"model":"gone"', "no model 'gone'"),
        ('"row":0', '"row":null', "no valid 'row'"),
        ('"leaf":1}', '"lea', "not JSON"),
    ],
)
def test_a_decision_that_does_not_reproduce_is_named(store, log, old, new, reason):
    log.write_text(log.read_text().replace(old, new, 1))
    report = replay(store, log, exit_code=1)
    [failure] = report["failures"]
    assert (report["reproduced"], failure["file"], failure["line"]) == (99, str(log), 1)
    assert reason in failure["reason"]


def test_another_file_under_the_same_number_is_noticed(log, tmp_path):
    Store(tmp_path / "other").publish(loans(30_001), "loans")
    result = run(tmp_path / "other", log)
    assert result.exit_code == 1
    assert result.stdout.startswith("Reproduced 0 of 100 decisions.")
    assert result.stdout.endswith("And 80 more.\n")


@pytest.mark.parametrize("n_left", [1, 200])
def test_a_torn_last_line_is_passed_over_aloud(store, log, n_left):
    whole = log.read_bytes()
    log.write_bytes(whole + whole[:n_left])
    result = run(store, log.parent)
    assert (result.exit_code, result.stdout.splitlines()[0]) == (
        0,
        "Reproduced 100 of 100 decisions.",
    )
    assert "line 101 is unfinished" in result.stderr


def test_logs_as_people_keep_them(store, log):
    text = log.read_bytes()
    for name in (log.name, "packed.jsonl"):
        log.with_name(f"{name}.gz").write_bytes(gzip.compress(text))
    log.with_name("edited.jsonl").write_bytes(
        b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n\r\n")[:-4]
    )
    log.with_name("notes.txt").write_text("not a log")
    assert replay(store, log.parent)["reproduced"] == 300


def test_finding_decisions_by_either_id(store, log):
    line = logged(log.parent)[40]
    [found] = replay(store, log, "--id", line["id"])["found"]
    assert all(found[key] == line[key] for key in line.keys() - {"format_version"})
    assert [step["feature"] for step in found["path"]] == ["income", "housing"]
    assert "income > 30000  [40500]" in run(store, log, "--id", line["id"]).stdout
    assert len(replay(store, log, "--id", "r1")["found"]) == 100


def test_a_boolean_answer_is_shown_as_callers_got_it(store, tmp_path):
    Store(store).publish(build(leaf(1, 9), [numeric("x")], boolean("y")), "flag")
    client = create_app(store=store, decision_log=tmp_path / "log").test_client()
    answer = client.post("/models/flag/predict", json={"features": {"x": 1}}).json
    assert "true (leaf 0)" in run(store, tmp_path / "log", "--id", answer["id"]).stdout


def test_against_another_version(store, log, monkeypatch):
    monkeypatch.setattr("dtcore.decisions.against._BATCH", 7)
    [report] = replay(store, log, "--against", "loans@2")["against"]
    n_between = sum(30_000 < row["income"] <= 40_000 for row in ROWS)
    assert (report["rows"], report["changed"], report["refused"]) == (100, n_between, 0)
    assert "10 rows (10.0%): no -> yes" in run(store, log, "--against", "loans@2").stdout
    assert (
        "100 rows would be refused. The first: 'x'"
        in run(store, log, "--against", "loans@3").stdout
    )


def test_against_leaves_other_models_out(store, log):
    Store(store).publish(loans(10_000), "twin")
    client = create_app(store=store, decision_log=log.parent).test_client()
    client.post("/models/twin/predict", json={"features": ROWS[0]})
    for against, names in [("loans@2", ["loans"]), (store / "loans/2.json", ["loans", "twin"])]:
        reports = replay(store, log.parent, "--against", str(against))["against"]
        assert [report["model"] for report in reports] == names


def test_mistakes(store, log, tmp_path):
    (tmp_path / "table.csv").write_text("a,b\n1,2")
    (tmp_path / "newer.json").write_text(json.dumps({"format_version": 2}))
    (tmp_path / "cut.gz").write_bytes(gzip.compress(log.read_bytes())[:-20])
    for arguments, message in [
        ([tmp_path / "absent"], "No such file"),
        ([tmp_path], "There is no *.jsonl file"),
        ([tmp_path / "table.csv"], "is no decision log"),
        ([tmp_path / "newer.json"], "Upgrade dtserve"),
        ([tmp_path / "cut.gz"], "Cannot read"),
        ([log, "--id", "r2"], "No decision"),
        ([log, "--against", str(store / "loans/3.json")], "predicts something else"),
    ]:
        result = run(store, *arguments)
        assert (result.exit_code, message in result.stderr) == (2, True), result.output


def test_replay_needs_only_what_the_serving_image_has(store, log):
    code = "import sys; sys.modules.update(numba=None, polars=None)\n"
    code += "from dtcore.cli.__main__ import run; run()"
    arguments = ["replay", log, "--store", store, "--id", "r1", "--against", "loans@2"]
    printed = subprocess.check_output([sys.executable, "-c", code, *arguments], text=True)
    assert "Reproduced 100 of 100" in printed
