import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize(
    "line",
    [
        "show penguins",
        "versions --json",
        "export penguins --format dot",
        "predict penguins examples/penguins.csv",
    ],
)
def test_a_full_disk_is_named_without_a_traceback(line):
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "dtcore.cli", *line.split(), "--store", "models"]
        result = subprocess.run(
            command, stdout=full, stderr=subprocess.PIPE, text=True, check=False
        )
    assert result.returncode == 2
    assert result.stderr == "Error: Cannot write to stdout: No space left on device.\n"
