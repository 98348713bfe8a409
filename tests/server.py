"""A real `dtserve` on a free loopback port, for black-box tests.

with serve(tmp_path, "--workers", "2") as server:
    server.post("/predict", json={"features": {"x": 1}})
"""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import requests

BIN = Path(sys.executable).parent
PATIENCE = 30


def wait_for(condition):
    """Poll until `condition()` gives something true, and return that."""
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


def session():
    """A client that keeps its connection, and goes through no proxy."""
    client = requests.Session()
    client.trust_env = False
    return client


class Line(HTTPConnection):
    """One kept-alive connection, which is quick and never retries."""

    def call(self, path, body=None):
        """GET, or POST a body as JSON. Gives the status and the parsed answer."""
        content = None if body is None else json.dumps(body).encode()
        self.request("POST" if content else "GET", path, content)
        response = self.getresponse()
        return response.status, json.load(response)


@dataclass
class Server:
    process: subprocess.Popen
    log_file: Path
    url: str = ""

    def request(self, method, path, **options):
        """One request on a new connection, which any worker may take."""
        with session() as client:
            return client.request(method, self.url + path, timeout=PATIENCE, **options)

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def post(self, path, **options):
        return self.request("POST", path, **options)

    def connect(self):
        return socket.create_connection(("127.0.0.1", urlsplit(self.url).port), PATIENCE)

    def line(self):
        return Line("127.0.0.1", urlsplit(self.url).port, timeout=PATIENCE)

    def lines(self, n_workers=2):
        """An open connection to each worker, by its process."""
        found = {}

        def reach_another():
            line = self.line()
            line.call("/health/live")
            address = line.sock.getsockname()
            for worker in psutil.Process(self.process.pid).children():
                if any(held.raddr == address for held in worker.net_connections()):
                    found.setdefault(worker, line)
            if line not in found.values():
                line.close()
            return len(found) == n_workers

        wait_for(reach_another)
        return found

    def log(self):
        return self.log_file.read_text()

    def workers(self):
        """The process id of each worker that was ever started."""
        return [int(pid) for pid in re.findall(r"Booting worker with pid: (\d+)", self.log())]


@contextmanager
def serve(store, *flags, env=None, command=None):
    """Run `dtserve` until the block ends, or another `command` that starts gunicorn on port 0."""
    clean = {name: value for name, value in os.environ.items() if not name.startswith("DTSERVE_")}
    with tempfile.NamedTemporaryFile() as log:
        process = subprocess.Popen(
            [*(command or [BIN / "dtserve", "--port", "0", "--workers", "1"]), *flags],
            env=clean | {"DTSERVE_STORE": str(store)} | (env or {}),
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        server = Server(process, Path(log.name))

        def address():
            assert process.poll() is None, server.log()
            return re.search(r"Listening at: (\S+) ", server.log())

        try:
            server.url = wait_for(address)[1]
            assert server.get("/health/live").ok
            yield server
        finally:
            process.terminate()
            try:
                process.wait(PATIENCE)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                raise
