"""The manual, followed as a reader would follow it.

Every `sh` and `python` block runs, unless the line before it is `<!-- not run: why -->`.
A `json` block straight after an `sh` block must be part of what that block prints.
"""

import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dtcore
from tests.project.clone import ROOT, copy_examples, needs_make_and_curl, run
from tests.server import serve
from tests.trees import loans

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "examples/README.md"]
BLOCK = re.compile(
    r"^(?P<mark><!-- not run: [^\n]+ -->\n)?```(?P<language>\w+)\n(?P<code>.*?)^```\n"
    r"(?:\n```json\n(?P<shown>.*?)^```\n)?",
    re.DOTALL | re.MULTILINE,
)
ADMIN = {"DTSERVE_ADMIN_TOKEN": "a token for the manual"}
# A refused call fails, and `dtserve` only has its flags read, since one is already running.
PRELUDE = """
curl() { command curl --silent --show-error --fail-with-body "$@"; }
dtserve() { command dtserve "$@" --help >/dev/null; }
"""


def examples(page):
    if page.name == "benchmarks.md":  # its commands install the peers and run for minutes
        return []
    blocks = BLOCK.finditer(page.read_text())
    return [b for b in blocks if b["language"] in ("sh", "python") and not b["mark"]]


def name(page):
    return str(page.relative_to(ROOT))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A clone, with the files and the two versions of `loans` that the pages take for granted."""
    folder = copy_examples(tmp_path_factory.mktemp("reader"))
    rng, n_rows = np.random.default_rng(0), 200
    table = pd.DataFrame(
        {
            "income": rng.integers(10, 90, n_rows) * 1000,
            "age": rng.integers(18, 80, n_rows),
            "housing": rng.choice(["free", "own", "rent"], n_rows),
        }
    )
    table["default"] = np.where(table["income"] <= 40_000, "yes", "no")
    for file in ("loans.csv", "loans-june.csv", "applications.csv"):
        table.to_csv(folder / file, index=False)
    with closing(sqlite3.connect(folder / "bank.db")) as connection:
        table.to_sql("applications", connection, index_label="id")
    store = dtcore.Store(folder / "models")
    store.publish(dtcore.Model(loans()), "loans")
    store.publish(dtcore.train(table, "default"), "loans")
    store.load("loans", 2).save(folder / "tree.json")
    return folder


@pytest.fixture(scope="module")
def address(folder):
    with serve(folder / "models", "--decision-log", folder / "decisions", env=ADMIN) as server:
        yield server.url.removeprefix("http://")


def assert_shows(shown, real):
    """A page may leave out keys and a list's last items, round to three places, and make up ids."""
    if isinstance(shown, dict):
        for key in shown.keys() - {"id"}:
            assert_shows(shown[key], real[key])
    elif isinstance(shown, list):
        for pair in zip(shown, real[: len(shown)], strict=True):
            assert_shows(*pair)
    else:
        assert real == pytest.approx(shown, abs=5e-4)


@needs_make_and_curl
@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=name)
def test_the_examples_run(page, folder, address, monkeypatch):
    monkeypatch.chdir(folder)
    dtcore.Store("models").promote("loans", 1, force=True)
    names = {}
    for block in examples(page):
        code = re.sub(r"(localhost|127\.0\.0\.1):8000", address, block["code"])
        if block["language"] == "python":
            exec(code, names)
        else:
            printed = run("sh", "-ec", PRELUDE + code, cwd=folder, env=ADMIN)
            if block["shown"]:
                assert_shows(json.loads(block["shown"]), json.loads(printed))


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_no_example_escapes_by_its_layout(page):
    prose = BLOCK.sub("", page.read_text())
    assert not re.findall(r"^(?:    |```).*", prose, re.MULTILINE)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = Path(page.parent, file or page.name)
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_lists_every_page():
    listed = re.findall(r"\| \[[^]]+\]\((docs/[^)]+)\)", (ROOT / "README.md").read_text())
    assert sorted(listed) == sorted(map(name, ROOT.glob("docs/*.md")))
