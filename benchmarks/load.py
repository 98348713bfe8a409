"""Load from wrk, with every answer checked."""

import json
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

CONNECTIONS = 16
_SCRIPT = Path(__file__).with_suffix(".lua")


@dataclass(frozen=True)
class Call:
    """A request's JSON body, and texts that a right answer holds."""

    body: dict[str, Any]
    expected: Sequence[str]


@dataclass(frozen=True)
class Round:
    """What one spell of load found. `failed` counts wrong answers and broken connections."""

    requests: int
    failed: int
    seconds: float
    p99_ms: float


def pinned(cpu: int, *command: object) -> list[str]:
    """The command, held to one CPU together with its children."""
    return ["taskset", "--cpu-list", str(cpu), *map(str, command)]


def send_load(url: str, calls: Sequence[Call], seconds: int, cpu: int) -> Round:
    """Repeat the calls over `CONNECTIONS` kept-alive connections, as fast as they are answered."""
    with NamedTemporaryFile("w") as file:
        for call in calls:
            print(json.dumps(call.body, separators=(",", ":")), *call.expected, sep="\t", file=file)
        file.flush()
        load = (f"-t{CONNECTIONS}", f"-c{CONNECTIONS}", f"-d{seconds}s", "-s", _SCRIPT)
        command = pinned(cpu, "wrk", *load, url, "--", file.name)
        output = subprocess.check_output(command, text=True, timeout=seconds + 30)
    return Round(**json.loads(output.splitlines()[-1]))
