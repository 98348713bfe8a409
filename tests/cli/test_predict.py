import csv
import io
import json
import subprocess
import sys

import polars as pl
import pytest
from click.testing import CliRunner

import dtcore
from dtcore.cli import main
from dtcore.export.steps import step_text
from dtcore.model.answers import decide
from dtcore.model.nodes import BLEND
from tests import trees

LOANS = (
    "id,income,age,housing,default\n"
    '007,1.50,30,"own",yes\n'
    "=1+1,50000,30,boat,no\n"
    '"a, ""b""",NA,20,RENT,yes\n'
)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def invoke(*words, tree=None, text=LOANS, data="in.csv", command="predict"):
        dtcore.Model(tree or trees.loans()).save("tree.json")
        (tmp_path / "in.csv").write_text(text)
        return CliRunner().invoke(main, [command, "tree.json", data, *words])

    return invoke


def records(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_cells_come_out_as_they_were_beside_the_answers(run):
    result = run("--explain")
    rows = records(result.stdout)
    assert [dict(list(row.items())[:5]) for row in rows] == records(LOANS)
    assert list(rows[0])[5:] == [
        *("prediction", "probability", "leaf", "note", "path"),
        *("probability_no", "probability_yes"),
    ]
    assert [(row["prediction"], row["leaf"]) for row in rows] == [
        ("yes", "1"),
        ("no", "3"),
        ("yes", "1"),
    ]
    assert [row["note"] for row in rows] == [
        "",
        "Unseen category 'boat' in 'housing': read as missing",
        "",
    ]
    assert [row["path"] for row in rows] == [
        "income <= 30000",
        "income > 30000; housing in {free, own} (missing: with the majority)",
        "income <= 30000 (missing: by surrogate age <= 25.5)",
    ]
    assert "1 row had an unseen category (1 in 'housing')" in result.stderr


def test_a_rejected_row_keeps_its_place_without_an_answer(run):
    rows = records(run("--unseen", "reject", "--explain").stdout)
    assert [row["prediction"] for row in rows] == ["yes", "", "yes"]
    assert [rows[1][name] for name in ("probability", "leaf", "path")] == ["", "", ""]
    assert rows[1]["note"].endswith("not answered")


@pytest.mark.parametrize("seed", range(20))
def test_each_row_gets_the_answer_and_the_path_that_it_gets_alone(run, seed):
    tree = trees.random_tree(seed, task="classification" if seed % 3 else None)
    rows = trees.as_rows(tree, trees.random_values(tree, 80, seed))
    pl.DataFrame(rows).write_parquet("in.parquet")
    result = run("--explain", "--output", "out.jsonl", tree=tree, data="in.parquet")
    assert result.exit_code == 0, result.output
    for row, found in zip(rows, pl.read_ndjson("out.jsonl").to_dicts(), strict=True):
        alone = dtcore.Model(tree).decide(row)
        assert found["leaf"] == alone["leaf"]
        assert found["prediction"] == pytest.approx(alone["prediction"])
        if tree.classes:
            assert found["probability"] == pytest.approx(max(alone["probabilities"].values()))
        else:
            assert found["std"] == pytest.approx(alone["std"])
        for text, step in zip(found["path"].split("; "), alone["path"], strict=True):
            assert text.startswith(step["feature"])
            assert text.endswith(")") == (step["via"] != "value")
            assert "surrogate" not in step or f"surrogate {step['surrogate']['feature']}" in text


@pytest.mark.parametrize("text", [LOANS, "income,age,housing\n"], ids=["rows", "no rows"])
def test_every_format_holds_the_same_rows(run, text):
    printed = run("--explain", text=text).stdout
    for name in ("out.csv", "out.parquet"):
        result = run("--explain", "--output", name, "--json", text=text)
        assert json.loads(result.stdout)["rows"] == len(records(text))
    assert pl.read_parquet("out.parquet").write_csv() == printed
    assert pl.read_csv("out.csv", infer_schema=False).write_csv() == printed


def test_a_long_file_keeps_its_order_and_one_header(run):
    numbers = [n * 7 % 11 for n in range(300_000)]
    text = "x,padding\n" + "".join(f"{n},{'-' * 60}\n" for n in numbers)
    for name, read in (("out.csv", pl.read_csv), ("out.parquet", pl.read_parquet)):
        run("--output", name, tree=trees.chain(10), text=text)
        assert read(name)["prediction"].to_list() == numbers


@pytest.mark.parametrize("block", [1, 20, 1000])
def test_a_row_of_empty_cells_keeps_its_place_unless_it_ends_the_file(run, monkeypatch, block):
    monkeypatch.setattr("dtcore.table.files.delimited.BLOCK", block)
    result = run(text="income,age,housing\n,,\n1,2,own\n\n,,\n,,\n3,4,own\n,,\n,,\n")
    rows = records(result.stdout)
    assert [row["income"] for row in rows] == ["", "1", "", "", "3"]
    assert [bool(row["note"]) for row in rows] == [True, False, True, True, False]
    assert "Skipped 2 empty rows at the end" in result.stderr


def test_a_blank_row_of_a_sheet_is_skipped_with_a_note(run):
    columns = {"income": [1, None, 3], "age": [2, None, 4], "housing": ["own", None, "own"]}
    pl.DataFrame(columns).write_excel("in.xlsx")
    result = run(data="in.xlsx")
    assert [row["income"] for row in records(result.stdout)] == ["1", "3"]
    assert "Skipped 1 blank row" in result.stderr


def test_plain_lines_are_copied_to_just_what_their_cells_would_give(run):
    labels = ["=1+1", "a,b", 'say "no"', "two\nlines"]
    leaves = [trees.leaf(*(5 * (at == own) for at in range(4))) for own in range(4)]
    root = trees.split("kind", [["w"], ["x"], ["y"], ["z"]], *leaves)
    tree = trees.build(root, [trees.categorical("kind", *"wxyz")], trees.categorical("y", *labels))
    text = "kind,é\nw, 1.50\nw,\n,\nx,\ny,007\nz,b\nnew,c\n,\n"
    copied = run("--explain", tree=tree, text=text).stdout
    assert copied == run("--explain", tree=tree, text=text.replace(",", ";")).stdout
    assert [row["prediction"] for row in records(copied)][3:6] == labels[1:]


@pytest.mark.parametrize("seed", range(18))
@pytest.mark.parametrize("explain", [[], ["--explain"]])
def test_rows_that_share_a_leaf_keep_their_own_answers_and_paths(run, seed, explain):
    tree = trees.random_tree(seed, n_splits=seed)
    rows = trees.as_rows(tree, trees.random_values(tree, 200, seed, missing=0.15))
    text = pl.DataFrame(rows, infer_schema_length=None).with_row_index().write_csv()
    written = records(run(*explain, tree=tree, text=text).stdout)
    for row, found in zip(rows, written, strict=True):
        answer = decide(tree, row)
        name, number = "prediction", answer["prediction"]
        if tree.classes:
            name, number = "probability", max(answer["probabilities"].values())
        assert (int(found["leaf"]), float(found[name])) == (answer["leaf"], pytest.approx(number))
        if explain:
            assert found["path"] == "; ".join(map(step_text, answer["path"]))


def test_a_percent_sign_in_a_copied_line_stays(run):
    text = "income,age,housing,rate\n1,2,own,5%b\n1,2,own,%%\n"
    assert [row["rate"] for row in records(run(text=text).stdout)] == ["5%b", "%%"]


def test_a_category_with_a_comma_is_one_item_of_a_path(run):
    root = trees.split("use", [["car", "home, garden"], ["study"]], trees.mean(1), trees.mean(2))
    feature = trees.categorical("use", "car", "home, garden", "study")
    tree = trees.build(root, [feature], trees.numeric("y"))
    [row] = records(run("--explain", tree=tree, text="use,n\ncar,1\n").stdout)
    assert row["path"] == 'use in {car, "home, garden"}'


def test_a_column_without_a_name_gets_none(run):
    [row] = records(run(text=",income,age,housing\n0,1,2,own\n").stdout)
    assert row[""] == "0"


def test_input_columns_with_our_names_are_kept_under_others(run):
    result = run(text="income,age,housing,note,input_note,prediction\n1,2,own,a,b,old\n")
    [row] = records(result.stdout)
    assert (row["prediction"], row["input_prediction"]) == ("yes", "old")
    assert (row["note"], row["input_note"], row["input_input_note"]) == ("", "b", "a")
    assert "'note' comes out as 'input_input_note'" in result.stderr


@pytest.mark.parametrize(
    ("label", "cell"),
    [("=1+1", "'=1+1"), ("@A1", "'@A1"), ("-2+3", "'-2+3"), ("-", "-"), ("-1.5", "-1.5")],
)
def test_added_text_is_no_formula(run, label, cell):
    root = trees.split("=x", 5.0, trees.leaf(9, 0), trees.leaf(0, 9))
    tree = trees.build(root, [trees.numeric("=x")], trees.categorical("y", label, "z"))
    [row] = records(run("--explain", tree=tree, text="=x\n1\n").stdout)
    assert (row["prediction"], row["path"]) == (cell, "'=x <= 5")


@pytest.mark.parametrize(
    ("output", "text", "message"),
    [
        ("./in.csv", LOANS, "would replace the input"),
        ("out.xlsx", LOANS, "none of .csv"),
        ("absent/out.csv", LOANS, "Cannot write"),
        ("out.csv", LOANS + "4,much,30,own,no\n", "'much'"),
        ("out.csv", "income,age\n1,2\n", "'housing'"),
    ],
)
def test_a_mistake_changes_no_file(run, tmp_path, output, text, message):
    (tmp_path / "out.csv").write_text("earlier")
    result = run("--output", output, text=text)
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr
    files = {file.name: file.read_text() for file in tmp_path.iterdir()}
    assert files == {"in.csv": text, "out.csv": "earlier", "tree.json": files["tree.json"]}


def test_evaluate_prints_what_the_model_finds(run):
    report = json.loads(run("--json", command="evaluate").stdout)
    expected = dtcore.load("tree.json").evaluate("in.csv")
    assert report == {"model": None, "version": None} | expected
    assert report["confusion"] == [[1, 0], [0, 2]]
    assert "always guessing the commonest class: 0.6667" in run(command="evaluate").stdout


def test_help_loads_neither_numba_nor_polars():
    command = [sys.executable, "-X", "importtime", "-m", "dtcore.cli", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert not {"numba", "polars", "pandas"} & set(imports.split())


def test_a_short_row_is_refused_though_the_last_has_a_separator_too_many(run):
    result = run(text="income,age,housing\n1,30,own\n2,30\n3,30,own,")
    assert result.exit_code == 2
    assert "line 3 has 2" in result.stderr


@pytest.mark.parametrize("command", ["predict", "evaluate"])
def test_a_column_in_another_unit_is_pointed_out(run, command):
    def notes(*incomes):
        rows = "".join(f"{income},30,own,no\n" for income in incomes)
        return run(text=f"income,age,housing,default\n{rows}", command=command).stderr

    assert "most values of 'income' lie outside 0 to 100000" in notes(3e6, 5e6, 900, "", "")
    assert "outside" not in notes(3e6, 100_000, 0)
    assert "outside" not in notes("")


@pytest.mark.parametrize(
    ("suffix", "read"),
    [("csv", pl.read_csv), ("parquet", pl.read_parquet), ("jsonl", pl.read_ndjson)],
)
def test_each_class_has_a_column_of_its_probability(run, suffix, read):
    root = trees.split("x", 5.0, trees.leaf(3, 1), trees.leaf(1, 3), fallback=BLEND)
    tree = trees.build(root, [trees.numeric("x")], trees.categorical("y", "a", "b, c"))
    run("--output", f"out.{suffix}", tree=tree, text="x,probability_a\n1,p\n9,q\nNA,r\n")
    found = read(f"out.{suffix}")
    assert found["input_probability_a"].to_list() == ["p", "q", "r"]
    assert found["probability_a"].to_list() == [0.75, 0.25, 0.5]
    assert found["probability_b, c"].to_list() == [0.25, 0.75, 0.5]


def test_of_many_classes_only_the_event_has_a_column(run):
    target = trees.categorical("y", *range(11))
    tree = trees.build(trees.leaf(*range(11)), [trees.numeric("x")], target, event=5)
    [row] = records(run(tree=tree, text="x\n1\n").stdout)
    assert list(row.items())[-2:] == [("note", ""), ("probability_5", str(5 / 55))]
