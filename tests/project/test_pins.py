"""The dependency lists agree with one another and with the code."""

import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions, requires
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def listed(file):
    lines = (ROOT / file).read_text().splitlines()
    return [Requirement(line) for line in lines if line[:1].isalpha()]


def test_every_dependency_is_pinned_to_a_version_that_it_allows():
    pins = {pin.name: str(pin.specifier).removeprefix("==") for pin in listed("constraints.txt")}
    for group in (PROJECT["dependencies"], *PROJECT["optional-dependencies"].values()):
        for needed in map(Requirement, group):
            if needed.name != PROJECT["name"]:
                assert pins[canonicalize_name(needed.name)] in needed.specifier, "run `make pins`"


def test_the_image_has_all_that_serving_and_releasing_import():
    in_image, pending = {"dtserve"}, listed("service/requirements.txt")
    while pending:
        needed = pending.pop()
        if not needed.marker or needed.marker.evaluate({"extra": ""}):
            in_image.add(canonicalize_name(needed.name))
            pending += map(Requirement, requires(needed.name) or [])
    assert not in_image & {"numba", "polars"}

    absent = [
        module
        for module, owners in packages_distributions().items()
        if in_image.isdisjoint(map(canonicalize_name, owners))
    ]
    # None in sys.modules makes an import fail as if the package were not installed.
    script = f"import sys; sys.modules.update(dict.fromkeys({absent}))\n"
    script += "import dtserve.server.launcher, dtcore.cli.release"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
