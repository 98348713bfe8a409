"""The example models and the client, used as a new user would use them."""

import json
import re
import sys

import pytest

from tests.project.clone import ROOT, copy_examples, needs_make_and_curl, run
from tests.server import serve

REQUEST = json.loads((ROOT / "examples/penguin.json").read_text())


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    return copy_examples(tmp_path_factory.mktemp("clone"))


@pytest.fixture(scope="module")
def server(clone):
    with serve(clone / "models") as server:
        yield server


@needs_make_and_curl
def test_the_line_that_make_run_prints_gets_a_path(clone, server):
    recipe = run("make", "--dry-run", "--old-file=.venv/.runtime", "run", cwd=ROOT)
    printing = "\n".join(line for line in recipe.splitlines() if line.startswith("printf"))
    [curl] = re.findall(r"^curl .*", run("sh", "-c", printing, cwd=clone), re.MULTILINE)
    answer = json.loads(run("sh", "-c", re.sub(r"http://[^/]+", server.url, curl), cwd=clone))
    assert answer["prediction"] == "Gentoo"
    assert answer["path"]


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
