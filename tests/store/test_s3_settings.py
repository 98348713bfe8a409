"""The AWS_* variables. Every server here is the test's own, on loopback."""

import os
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from dtcore.store import Store, StoreError, s3_client
from tests.s3 import aws_variables, program


class _EmptyBucket(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.signatures.append(self.headers["Authorization"])
        self.send_response_only(200)
        self.send_header("Content-Length", str(len(body := b"<ListBucketResult/>")))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def server():
    """It listens, and answers once `serve_forever` has been started."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _EmptyBucket) as server:
        server.signatures = []
        server.start = threading.Thread(target=server.serve_forever, args=[0.01]).start
        yield server
        server.shutdown()


def test_a_private_authority_is_trusted_through_its_bundle(server, tmp_path, monkeypatch):
    command = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert "
    command += "-subj /CN=s3 -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        subprocess.run([program("openssl"), *command.split()], cwd=tmp_path, check=True)
        tls.load_cert_chain(tmp_path / "cert", tmp_path / "key")
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    finally:
        server.start()
    with aws_variables(f"https://127.0.0.1:{server.server_port}"), monkeypatch.context() as patch:
        with pytest.raises(StoreError, match=r"certificate is not trusted.*AWS_CA_BUNDLE"):
            Store("s3://b/models").names()
        for wrong in ("absent", "key"):
            patch.setenv("AWS_CA_BUNDLE", str(tmp_path / wrong))
            with pytest.raises(StoreError, match="AWS_CA_BUNDLE"):
                Store("s3://b/models")
        patch.setenv("AWS_CA_BUNDLE", str(tmp_path / "cert"))
        assert Store("s3://b/models").names() == []


@pytest.mark.parametrize("name", ["ENDPOINT_URL_S3", "REGION", "SESSION_TOKEN", "CA_BUNDLE"])
def test_an_empty_variable_is_unset(server, monkeypatch, name):
    server.start()
    with aws_variables(f"http://127.0.0.1:{server.server_port}"), monkeypatch.context() as patch:
        patch.setenv(f"AWS_{name}", "")
        assert Store("s3://b/models").names() == []
    assert "/us-east-1/s3/" in server.signatures[0]


@pytest.mark.parametrize(
    ("given", "lacking"),
    [
        ("AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"),
        ("AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"),
    ],
)
def test_half_a_role_is_refused_before_a_client_is_made(monkeypatch, given, lacking):
    monkeypatch.setattr(s3_client, "S3Store", lambda *_, **__: pytest.fail("A client was made."))
    with aws_variables("http://127.0.0.1:1"), monkeypatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_") and "KEY" in name]:
            patch.delenv(name)
        patch.setenv(given, "http://127.0.0.1:1")
        with pytest.raises(StoreError, match=f"{given} is set without {lacking}"):
            Store("s3://b/models")
