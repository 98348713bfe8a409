"""A real S3 server, SeaweedFS, on loopback. `.ci/run` installs it into `.tools`."""

import json
import os
import shutil
import socket
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from uuid import uuid4

import pytest
from obstore.exceptions import BaseError
from obstore.store import S3Store

from tests.server import session, wait_for

BUCKET, KEY, SECRET = "models", "dummy-key-id", "dummy-secret"


def program(name):
    """A program's path. Without the program, the test is skipped."""
    folders = [str(Path(__file__).parents[1] / ".tools/bin"), os.environ["PATH"], "/usr/sbin"]
    return shutil.which(name, path=os.pathsep.join(folders)) or pytest.skip(f"needs {name}")


def free_ports(count):
    with ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in servers]


@contextmanager
def aws_variables(endpoint):
    """Dummy keys for a loopback endpoint, and nothing that could lead a client elsewhere."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("AWS_") or name.lower().endswith("_proxy"):
                patch.delenv(name)
        patch.setenv("AWS_ENDPOINT_URL", endpoint)
        patch.setenv("AWS_ACCESS_KEY_ID", KEY)
        patch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_METADATA_ENDPOINT", endpoint)
        yield


@dataclass
class Seaweed:
    process: subprocess.Popen
    port: int
    client: S3Store


@dataclass
class S3Path:
    """As much of `Path` as the tests need to work on a bucket behind a store's back."""

    client: S3Store
    key: str

    def __str__(self):
        return f"s3://{BUCKET}/{self.key}"

    def __truediv__(self, name):
        return S3Path(self.client, f"{self.key}/{name}")

    def read_bytes(self):
        return bytes(self.client.get(self.key).bytes())

    def read_text(self):
        return self.read_bytes().decode()

    def write_bytes(self, data):
        return self.client.put(self.key, data)

    def write_text(self, text):
        self.write_bytes(text.encode())

    def unlink(self):
        self.client.delete(self.key)

    def glob(self, pattern):
        keys = [each["path"] for each in self.client.list(self.key).collect()]
        return [S3Path(self.client, key) for key in keys if fnmatch(key, f"{self.key}/{pattern}")]


_RUNNING = pytest.StashKey[Seaweed]()


@pytest.fixture
def seaweed(pytestconfig, tmp_path_factory):
    """One for the whole run. Session scope would give one to each conftest that imports this."""
    if _RUNNING not in pytestconfig.stash:
        stack = ExitStack()
        pytestconfig.add_cleanup(stack.close)
        running = _running(program("weed"), tmp_path_factory.mktemp("seaweed"))
        pytestconfig.stash[_RUNNING] = stack.enter_context(running)
    return pytestconfig.stash[_RUNNING]


@contextmanager
def _running(weed, folder):
    keys = [{"accessKey": KEY, "secretKey": SECRET}]
    user = {"name": "tests", "credentials": keys, "actions": ["Read", "Write", "List"]}
    (folder / "keys.json").write_text(json.dumps({"identities": [user]}))
    (folder / "data").mkdir()
    parts = ("s3", "master", "volume", "filer")
    names = [f"{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    flags = ports | {
        "dir": "data",
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.telemetry": "false",
        "master.peers": "none",
        "master.volumeSizeLimitMB": 64,
        "volume.max": 32,
        "filer.localSocket": "filer.sock",
        "s3.localSocket": "s3.sock",
        "s3.config": "keys.json",
        "s3.port.iceberg": 0,
    }
    command = [weed, "server", "-s3", *(f"-{name}={value}" for name, value in flags.items())]
    with aws_variables(f"http://127.0.0.1:{ports['s3.port']}"), (folder / "log").open("w") as log:
        options = {"client_options": {"allow_http": True}, "retry_config": {"max_retries": 0}}
        client = S3Store(BUCKET, **options)
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)

    def takes_a_write():
        assert process.poll() is None, (folder / "log").read_text()
        with suppress(BaseError, OSError), session() as http:
            filer = f"http://127.0.0.1:{ports['filer.port']}"
            http.post(f"{filer}/buckets/{BUCKET}/", timeout=5)  # a bucket is a folder there
            return client.put("ready", b"yes")
        return None

    try:
        for _ in range(2):  # after its first write, a new server holds the next back for 15 s
            wait_for(takes_a_write)
        yield Seaweed(process, ports["s3.port"], client)
    finally:
        process.kill()
        process.wait()
        for part in parts:  # no flag moves these
            Path(f"/tmp/seaweedfs-{part}-grpc-{ports[f'{part}.port.grpc']}.sock").unlink(True)


@pytest.fixture
def bucket(seaweed):
    """An empty prefix. The environment leads to it, also in child processes."""
    with aws_variables(f"http://127.0.0.1:{seaweed.port}"):
        yield S3Path(seaweed.client, f"team/{uuid4().hex}")
