"""One client's connection: uvicorn's HTTP/1.1, with limits on what a client can hold up."""

import asyncio
from collections.abc import Callable
from typing import Any, cast
from urllib.parse import unquote

import httptools
from uvicorn.protocols.http.httptools_impl import (
    STATUS_LINE,
    HttpToolsProtocol,
    RequestResponseCycle,
)

from dtserve.errors import ApiError
from dtserve.server.bridge import Bridge
from dtserve.server.wsgi import HAS_GONE, Message

_MOST_HEAD_BYTES = 64 * 1024
_MOST_HEADERS = 100
_MOST_PIPELINED = 1000
_SLOWEST_BYTES_PER_SECOND = 4096
_LINGER_SECONDS = 30


class Connection(HttpToolsProtocol):
    """While it waits for its client, time uses up its patience and bytes restore it."""

    def __init__(self, timeout_seconds: float, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._timeout = self._patience = timeout_seconds
        self._active: RequestResponseCycle | None = None  # `cycle` may be a later, pipelined one
        self._mid_request = False
        self._deaf = False  # what still arrives is dropped
        self._linger: float | None = None  # seconds left, once the last answer has been written
        self._idle_seconds = 0.0  # since the last answer was sent
        self._n_head_bytes = 0  # since the last head or piece of body, so trailers count too
        self._n_received = 0  # since the last tick
        self._n_sent = 0  # until the last tick

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._wire = transport
        self._outlet = _Transport(transport, self._close)
        self.transport = cast(asyncio.Transport, self._outlet)

    def connection_lost(self, exc: Exception | None) -> None:
        self._abandon()
        super().connection_lost(exc)
        self._outlet.close = self._wire.close  # a reference cycle would keep unread bodies

    def data_received(self, data: bytes) -> None:
        self._n_received += len(data)
        self._n_head_bytes += len(data)
        self._mid_request = True  # even blank lines, which the parser skips, start the clock
        while data and not self._deaf:
            try:
                self.parser.feed_data(data)
                break
            except httptools.HttpParserUpgrade as upgrade:
                if self.scope["method"] == "CONNECT":
                    self._refuse(_not_http())
                data = self._head_without_upgrade() + data[upgrade.args[0] :]
                self.parser = httptools.HttpRequestParser(self)
            except httptools.HttpParserError:
                self._refuse(_not_http())
        if self._n_head_bytes > _MOST_HEAD_BYTES:
            self._refuse(_head_too_large())

    def on_headers_complete(self) -> None:
        if len(self.headers) > _MOST_HEADERS or (
            self._n_head_bytes > _MOST_HEAD_BYTES
            and len(self._head_without_upgrade()) > _MOST_HEAD_BYTES
        ):
            self._refuse(_head_too_large())
        elif len(self.pipeline) >= _MOST_PIPELINED:
            self._refuse(ApiError("overloaded", "Too many requests are pipelined."))
        self._n_head_bytes = 0
        self._mid_request = True
        if not self._deaf:
            cast(Message, self.scope)[HAS_GONE] = self._outlet.is_closing
            super().on_headers_complete()
            if not self.parser.should_upgrade():  # or else this head is parsed once more
                self.headers = []  # takes any trailers, which must not pass for headers

    def on_body(self, body: bytes) -> None:
        """As uvicorn's, but a first piece is not copied, and one read of it pauses nothing."""
        self._n_head_bytes, cycle = 0, self.cycle
        if self._deaf or cycle.response_complete:
            return
        if not cycle.body:
            cycle.body = body  # type: ignore[assignment]
        else:
            cycle.body = cycle.body if type(cycle.body) is bytearray else bytearray(cycle.body)
            super().on_body(body)
        cycle.message_event.set()

    def on_message_complete(self) -> None:
        if not self._deaf:
            self._mid_request = False
            self._patience = self._timeout
            super().on_message_complete()
            if self.flow.read_paused and not self.pipeline:
                self.flow.resume_reading()  # or a caller could hang up unnoticed

    def on_response_complete(self) -> None:
        """As uvicorn's, but `tick` ends an idle connection, which spares a timer."""
        self._outlet.flush()
        self._idle_seconds = 0.0
        if not self._wire.is_closing():
            self.flow.resume_reading()
            if self.pipeline:
                self._start_asgi_task(*self.pipeline.pop())

    def shutdown(self) -> None:
        if not self._mid_request:
            super().shutdown()

    def tick(self, seconds: float) -> None:
        """Let time pass, and end the connection if its client has been too slow."""
        n_unsent = self._wire.get_write_buffer_size()
        n_sent = self._outlet.n_written - n_unsent
        n_moved = n_sent - self._n_sent if n_unsent else self._n_received
        self._n_sent, self._n_received = n_sent, 0
        if not (n_unsent or self._awaits_bytes()):
            self._patience = self._timeout
            if self._active and self._active.response_complete:
                self._idle_seconds += seconds
                if self._idle_seconds > self.timeout_keep_alive:
                    self._wire.close()
            return
        earned = n_moved / _SLOWEST_BYTES_PER_SECOND
        self._patience = min(self._patience + earned - seconds, self._timeout)
        if self._linger is not None and not n_unsent:
            self._linger -= seconds
            self._patience = min(self._patience, self._linger)
        if self._patience >= 0:
            return
        if n_unsent or self._deaf or not self._mid_request:
            self._wire.abort()
        else:
            self._refuse(_too_slow(self._timeout))
            self._patience = seconds  # little can be on its way from such a client

    def _awaits_bytes(self) -> bool:
        if self._active is None or self._linger is not None:
            return True
        return self._mid_request and not self.flow.read_paused and not self._owes_answer()

    def _owes_answer(self) -> bool:
        """Whether a request that has arrived in full is still to be answered."""
        active = self._active
        return active is not None and not (active.more_body or active.response_complete)

    def _start_asgi_task(self, cycle: RequestResponseCycle, app: Any) -> None:
        self._active = cycle
        super()._start_asgi_task(cycle, app)

    def _should_upgrade(self) -> bool:
        """Have uvicorn leave an offer to change protocol alone; `data_received` declines it."""
        return True

    def _head_without_upgrade(self) -> bytes:
        """Java's HTTP client offers HTTP/2 by default, and the parser would skip its body."""
        lines = [b"%s %s HTTP/1.1" % (self.parser.get_method(), self.url)]
        lines += [name + b": " + value for name, value in self.headers if name != b"upgrade"]
        return b"\r\n".join([*lines, b"", b""])

    def _refuse(self, error: ApiError) -> None:
        """Answer with an error and hang up. An earlier request gets its own answer instead."""
        if self._deaf:
            return
        self._deaf = self._mid_request = True
        if self._active and self._owes_answer():
            self._active.keep_alive = False
            return
        start, body = cast(Bridge, self.app).refuse(self._partial_scope(), error)
        head = b"".join(b"%s: %s\r\n" % header for header in start["headers"])
        status = STATUS_LINE[start["status"]]
        self._outlet.write(b"%s%sconnection: close\r\n\r\n%s" % (status, head, body))
        self._abandon()
        self._close()

    def _partial_scope(self) -> Message:
        """As much as has arrived of a request that is refused."""
        scope: Message = {"method": "GET", "path": "*", "query_string": b"", "headers": []}
        is_complete = self.cycle and self.cycle.scope is self.scope and not self.cycle.more_body
        if self.scope and not is_complete and self.url.startswith(b"/"):
            method, path = self.parser.get_method().decode(), self.url.partition(b"?")[0]
            scope |= {"method": method, "path": unquote(path), "headers": self.scope["headers"]}
        return scope

    def _abandon(self) -> None:
        if self._active and not self._active.response_complete:
            self._active.disconnected = True
            self._active.message_event.set()

    def _close(self) -> None:
        """Hear out a client that is still sending: a reset would take the answer from it."""
        self._outlet.flush()
        if not self._mid_request or self._wire.is_closing():
            self._wire.close()
        elif self._linger is None:
            self._deaf, self._linger, self._patience = True, _LINGER_SECONDS, self._timeout
            self.pipeline.clear()
            self._wire.write_eof()
            self.flow.resume_reading()


class _Transport:
    """As much of a transport as uvicorn uses, with a count and our way of closing."""

    def __init__(self, wire: asyncio.Transport, close: Callable[[], None]) -> None:
        self._wire = wire
        self._head = b""
        self.n_written = 0
        self.is_closing = wire.is_closing
        self.close = close

    def write(self, data: bytes) -> None:
        """An answer's head waits for its body. Sending it apart adds a tenth to a prediction."""
        self.n_written += len(data)
        if self._head:
            self._wire.writelines((self._head, data))
            self._head = b""
        elif data[:10] == b"HTTP/1.1 2":
            self._head = data
        else:
            self._wire.write(data)

    def flush(self) -> None:
        if self._head:
            self.write(b"")


def _not_http() -> ApiError:
    return ApiError("bad_request", "The request is not valid HTTP/1.1.")


def _head_too_large() -> ApiError:
    return ApiError(
        "headers_too_large",
        f"A request may have {_MOST_HEADERS} headers, and {_MOST_HEAD_BYTES:,} bytes of URL and "
        "headers together. Send fewer or shorter ones.",
    )


def _too_slow(seconds: float) -> ApiError:
    return ApiError(
        "request_timeout",
        f"The request stalled for {seconds:g} s. Send it without pauses, check its "
        "Content-Length, or raise --client-timeout-seconds.",
    )
