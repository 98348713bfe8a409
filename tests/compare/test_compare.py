import csv
import json
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from sklearn import metrics

import dtcore
from dtcore import route
from dtcore.bulk.answering import Run
from dtcore.cli import main
from dtcore.compare import Changes, Decisions
from dtcore.evaluation import RunningScores
from dtcore.model.answers import decide
from dtcore.table import Rows
from dtcore.table.labelled import Labelled
from tests import trees
from tests.trees import build, categorical, leaf, mean, numeric, split

LOANS = (
    "income,age,housing,default\n10,30,own,yes\n35000,30,own,no\n36000,30,own,\n9e4,30,boat,no\n"
)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def invoke(before, after, text, *words):
        dtcore.Model(before).save("a.json")
        dtcore.Model(after).save("b.json")
        if text is not None:
            (tmp_path / "in.csv").write_text(text)
        return CliRunner().invoke(main, ["compare", "a.json", "b.json", "in.csv", *words])

    return invoke


def on_x(target, *leaves):
    return build(split("x", 50.0, *leaves), [numeric("x")], target)


@pytest.mark.parametrize("seed", range(24))
def test_changes_agree_with_plain_counting(seed):
    pair = trees.random_tree(seed), trees.random_tree(seed + 100)
    rows = trees.as_rows(pair[0], trees.random_values(pair[0], 150, seed))
    old, new = ([decide(tree, row) for row in rows] for tree in pair)
    changes = Changes(*pair)
    for span in (slice(0, 0), slice(0, 1), slice(1, 70), slice(70, None)):
        changes.add(
            Decisions.from_json(pair[0], old[span]), Decisions.from_json(pair[1], new[span])
        )
    report = changes.report()

    def key(a, b):
        labels = [each["prediction"] for each, t in zip((a, b), pair, strict=True) if t.classes]
        return a["leaf"], b["leaf"], *labels

    counts = Counter(
        key(a, b) for a, b in zip(old, new, strict=True) if a["prediction"] != b["prediction"]
    )
    assert (report["rows"], report["changed"]) == (150, counts.total())
    assert [group["rows"] for group in report["groups"]] == [n for _, n in counts.most_common(10)]
    assert all(counts[key(g["before"], g["after"])] == g["rows"] for g in report["groups"])
    assert len(report["groups"]) + report["omitted_groups"] == len(counts)
    if pair[0].classes and pair[1].classes:
        by_class = Counter(key[2:] for key in counts.elements())
        assert [move["rows"] for move in report["moves"]] == [
            n for _, n in by_class.most_common(10)
        ]
        assert all(by_class[m["before"], m["after"]] == m["rows"] for m in report["moves"])
    else:
        assert report["moves"] == []
    if not (pair[0].classes or pair[1].classes):
        moves = np.array([b["prediction"] - a["prediction"] for a, b in zip(old, new, strict=True)])
        assert report["shift"] == pytest.approx(
            {"mean": moves.mean(), "mean_absolute": abs(moves).mean(), "largest": abs(moves).max()}
        )


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_scores_over_batches_are_those_of_all_rows(task):
    tree, rng = trees.random_tree(3, task=task), np.random.default_rng(0)
    columns = trees.random_values(tree, 500)
    values = route.answer(tree, columns, 500).values()
    y = rng.integers(len(tree.classes) or 50, size=500) + (0.0 if tree.classes else 1e9)
    running, run = RunningScores(tree), Run(tree)
    for part in np.split(np.arange(500), [0, 1, 200]):
        rows = Rows(len(part), list(columns[:, part]), {})
        running.add(run.answer(rows), Labelled(rows, y[part], np.ones(len(part)), None, None))
    if tree.classes:
        areas = [metrics.roc_auc_score(y == at, score) for at, score in enumerate(values.T)]
        expected = {"auc": np.mean(areas), "accuracy": np.mean(tree.choose_classes(values) == y)}
    else:
        expected = {"r2": metrics.r2_score(y, values), "baseline_rmse": y.std()}
    report = running.report()
    assert {name: report[name] for name in expected} == pytest.approx(expected)
    assert report["rows"] == 500


def test_a_moved_threshold_shows_as_one_group_with_both_rules(run):
    result = run(trees.loans(), trees.loans(40_000.0), LOANS)
    assert ["accuracy", "1", "0.6667"] in map(str.split, result.stdout.splitlines())
    assert result.stdout.endswith(
        "The answer changes for 2 of 4 rows (50.0%).\n\n"
        "2 rows (50.0%): no -> yes\n"
        "  before  income > 30000\n"
        "     and  housing in {free, own} or missing  [node 3]\n"
        "  after   income <= 40000  [node 1]\n"
    )
    assert "b.json: Warning: 1 row had an unseen category" in result.stderr


