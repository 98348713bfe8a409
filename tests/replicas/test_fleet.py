"""Three replicas behind nginx on one S3 store, under load, through all that a bad day brings."""

import re
import signal
import socket
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from tests.s3 import free_ports, program
from tests.server import PATIENCE, Line, serve, wait_for
from tests.trees import marked

NGINX_CONF = Path(__file__).parents[2] / "service/deploy/nginx.conf"
ROW = {"features": {"x": 1}}
AGREEMENT_SECONDS = 2
OUTAGE_SECONDS = 10


class Fleet(ExitStack):
    def __init__(self, bucket, ports):
        super().__init__()
        self._bucket = bucket
        self._stacks = {port: self.enter_context(ExitStack()) for port in ports}
        self.servers = {}

    def restart(self, port):
        self._stacks[port].close()
        server = serve(self._bucket, "--port", str(port), "--drain-seconds", "0.3")
        self.servers[port] = self._stacks[port].enter_context(server)
        wait_for(lambda: self.servers[port].get("/health/ready").ok)

    def versions(self):
        return [each.post("/predict", json=ROW).json()["version"] for each in self.servers.values()]

    def problems(self):
        return [len(each.get("/models").json()["problems"]) for each in self.servers.values()]


@contextmanager
def nginx(folder, port, replicas):
    """The deployed configuration, with loopback addresses in place of Docker's."""
    servers = "".join(rf"server 127.0.0.1:{replica}\1" for replica in replicas)
    text, n_found = re.subn(r"resolver .*\n.*:8000 resolve(.*)", servers, NGINX_CONF.read_text())
    assert n_found == text.count("listen 8080") == 1
    (folder / "nginx.conf").write_text(text.replace("listen 8080", f"listen 127.0.0.1:{port}"))

    def listens():
        assert process.poll() is None
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
            return True
        return False

    command = [program("nginx"), "-p", folder, "-e", "stderr", "-c", "nginx.conf"]
    with subprocess.Popen(command) as process:
        try:
            wait_for(listens)
            yield
        finally:
            process.terminate()


@contextmanager
def load(port):
    """Four callers that never retry. Gives a list that fills with (status, version, prediction)."""
    answers, stop = [], threading.Event()

    def call():
        with closing(Line("127.0.0.1", port, timeout=PATIENCE)) as line:
            while not stop.wait(0.005):
                status, answer = line.call("/predict", ROW)
                answers.append((status, answer.get("version"), answer.get("prediction")))

    with ThreadPoolExecutor(4) as pool:
        callers = [pool.submit(call) for _ in range(4)]
        try:
            yield answers
        finally:
            stop.set()
    for caller in callers:
        caller.result()


def promote(store, fleet, versions):
    """Promote one after another without a pause, and give the longest wait for a replica.

    Versions only rise, so a replica has caught up with a promotion once it gives that or a later.
    """
    waiting, longest = {}, 0
    for version in versions:
        store.promote("m", version)
        waiting[version] = time.monotonic()
        while waiting:
            agreed = min(fleet.versions())
            longest = max(longest, time.monotonic() - min(waiting.values()))
            assert longest < AGREEMENT_SECONDS
            waiting = {each: since for each, since in waiting.items() if each > agreed}
            time.sleep(0.05)
            if version != versions[-1]:
                break
    return longest


def test_no_request_fails_and_the_replicas_agree(store, bucket, seaweed, tmp_path):
    for mark in range(4, 53):
        store.publish(marked(mark), "m")
    front, *ports = free_ports(4)
    with Fleet(bucket, ports) as fleet:
        for port in ports:
            fleet.restart(port)
        with nginx(tmp_path, front, ports), load(front) as answers:
            waits = [promote(store, fleet, range(3, 23))]
            for port, first in zip(ports, (23, 28, 33), strict=True):
                fleet.restart(port)
                waits.append(promote(store, fleet, range(first, first + 5)))

            seaweed.process.send_signal(signal.SIGSTOP)  # silence, which is worse than a refusal
            try:
                n_before = len(answers)
                time.sleep(OUTAGE_SECONDS)
                assert (fleet.versions(), fleet.problems()) == ([37] * 3, [1] * 3)
                assert {answer[1] for answer in answers[n_before + 4 :]} == {37}
            finally:
                seaweed.process.send_signal(signal.SIGCONT)

            waits.append(promote(store, fleet, range(38, 53)))
            assert fleet.problems() == [0] * 3
            for server in fleet.servers.values():
                assert server.log().count("S3 does not answer") == 1
    print(f"{len(answers)} requests; the replicas agreed within {max(waits):.2f} s")
    assert Counter(status for status, _, _ in answers) == {200: len(answers)}
    assert all(version == prediction for _, version, prediction in answers)
    assert (answers[0][1], answers[-1][1]) in {(2, 52), (3, 52)}
