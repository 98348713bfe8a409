"""What a new user has: a copy of the examples, and a shell with the project's commands."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.server import BIN

ROOT = Path(__file__).parents[2]
needs_make_and_curl = pytest.mark.skipif(
    not (shutil.which("make") and shutil.which("curl")), reason="needs make and curl"
)


def copy_examples(folder):
    """The examples and their models, copied so that file times say nothing of their age."""
    for part in ("examples", "models/penguin-mass", "models/penguins"):
        shutil.copytree(ROOT / part, folder / part, copy_function=shutil.copy)
    return folder


def run(*command, cwd, env=None):
    clean = {name: value for name, value in os.environ.items() if not name.startswith("DTSERVE_")}
    env = clean | {"PATH": f"{BIN}{os.pathsep}{clean['PATH']}", "no_proxy": "*"} | (env or {})
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
