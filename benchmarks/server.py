"""A contender's processes, from start to stop."""

import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import psutil
import requests

from benchmarks.contenders import ENVIRONMENT, Contender, Prepare, Rows
from benchmarks.datasets import Dataset
from benchmarks.load import Call, pinned

_PATIENCE_SECONDS = 60


@dataclass(frozen=True, eq=False)
class Server:
    """A running contender. `ready_seconds` is the time from its launch to its first prediction."""

    contender: Contender
    url: str
    process: psutil.Process
    ready_seconds: float

    def cpu_seconds(self) -> float:
        return sum(sum(process.cpu_times()[:2]) for process in self._processes())

    def worker_bytes(self) -> int:
        """The resident memory of the largest process, shared pages included."""
        return max(process.memory_info().rss for process in self._processes())

    def _processes(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def start(stack: ExitStack, prepare: Prepare, data: Dataset, rows: Rows, cpu: int) -> Server:
    """Run a contender until the stack closes."""
    folder, port = Path(stack.enter_context(TemporaryDirectory())), free_port()
    return stack.enter_context(running(prepare(data, rows, port, folder), port, folder, cpu))


@contextmanager
def running(contender: Contender, port: int, folder: Path, cpu: int) -> Iterator[Server]:
    """Run the contender in its folder, on one CPU."""
    url, log = f"http://127.0.0.1:{port}{contender.route}", folder / ".log"
    command = pinned(cpu, *contender.command)
    launch = time.perf_counter()
    with (
        log.open("w") as output,
        subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, stdout=output, stderr=output) as job,
    ):
        try:
            while not _answers(url, contender.calls[0]):
                if job.poll() is not None or time.perf_counter() - launch > _PATIENCE_SECONDS:
                    raise click.ClickException(f"{contender.name} is not up:\n{log.read_text()}")
                time.sleep(0.01)
            yield Server(contender, url, psutil.Process(job.pid), time.perf_counter() - launch)
        finally:
            job.terminate()
            with suppress(subprocess.TimeoutExpired):
                job.wait(10)
            job.kill()


def _answers(url: str, call: Call) -> bool:
    with requests.Session() as session, suppress(requests.RequestException):
        session.trust_env = False  # no proxy
        return session.post(url, json=call.body, timeout=5).ok
    return False