def test_a_file_gives_what_each_row_gives_alone(run, tmp_path):
    pair = [trees.random_tree(1, task="regression", style=style) for style in ("cart", "auto")]
    rows = trees.as_rows(pair[0], trees.random_values(pair[0], 200))
    with (tmp_path / "in.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    result = run(*pair, None, "--json")
    report = json.loads(result.stdout)
    moves = [
        decide(pair[1], row)["prediction"] - decide(pair[0], row)["prediction"] for row in rows
    ]
    assert report["changed"] == np.count_nonzero(moves)
    assert report["shift"]["mean"] == pytest.approx(np.mean(moves))
    assert report["before"]["scores"] is None
    assert "no row has its target 'y'" in result.stderr


def test_each_tree_reads_its_own_features_and_the_differences_are_listed(run):
    after = build(
        split("housing", [["boat"], ["own"]], leaf(0, 9, 0), leaf(0, 0, 9)),
        [categorical("housing", "boat", "own"), numeric("debt")],
        categorical("default", "maybe", "no", "yes"),
    )
    text = "income,age,housing,debt\n10,30,own,1\n9e4,30,own,1\n9e4,30,boat,1\n"
    report = json.loads(run(trees.loans(), after, text, "--json").stdout)
    assert report["changed"] == 1
    assert report["differences"] == [
        "The classes gain 'maybe'.",
        "Feature 'housing' no longer has 'free', 'rent' among its categories.",
        "Feature 'debt' is new.",
    ]
    assert report["harmless_differences"] == [
        "Feature 'income' is no longer needed.",
        "Feature 'age' is no longer needed.",
        "Feature 'housing' now has 'boat' among its categories.",
    ]
    lacking = run(trees.loans(), after, LOANS)
    assert (lacking.exit_code, "'debt'" in lacking.stderr) == (2, True)


def test_a_class_is_held_against_a_number(run):
    classes = on_x(categorical("y", 1, 3), leaf(9, 0), leaf(0, 9))
    result = run(classes, on_x(numeric("y"), mean(1.0), mean(2.5)), "x,y\n0,1\n99,3\n")
    assert "The task changes" in result.stdout
    assert "changes for 1 of 2 rows" in result.stdout
    assert "by 0.5 at most. Their mean falls by 0.25" in result.stdout


def test_a_numeric_tree_is_not_scored_on_the_classes_of_the_other(run):
    classes = on_x(categorical("y", "a", "b"), leaf(9, 0), leaf(0, 9))
    report = json.loads(run(classes, trees.marked(1.0), "x,y\n0,a\n99,a\n", "--json").stdout)
    assert (report["changed"], report["shift"], report["after"]["scores"]) == (2, None, None)
    assert report["before"]["scores"]["accuracy"] == 0.5


@pytest.mark.parametrize("text", ["x\n", "x,y\n1,\n"])
def test_a_tree_does_not_differ_from_itself(run, text):
    assert "No answer changes" in run(trees.marked(1.0), trees.marked(1.0), text).stdout


def test_counting_changes_needs_neither_numba_nor_polars():
    code = "import sys, dtcore.compare; sys.exit(bool({'numba', 'polars'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_changes_are_added_up_by_direction(run):
    classes = categorical("y", "no", "yes")
    pair = on_x(classes, leaf(9, 1), leaf(1, 9)), on_x(classes, leaf(1, 9), leaf(9, 1))
    assert "\n  no -> yes: 2\n  yes -> no: 1\n" in run(*pair, "x\n1\n2\n60\n").stdout


def test_other_class_weights_are_pointed_out(run):
    data = {"x": [1, 2, 3, 4], "y": list("aabb")}
    plain, weighted = (dtcore.train(data, "y", class_weight=w).tree for w in (None, {"a": 3}))
    assert "The class weights differ" in run(plain, weighted, "x\n1\n").stdout
    assert "same kind of answer" in run(weighted, weighted, "x\n1\n").stdout


def test_trees_that_predict_one_class_differ_by_the_events_probability(run):
    classes = categorical("y", "bad", "good")
    pair = on_x(classes, leaf(1, 9), leaf(1, 9)), on_x(classes, leaf(4, 6), leaf(0, 10))
    rows = [{"x": x} for x in (1, 2, 60, 70)]
    expected = {"event": "bad", "mean": 0.1, "mean_absolute": 0.2, "largest": 0.3}
    before, after = (replace(tree, event=0) for tree in pair)
    changes = Changes(before, after)
    changes.add(*(Decisions.from_json(t, [decide(t, r) for r in rows]) for t in (before, after)))
    assert changes.report()["probability_shift"] == pytest.approx(expected)
    assert run(before, after, "x\n1\n2\n60\n70\n").stdout.endswith(
        "No predicted class changes in 4 rows.\nProbabilities of 'bad' move by 0.2 on average "
        "and by 0.3 at most. Their mean rises by 0.1.\n"
    )
    other = run(before, replace(after, event=1), None, "--json")
    assert json.loads(other.stdout)["probability_shift"] is None
