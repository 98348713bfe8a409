import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from dtcore.cli import main
from dtcore.store import Store
from tests.trees import loans, marked


@pytest.fixture
def run(tmp_path):
    """Runs a command on three versions of "loans", of which the last would break callers."""
    for tree in (loans(), loans(40_000), marked(3)):
        Store(tmp_path).publish(tree, "loans")
    return lambda line: CliRunner().invoke(main, line, env={"DTSERVE_STORE": str(tmp_path)})


def test_promote_and_roll_back(run):
    assert run("promote loans 2").stdout == "loans: version 2 is live, in place of version 1.\n"
    assert run("promote loans 2").stdout == "loans: version 2 stays live.\n"
    assert "A rollback goes to version 1." in run("versions loans").stdout
    change = json.loads(run("rollback loans --json").stdout)
    no_trial = {"candidate": None, "ended": None, "warnings": []}
    assert change == {"model": "loans", "live": 1, "was": 2, "differences": []} | no_trial


def test_promote_takes_a_version_as_the_other_commands_do(run):
    assert "version 2 is live" in run("promote loans@2").stdout
    assert "Name the version too" in run("promote loans").stderr


def test_a_trial_is_shown_until_it_ends(run):
    said = run("promote loans 2 --canary 2.5%").stdout
    assert said == "loans: version 1 stays live. Version 2 is a canary for 2.5%.\n"
    assert "version 2 is a canary for 2.5%" in run("versions").stdout
    assert run("promote loans 2 --shadow").stdout.endswith("live. Version 2 is a shadow.\n")
    listing = run("versions loans").stdout
    assert listing.splitlines()[2].split()[:2] == ["2", "shadow"]
    assert "canary 2.5%" in listing
    assert "A rollback ends the trial of version 2." in listing
    report = json.loads(run("versions loans --json").stdout)
    assert report["candidate"] == {"version": 2, "role": "shadow", "percent": 0}
    said = run("rollback loans").stdout
    assert said == "loans: version 1 stays live. The trial of version 2 is over.\n"


def test_differences_are_shown_whether_or_not_they_stop_the_change(run):
    for line, code, difference in [
        ("promote loans 3", 2, "Feature 'x' is new."),
        ("promote loans 3 --force", 0, "Feature 'x' is new."),
        ("rollback loans", 0, "Feature 'income' is new."),
    ]:
        result = run(line)
        assert result.exit_code == code
        assert difference in result.stderr


def test_another_order_of_features_needs_force(run, tmp_path):
    rows = [(number % 7, number, number > 20) for number in range(40)]
    for name, order in ("ab", (0, 1, 2)), ("ba", (1, 0, 2)):
        lines = (",".join(str(row[i]) for i in order) for row in [("a", "b", "y"), *rows])
        (tmp_path / f"{name}.csv").write_text("\n".join(lines))
    train = "--target y --name m --algorithm id3 --numeric a,b --folds 0 --promote"
    assert "order" not in run(f"train {tmp_path}/ab.csv {train}").stderr
    for line, order, exit_code in [
        (f"train {tmp_path}/ba.csv {train}", "'b', 'a'", 2),
        ("promote m 2 --force", "'b', 'a'", 0),
        ("rollback m", "'a', 'b'", 0),
    ]:
        result = run(line)
        assert result.exit_code == exit_code
        assert f"The features come in another order: {order}." in result.stderr


def test_versions(run):
    assert run("versions").stdout.splitlines()[1].split() == ["loans", "1", "3", "3"]
    assert json.loads(run("versions --json").stdout) == {
        "models": [{"name": "loans", "live": 1, "candidate": None, "versions": [1, 2, 3]}]
    }
    report = json.loads(run("versions loans --json").stdout)
    assert [(v["live"], v["leaves"]) for v in report["versions"]] == [
        (True, 3),
        (False, 3),
        (False, 2),
    ]
    assert [event["action"] for event in report["history"]] == ["publish"]


@pytest.mark.parametrize("file", ["1.json", "2.json", "live.json"])
def test_versions_shows_what_is_broken_beside_what_is_not(run, tmp_path, file):
    (tmp_path / "loans" / file).write_text("{")
    result = run("versions loans")
    assert result.exit_code == run("versions").exit_code == 0
    assert file in result.stderr
    assert result.stdout.splitlines()[3].split() == ["3", "cart", "20", "2"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("versions loan", "Did you mean 'loans'?"),
        ("promote loans 9", "no version 9"),
        ("promote loans two", "not a valid integer"),
        ("promote loans 2 --canary ten", "not a percentage"),
        ("promote loans 2 --canary nan", "above 0 and up to 100"),
        ("promote loans 2 --canary 5 --shadow", "not both"),
        ("promote loans 1 --shadow", "is live"),
        ("promote loans 3 --canary 5", "dtcore promote loans 3 --canary 5 --force"),
        ("promote ../loans 1", "cannot name a model"),
        ("rollback loans", "No earlier version"),
        ("versions --store gs://bucket/models", "cannot be at a"),
    ],
)
def test_mistakes(run, line, message):
    result = run(line)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_releasing_loads_no_training_library(run, tmp_path):
    code = """
import sys
from dtcore.cli import main
for line in ("promote loans 2", "rollback loans", "versions loans"):
    main([*line.split(), "--store", sys.argv[1]], standalone_mode=False)
sys.exit(" ".join({"numba", "polars"} & set(sys.modules)) or 0)
"""
    result = subprocess.run([sys.executable, "-c", code, tmp_path], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


def test_expectations_notes_trials_and_retirement(run):
    assert run("promote loans 2 --expect 3").exit_code == 2
    assert run("promote loans 2 --expect 1 --note 'Committee of May'").exit_code == 0
    assert run("rollback loans --expect 1").exit_code == 2
    run("promote loans 1 --canary 5")
    assert "The trial of version 1 is over" in run("end-trial loans").stdout
    assert run("end-trial loans").stdout == "loans: version 2 stays live.\n"
    assert (run("default").stdout, run("default absent").exit_code) == ("loans\n", 2)
    assert "It is the default model" in run("retire loans").stderr
    assert "retired" in run("versions").stdout
    assert "Committee of May" in run("versions loans").stdout
    history = json.loads(run("versions loans --json").stdout)["history"]
    assert [event["action"] for event in history[:2]] == ["retire", "end-trial"]
    assert all(event["by"] for event in history)


def test_train_needs_force_for_a_tree_that_is_worse_than_a_guess(run, tmp_path):
    for name, sign in (("up", 1), ("down", -1)):
        rows = (f"{x % 20},{sign * (x % 20) + 0.5}" for x in range(100))
        (tmp_path / f"{name}.csv").write_text("\n".join(["x,y", *rows]))
    train = f"train {tmp_path}/up.csv --target y --algorithm cart --test {tmp_path}/down.csv"
    refused = run(train)
    assert (refused.exit_code, run("show up").exit_code, run("show up@1").exit_code) == (2, 2, 0)
    assert "blind guess" in refused.stderr
    assert json.loads(run(f"{train} --force --json").stdout)["live"]
