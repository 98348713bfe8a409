"""Runs the WSGI app under an ASGI server, which holds slow and idle connections at no cost.

General bridges hand each request to a thread, which takes longer than answering it.
"""

import asyncio
import sys
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from io import BytesIO
from typing import Any
from wsgiref.types import WSGIApplication, WSGIEnvironment

from dtserve.loop import WouldBlock, on_loop

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]

_LARGEST_BODY_ON_LOOP = 64 * 1024
_N_THREADS = 16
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


class Bridge:
    """An ASGI app that gathers each request's body and then calls `app`."""

    def __init__(self, app: WSGIApplication, max_body_bytes: int) -> None:
        self._app = app
        self._max_body_bytes = max_body_bytes
        self._threads = ThreadPoolExecutor(_N_THREADS, "dtserve-request")

    async def __call__(
        self, scope: Message, receive: Receive, send: Callable[[Message], Awaitable[None]]
    ) -> None:
        environ = _environ(scope)
        # The app refuses a body past the limit, by its stated length or by as much as was read.
        chunks, size = [], 0
        wanted = int(environ.get("CONTENT_LENGTH", 0)) <= self._max_body_bytes
        while wanted:
            message = await receive()
            if message["type"] == "http.disconnect":
                return
            chunks.append(message["body"])
            size += len(message["body"])
            wanted = message["more_body"] and size <= self._max_body_bytes
        body = b"".join(chunks)
        del chunks

        on_loop.set(True)  # for this request's task alone
        try:
            if size > _LARGEST_BODY_ON_LOOP:
                raise WouldBlock
            start, content = self._call(environ, body)
        except WouldBlock:
            loop = asyncio.get_running_loop()
            start, content = await loop.run_in_executor(self._threads, self._call, environ, body)
        await send(start)
        await send({"type": "http.response.body", "body": content})

    def _call(self, environ: WSGIEnvironment, body: bytes) -> tuple[Message, bytes]:
        start: Message = {"type": "http.response.start"}
        content = BytesIO()

        def start_response(
            status: str, headers: list[tuple[str, str]], _error: object = None
        ) -> Callable[[bytes], object]:
            start["status"] = int(status[:3])
            start["headers"] = [(k.encode("latin-1"), v.encode("latin-1")) for k, v in headers]
            return content.write

        environ["wsgi.input"] = BytesIO(body)
        parts = self._app(environ, start_response)
        try:
            content.writelines(parts)
        finally:
            if hasattr(parts, "close"):
                parts.close()
        return start, content.getvalue()


def _environ(scope: Message) -> WSGIEnvironment:
    environ: WSGIEnvironment = _EVERY_REQUEST.copy()
    environ["REQUEST_METHOD"] = scope["method"]
    environ["PATH_INFO"] = scope["path"].encode().decode("latin-1")
    environ["QUERY_STRING"] = scope["query_string"].decode("latin-1")
    for name, value in scope["headers"]:
        environ[_environ_key(name)] = value.decode("latin-1")
    if stated := environ.get("CONTENT_LENGTH"):  # `int` refuses thousands of digits, even zeros
        environ["CONTENT_LENGTH"] = stated.lstrip("0") or "0"
    return environ


@lru_cache(maxsize=128)
def _environ_key(header: bytes) -> str:
    key = header.decode("latin-1").upper().replace("-", "_")
    return key if header in (b"content-length", b"content-type") else f"HTTP_{key}"
