import json

import pandas as pd
import pytest
from click.testing import CliRunner

import dtcore
from dtcore.cli import main
from tests.server import serve, session

PENGUINS = "examples/penguins.csv"


@pytest.fixture
def run(tmp_path):
    return lambda *words: CliRunner().invoke(main, [*map(str, words), "--store", str(tmp_path)])


def test_only_the_first_version_goes_live_unasked(run, tmp_path):
    train = ["train", PENGUINS, "--target", "species", "--json", "--folds", "3"]
    reports = [json.loads(run(*train, *more).stdout) for more in ([], [], ["--promote"])]
    assert [(r["version"], r["live"]) for r in reports] == [(1, True), (2, False), (3, True)]
    first = reports[0]
    assert first["file"] == str(tmp_path / "penguins/1.json")
    assert (first["task"], first["rows"]) == ("classification", 344)
    assert first["leaves"] == dtcore.load(first["file"]).n_leaves
    assert first["scores"]["accuracy"] > 0.9


def test_the_summary_and_show_say_what_was_learned(run, tmp_path):
    data = tmp_path / "Loans (June).csv"
    data.write_text(
        "id,income,y\n" + "".join(f"{n},{n * 7 % 20},{n * 7 % 20 > 9}\n" for n in range(20))
    )
    summary = run("train", data, "--target", "Y", "--max-depth", "0", "--algorithm", "cart").stdout
    assert "always: false; y=true 50.0% (10 of 20)" in summary
    assert "row number" in summary
    assert "always guessing the commonest class: 0.5" in summary
    assert "dtcore promote Loans-June 2" in run("train", data, "--target", "y").stdout
    assert "income > 9.5: true" in run("show", "Loans-June@2").stdout
    assert json.loads(run("show", "Loans-June", "--json").stdout)["leaves"] == 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["train", "absent.csv", "--target", "y"], "absent.csv"),
        (["train", PENGUINS, "--target", "specis"], "Did you mean 'species'?"),
        (["train", PENGUINS, "--target", "sex", "--max-depth", "deep"], "--max-depth must be"),
        (["train", PENGUINS, "--target", "sex", "--name", "../up"], "../up"),
        (["show", "absent"], "absent"),
    ],
)
def test_a_mistake_exits_2_and_publishes_nothing(run, tmp_path, words, message):
    result = run(*words)
    assert (result.exit_code, result.stdout, list(tmp_path.iterdir())) == (2, "", [])
    assert message in result.stderr


@pytest.mark.parametrize("flag", [["--missing=-200"], ["--missing", "-200"]])
def test_train_says_what_it_read_and_warns_of_a_leak(run, tmp_path, flag):
    data = tmp_path / "t.csv"
    data.write_text("".join(f"{n % 7 or -200},{'ab'[n % 2]},{n % 2}\n" for n in range(40)))
    result = run("train", data, "--target", "c3", "--no-header", "--folds", "0", *flag)
    assert "Read '-200' as missing in 'c1'." in result.stderr
    assert "column 'c2' alone all but gives the target away" in result.stderr


def holds(step):
    value = step["value"]
    match step["op"]:
        case "in":
            return value in step["categories"]
        case "missing" | "present":
            return (value is None) == (step["op"] == "missing")
    return (value <= step["threshold"]) == (step["op"] == "<=")


@pytest.mark.parametrize("name", ["credit-g", "adult", "penguins", "hypothyroid", "auto-mpg"])
def test_public_tables_train_and_are_served_as_predicted(run, tmp_path, shared, name):
    path = shared / f"data/tables/{name}.csv"
    frame = pd.read_csv(path, keep_default_na=False, na_values=[""])
    report = json.loads(run("train", path, "--target", frame.columns[-1], "--json").stdout)
    frame = frame[[feature["name"] for feature in report["features"]]]
    rows = json.loads(frame.to_json(orient="records"))
    with serve(tmp_path, "--workers", "1") as server, session() as client:
        answers = client.post(f"{server.url}/predict", json={"instances": rows}).json()
    answers = answers["predictions"]
    assert [a["prediction"] for a in answers] == dtcore.load(report["file"]).predict(path).tolist()
    for row, answer in zip(rows, answers, strict=True):
        for step in answer["path"]:
            assert step["value"] == row[step["feature"]]
            assert step["via"] != "value" or holds(step)


def test_scores_say_where_they_come_from(run, tmp_path):
    table, (some, rest) = pd.read_csv(PENGUINS), (tmp_path / "some.csv", tmp_path / "rest.csv")
    table[::2].to_csv(some, index=False)
    table[1::2].to_csv(rest, index=False)
    train = ["train", some, "--target", "species", "--algorithm", "cart", "--prune", "rep"]
    sources = {
        "3-fold cross-validation": ["--folds", 3],
        "the test rows": ["--test", rest],
        "the training rows, which flatter the tree": ["--test", some],
        "the pruning rows, which flatter the tree": ["--test", rest, "--prune-data", rest],
    }
    for version, (source, flags) in enumerate(sources.items(), 1):
        assert f"Scores from {source}:" in run(*train, *flags).stdout
        assert run("versions", "some").stdout.splitlines()[version].endswith(f"(from {source})")


def test_a_word_among_many_numbers_is_shown_the_way_out(run, tmp_path):
    data = tmp_path / "ages.csv"
    data.write_text("age,y\n" + "".join(f"{n % 9 or 'unknown'},{n % 2}\n" for n in range(40)))
    notes = run("train", data, "--target", "y", "--folds", "0").stderr
    assert "line 2 holds 'unknown'. If that means no value, give it to --missing." in notes


@pytest.mark.parametrize(
    ("flags", "source"),
    [
        (["--group", "shop", "--folds", "3"], "3-fold cross-validation, with each of 12 groups of"),
        (["--time", "week"], "the latest 30 rows, where week >= 90"),
    ],
)
def test_the_scores_say_which_rows_they_come_from(run, tmp_path, flags, source):
    data = tmp_path / "sales.csv"
    rows = (f"s{n % 12},{n},{n * 7 % 11},{n * 7 % 11 > 7}\n" for n in range(120))
    data.write_text("shop,week,x,y\n" + "".join(rows))
    said = run("train", data, "--target", "y", "--algorithm", "cart", *flags).stdout
    source_line, *lines = said.partition("Scores from ")[2].splitlines()
    assert source_line.startswith(source)
    assert [line.split()[0] for line in lines[:5]] == ["auc", "gini", "ks", "d2", "accuracy"]


def test_every_command_gives_scores_out_of_time_and_a_dash_for_an_undefined_one(run, tmp_path):
    data = tmp_path / "loans.csv"
    data.write_text("day,x,y\n" + "".join(f"{1234560 + n},{n % 3},{n < 2}\n" for n in range(8)))
    trained = run("train", data, "--target", "y", "--time", "day", "--algorithm", "cart")
    for result in (trained, run("show", "loans"), run("versions", "loans")):
        assert "the latest 2 rows, where day >= 1234566, by a tree trained" in result.stdout
        assert "auc -" in " ".join(result.stdout.split())
    [version] = json.loads(run("versions", "loans", "--json").stdout)["versions"]
    assert version["scores"]["auc"] is None
    assert json.loads(run("show", "loans", "--json").stdout)["scores"]["auc"] is None
