"""A loopback relay in front of the S3 server, which counts calls and loses them on demand."""

import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.s3 import aws_variables


class Relay(ThreadingHTTPServer):
    """`loses_call` and `loses_answer` take a call such as "PUT /models/prefix/m/1.json".

    So does `refuses`, which may give a status and S3's code to answer with.
    """

    request_queue_size = 64

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.target = port
        self.calls = []
        self.loses_call = self.loses_answer = self.refuses = lambda call: False


class _Handler(BaseHTTPRequestHandler):
    def forward(self):
        relay, call = self.server, f"{self.command} {self.path}"
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        relay.calls.append(call)
        if relay.loses_call(call):
            return
        if refusal := relay.refuses(call):
            content = f"<Error><Code>{refusal[1]}</Code></Error>".encode()
            self.send_response_only(refusal[0])
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)
            return
        target = HTTPConnection("127.0.0.1", relay.target)
        target.request(self.command, self.path, body, dict(self.headers))
        answer = target.getresponse()
        content = answer.read()
        target.close()
        if relay.loses_answer(call):
            return
        self.send_response_only(answer.status)
        for name, value in answer.getheaders():
            if name != "Transfer-Encoding":
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_HEAD = do_PUT = forward  # noqa: N815


@pytest.fixture
def relay(seaweed, bucket):
    """Stores that are opened from now on go through it."""
    with Relay(seaweed.port) as relay, aws_variables(f"http://127.0.0.1:{relay.server_port}"):
        threading.Thread(target=relay.serve_forever, args=[0.01]).start()
        yield relay
        relay.shutdown()
