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

from dtserve.budget import Budget
from dtserve.errors import ApiError
from dtserve.loop import WouldBlock, on_loop
from dtserve.settings import Settings

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Answer = tuple[Message, bytes]

_SMALL_BYTES = 64 * 1024
_MEDIUM_BYTES = 2**20
_PIECE_BYTES = 512 * 1024
_N_MEDIUM_BODIES = 64
_N_FULL_BODIES = 4
_LONGEST_WAIT_SECONDS = 30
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

    def __init__(self, app: WSGIApplication, settings: Settings) -> None:
        self._app = app
        self._max_body_bytes = settings.max_body_bytes
        self._medium_bodies = Budget(_N_MEDIUM_BODIES * _MEDIUM_BYTES)
        self._large_bodies = Budget(_N_FULL_BODIES * settings.max_body_bytes)
        self._room_for_answers = settings.max_answer_bytes
        # Small requests leave the loop mostly to wait for the store. Larger ones compute, and
        # more threads would only multiply their memory. No size queues behind a larger one.
        self._small, self._medium, self._large = (
            ThreadPoolExecutor(n_threads, "dtserve-request") for n_threads in (16, 2, 1)
        )

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        try:
            answer = await self._answer(_environ(scope), receive)
        finally:
            self._medium_bodies.release()
            self._large_bodies.release()
        if answer is None:
            return
        start, content = answer
        if len(content) > _MEDIUM_BYTES:
            if self._room_for_answers > 0:
                await self._send_large(start, content, send)
                return
            start, content = _call(_overloaded(), _environ(scope), b"")
        await send(start)
        await send({"type": "http.response.body", "body": content})

    async def _answer(self, environ: WSGIEnvironment, receive: Receive) -> Answer | None:
        """None if the client has gone."""
        # The app refuses a body past the limit, by its stated length or by as much as was read.
        app, buffer, more = self._app, BytesIO(), True
        wanted = int(environ.get("CONTENT_LENGTH", 0)) <= self._max_body_bytes
        while wanted:
            message = await receive()
            if message["type"] == "http.disconnect":
                return None
            n_bytes, more = buffer.write(message["body"]), message["more_body"]
            wanted = more and buffer.tell() <= self._max_body_bytes
            if buffer.tell() > _SMALL_BYTES and not await self._find_room(n_bytes, buffer.tell()):
                app, wanted = _overloaded(), False
        body = buffer.getvalue()

        on_loop.set(True)  # for this request's task alone
        try:
            answer = _call(app, environ, body) if len(body) <= _SMALL_BYTES else None
        except WouldBlock:
            answer = None
        if answer is None:
            loop = asyncio.get_running_loop()
            answer = await loop.run_in_executor(self._threads(len(body)), _call, app, environ, body)
        if more:
            answer[0]["headers"].append((b"connection", b"close"))
        return answer

    async def _find_room(self, n_bytes: int, size: int) -> bool:
        """Count the latest `n_bytes` of a body that has reached `size`. False if none is found."""
        budget = self._medium_bodies if size <= _MEDIUM_BYTES else self._large_bodies
        try:
            async with asyncio.timeout(_LONGEST_WAIT_SECONDS):
                await budget.take(n_bytes)
        except TimeoutError:
            return False
        return True

    def _threads(self, n_bytes: int) -> ThreadPoolExecutor:
        if n_bytes <= _SMALL_BYTES:
            return self._small
        return self._medium if n_bytes <= _MEDIUM_BYTES else self._large

    async def _send_large(self, start: Message, content: bytes, send: Send) -> None:
        self._room_for_answers -= len(content)
        try:
            await send(start)
            for offset in range(0, len(content), _PIECE_BYTES):
                piece = memoryview(content)[offset : offset + _PIECE_BYTES]
                await send({"type": "http.response.body", "body": piece, "more_body": True})
                await asyncio.sleep(0)  # a quick reader would keep the loop to itself
            await send({"type": "http.response.body"})  # returns once the client has read the rest
        finally:
            self._room_for_answers += len(content)


def _call(app: WSGIApplication, environ: WSGIEnvironment, body: bytes) -> Answer:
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


def _overloaded() -> WSGIApplication:
    message = "Too many large requests or unread answers are in progress. Try again shortly."
    response = ApiError("overloaded", message).response()
    response.headers["Retry-After"] = "1"
    return response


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
