import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from dtcore import Model
from dtcore.cli import main
from tests.trees import loans


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Model(loans()).save("loans.json")
    return lambda words: CliRunner().invoke(main, ["export", "loans.json", *words.split()])


@pytest.mark.parametrize(
    ("format", "file"),
    [("svg", "t.SVG"), ("dot", "t.gv"), ("mermaid", "t.mmd"), ("rules", "t.txt"), ("sql", "t.sql")],
)
def test_stdout_a_file_and_python_get_the_same(run, tmp_path, format, file):
    expected = Model(loans()).export(format) + "\n"
    assert run(f"--format {format}").stdout == expected
    assert run(f"--output {file}").stdout == ""
    assert (tmp_path / file).read_text("utf-8") == expected


def test_dict_is_json(run):
    assert json.loads(run("--format dict").stdout) == Model(loans()).export("dict")


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("", "Name a --format"),
        ("--format mermaids", "Did you mean 'mermaid'?"),
        ("--format svg --output t.png", "ends in .png"),
        ("--format svg --dialect spark", "--dialect is for sql"),
        ("--format sql --dialect oracle", "no SQL dialect 'oracle'"),
        ("--format sql --max-depth 1", "--max-depth is for pictures"),
        ("--format svg --max-depth -1", "whole number"),
        ("--output nowhere/t.svg", "Cannot write"),
        ("--output loans.json", "is a model's file"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(run, tmp_path, words, said):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = run(words)
    assert (result.exit_code, result.stdout) == (2, "")
    assert said in result.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_exporting_loads_no_heavy_library():
    code = "import sys, dtcore.cli.export; sys.exit(bool({'numba', 'polars'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
