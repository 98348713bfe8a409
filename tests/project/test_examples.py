"""The README's commands and the examples, run as a new user would run them."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import dtcore
from tests.server import BIN, serve

ROOT = Path(__file__).parents[2]
REQUEST = json.loads((ROOT / "examples/penguin.json").read_text())
needs_make_and_curl = pytest.mark.skipif(
    not (shutil.which("make") and shutil.which("curl")), reason="needs make and curl"
)


def readme_block(language, holding):
    blocks = re.findall(rf"```{language}\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    [block] = [block for block in blocks if holding in block]
    return block


def run(*command, cwd):
    env = {name: value for name, value in os.environ.items() if not name.startswith("DTSERVE_")}
    env |= {"PATH": f"{BIN}{os.pathsep}{env['PATH']}", "no_proxy": "*"}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """The examples and their models, copied so that file times say nothing of their age."""
    folder = tmp_path_factory.mktemp("clone")
    for part in ("examples", "models/penguin-mass", "models/penguins"):
        shutil.copytree(ROOT / part, folder / part, copy_function=shutil.copy)
    return folder


@pytest.fixture(scope="module")
def server(clone):
    with serve(clone / "models") as server:
        yield server


def shell(script, clone, server):
    script = re.sub(r"(http://)?(localhost|127\.0\.0\.1):8000", server.url, script)
    return run("sh", "-ec", script, cwd=clone)


@needs_make_and_curl
def test_the_line_that_make_run_prints_gets_a_path(clone, server):
    recipe = run("make", "--dry-run", "--old-file=.venv/.runtime", "run", cwd=ROOT)
    printing = "\n".join(line for line in recipe.splitlines() if line.startswith("printf"))
    [curl] = re.findall(r"^curl .*", run("sh", "-c", printing, cwd=clone), re.MULTILINE)
    answer = json.loads(shell(curl, clone, server))
    assert answer["prediction"] == "Gentoo"
    assert answer["path"]


@needs_make_and_curl
def test_the_readme_shows_the_real_answer(clone, server):
    answer = json.loads(shell(readme_block("sh", "curl"), clone, server))
    shown = json.loads(readme_block("json", "prediction"))
    assert answer | {"id": shown["id"]} == shown


def test_the_readme_release_ends_where_it_began(clone, server):
    shell(readme_block("sh", "dtcore rollback"), clone, server)
    model = server.get("/models/birds").json()
    assert (model["live"], len(model["versions"])) == (1, 2)


def test_the_readme_python_publishes_a_model(clone, monkeypatch):
    monkeypatch.chdir(clone)
    exec(readme_block("python", "dtcore.train"), {})
    assert dtcore.Store("models").load("species").classes == ["Adelie", "Chinstrap", "Gentoo"]


def test_the_client_names_each_species(clone, server):
    output = run(sys.executable, "examples/client.py", server.url, cwd=clone)
    assert re.findall(r"^\w+", output, re.MULTILINE) == ["Adelie", "Chinstrap", "Gentoo"]
    assert "judged by" in output


def test_penguins_is_the_default_model(server):
    answer = server.post("/predict", json={"features": REQUEST["features"]}).json()
    assert answer["model"] == "penguins"
    assert "warnings" not in answer


def test_penguin_mass_weighs_a_male_gentoo(server):
    features = REQUEST["features"] | {"species": "Gentoo", "sex": "male"}
    answer = server.post("/predict", json={"model": "penguin-mass", "features": features}).json()
    assert 4750 <= answer["prediction"] <= 6300  # the lightest and the heaviest in the table
