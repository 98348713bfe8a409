"""One request, from ASGI's terms into WSGI's and back."""

import sys
from collections.abc import Callable
from functools import lru_cache
from io import BytesIO
from typing import Any
from wsgiref.types import WSGIApplication, WSGIEnvironment

Message = dict[str, Any]
Answer = tuple[Message, bytes]

HAS_GONE = "dtserve.has_gone"
"""In the scope and the environ, a function that tells any thread if the caller has hung up."""

_EVERY_REQUEST = {
    "SCRIPT_NAME": "",
    "SERVER_NAME": "dtserve",
    "SERVER_PORT": "80",
    "SERVER_PROTOCOL": "HTTP/1.1",
    "wsgi.version": (1, 0),
    "wsgi.url_scheme": "http",
    "wsgi.errors": sys.stderr,
    "wsgi.input_terminated": True,
    "wsgi.multithread": True,
    "wsgi.multiprocess": True,
    "wsgi.run_once": False,
}


def call(app: WSGIApplication, environ: WSGIEnvironment, body: bytes) -> Answer:
    start: Message = {"type": "http.response.start"}
    written: list[bytes] = []

    def start_response(
        status: str, headers: list[tuple[str, str]], _error: object = None
    ) -> Callable[[bytes], object]:
        start["status"] = int(status[:3])
        start["headers"] = [(k.encode("latin-1"), v.encode("latin-1")) for k, v in headers]
        return written.append

    # Closing frees the body at once, even if a traceback still refers to the request.
    with BytesIO(body) as environ["wsgi.input"]:
        parts = app(environ, start_response)
        try:
            written.extend(parts)
        finally:
            if hasattr(parts, "close"):
                parts.close()
    return start, b"".join(written)  # a single part is not copied


def environ_of(scope: Message) -> WSGIEnvironment:
    environ: WSGIEnvironment = _EVERY_REQUEST.copy()
    environ["REQUEST_METHOD"] = scope["method"]
    environ["PATH_INFO"] = scope["path"].encode().decode("latin-1")
    environ["QUERY_STRING"] = scope["query_string"].decode("latin-1")
    environ[HAS_GONE] = scope.get(HAS_GONE, bool)
    for name, value in scope["headers"]:
        environ[_environ_key(name)] = value.decode("latin-1")
    if stated := environ.get("CONTENT_LENGTH"):  # `int` refuses thousands of digits, even zeros
        environ["CONTENT_LENGTH"] = stated.lstrip("0") or "0"
    return environ


@lru_cache(maxsize=128)
def _environ_key(header: bytes) -> str:
    key = header.decode("latin-1").upper().replace("-", "_")
    return key if header in (b"content-length", b"content-type") else f"HTTP_{key}"
