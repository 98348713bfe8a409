"""Runs the WSGI app under an ASGI server, which holds slow and idle connections at no cost.

General bridges hand each request to a thread, which takes longer than answering it.
"""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from io import BytesIO
from wsgiref.types import WSGIApplication, WSGIEnvironment

from dtserve.delivery import CHECK_ROOM
from dtserve.errors import ApiError, is_v2
from dtserve.loop import ROOM, CallerGone, NeedsRoom, WouldBlock, WouldCompute, on_loop
from dtserve.monitoring.middleware import REFUSAL
from dtserve.server.budget import Budget
from dtserve.server.lane import Lane
from dtserve.server.wsgi import HAS_GONE, Answer, Message, call, environ_of
from dtserve.settings import Settings

Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

# Either takes about a millisecond to answer, and handing it to a thread would add a sixth to that.
_MOST_BYTES_ON_LOOP = 64 * 1024
_MOST_TENSOR_BYTES_ON_LOOP = 256 * 1024
_SMALL_BYTES = 64 * 1024
_MEDIUM_BYTES = 2**20
_PIECE_BYTES = 512 * 1024
_N_MEDIUM_BODIES = 64
_N_FULL_BODIES = 4
_LONGEST_WAIT_SECONDS = 30


class Bridge:
    """An ASGI app that gathers each request's body and then calls `app`."""

    def __init__(self, app: WSGIApplication, settings: Settings) -> None:
        self._app = app
        self._max_body_bytes = settings.max_body_bytes
        self._medium_bodies = Budget(_N_MEDIUM_BODIES * _MEDIUM_BYTES)
        self._large_bodies = Budget(_N_FULL_BODIES * settings.max_body_bytes)
        self._room_for_answers = settings.max_answer_bytes
        self._reserving = threading.Lock()
        # Small requests leave the loop mostly to wait for the store. Larger ones compute, and
        # more threads would only multiply their memory. No size queues behind a larger one.
        self._small, self._medium = Lane(16, 16), Lane(2, 8)
        self._large, self._computing = Lane(1, 3), Lane(1, 1)

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        environ, reserved = environ_of(scope), list[int]()
        environ[CHECK_ROOM] = reserve = partial(self._reserve, reserved)
        try:
            if (answer := await self._answer(environ, receive)) is None:
                return
            start, content = answer
            try:
                reserve(len(content))  # a prediction has done so before it went on record
            except ApiError as error:
                start, content = self.refuse(scope, error)
            await send(start)
            if len(content) > _MEDIUM_BYTES:
                await _send_in_pieces(content, send)
            else:
                await send({"type": "http.response.body", "body": content})
        finally:
            if reserved:
                with self._reserving:
                    self._room_for_answers += reserved.pop()

    def refuse(self, scope: Message, error: ApiError) -> Answer:
        """The answer to a request that the app is not to see, counted and logged like any other."""
        return call(self._app, environ_of(scope) | {REFUSAL: error}, b"")

    async def _answer(self, environ: WSGIEnvironment, receive: Receive) -> Answer | None:
        """None if the client has gone. The body's room is given back before the answer is sent."""
        try:
            return await self._read_and_call(environ, receive)
        except CallerGone:
            return None
        finally:
            self._medium_bodies.release()
            self._large_bodies.release()

    async def _read_and_call(self, environ: WSGIEnvironment, receive: Receive) -> Answer | None:
        # The app refuses a body past the limit, by its stated length or by as much as was read.
        buffer, more = BytesIO(), True
        wanted = int(environ.get("CONTENT_LENGTH", 0)) <= self._max_body_bytes
        while wanted:
            message = await receive()
            if message["type"] == "http.disconnect":
                return None
            n_bytes, more = buffer.write(message["body"]), message["more_body"]
            wanted = more and buffer.tell() <= self._max_body_bytes
            if buffer.tell() > _SMALL_BYTES and not await self._find_room(n_bytes, buffer.tell()):
                environ[REFUSAL], wanted = _overloaded(), False
                buffer = BytesIO()
        body = buffer.getvalue()

        on_loop.set(True)  # for this request's task alone
        answer, threads = None, self._small
        try:
            if len(body) <= _MOST_BYTES_ON_LOOP or (
                len(body) <= _MOST_TENSOR_BYTES_ON_LOOP and is_v2(environ["PATH_INFO"])
            ):
                answer = call(self._app, environ, body)
        except WouldCompute:
            threads = self._computing
        except WouldBlock:
            pass
        answer = answer or await self._call_on_thread(environ, body, threads)
        if more:
            answer[0]["headers"].append((b"connection", b"close"))
        return answer

    async def _call_on_thread(
        self, environ: WSGIEnvironment, body: bytes, if_small: Lane
    ) -> Answer:
        """A body that unpacks to more than its threads have room for moves on to the next."""
        has_gone = environ[HAS_GONE]
        for room, threads in (_SMALL_BYTES, if_small), (_MEDIUM_BYTES, self._medium):
            if len(body) <= room:
                with suppress(NeedsRoom):
                    work = partial(call, self._app, environ | {ROOM: room}, body)
                    return await threads.run(work, has_gone)
        return await self._large.run(partial(call, self._app, environ, body), has_gone)

    async def _find_room(self, n_bytes: int, size: int) -> bool:
        """Count the latest `n_bytes` of a body that has reached `size`. False if none is found."""
        budget = self._medium_bodies if size <= _MEDIUM_BYTES else self._large_bodies
        return await budget.take(n_bytes, _LONGEST_WAIT_SECONDS)

    def _reserve(self, reserved: list[int], n_bytes: int) -> None:
        """Take room for a large answer, once for each request. Threads call this too."""
        if n_bytes > _MEDIUM_BYTES and not reserved:
            with self._reserving:
                if self._room_for_answers <= 0:
                    raise _overloaded()
                self._room_for_answers -= n_bytes
                reserved.append(n_bytes)


async def _send_in_pieces(content: bytes, send: Send) -> None:
    for offset in range(0, len(content), _PIECE_BYTES):
        piece = memoryview(content)[offset : offset + _PIECE_BYTES]
        await send({"type": "http.response.body", "body": piece, "more_body": True})
        await asyncio.sleep(0)  # a quick reader would keep the loop to itself
    await send({"type": "http.response.body"})  # returns once the client has read the rest


def _overloaded() -> ApiError:
    message = "Too many large requests or unread answers are in progress. Try again shortly."
    return ApiError("overloaded", message)
