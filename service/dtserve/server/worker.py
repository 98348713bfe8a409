"""The gunicorn worker: uvicorn's event loop in front of the bridge, and the way it stops."""

import asyncio
import os
import signal
import socket
import sys
from contextlib import suppress
from functools import partial
from types import FrameType
from typing import Any, ClassVar, cast

from uvicorn import Server
from uvicorn_worker import UvicornWorker

from dtserve.draining import draining
from dtserve.server.connection import Connection
from dtserve.settings import Settings

_TICK_SECONDS = 0.25
_LAST_CALL_SECONDS = 1.0
# While a batch runs on a thread, the loop waits this long for the interpreter after each system
# call, and a request makes several. Python's default is 5 ms.
_SWITCH_SECONDS = 0.0001


class Worker(UvicornWorker):  # type: ignore[misc]
    CONFIG_KWARGS: ClassVar[dict[str, Any]] = {
        "loop": "uvloop",
        "ws": "none",
        "lifespan": "off",
        "interface": "asgi3",
        "access_log": False,
        "proxy_headers": False,
        "server_header": False,
    }

    async def _serve(self) -> None:
        settings: Settings = self.app.settings
        sys.setswitchinterval(_SWITCH_SECONDS)
        self.config.app = self.wsgi
        self.config.http = partial(Connection, settings.client_timeout_seconds)
        server = _Server(self, settings.drain_seconds)
        signal.signal(signal.SIGQUIT, server.handle_exit)  # the master passes SIGINT on as this
        # uvloop can take over only a real socket. With gunicorn's wrapper, both would close it.
        await server.serve([listener.sock for listener in self.sockets])


class _Server(Server):
    """Stops without cutting off a request, be it in work or still on its way."""

    def __init__(self, worker: Worker, drain_seconds: float) -> None:
        super().__init__(worker.config)
        self._master = worker.ppid
        self._drain_seconds = drain_seconds

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        draining.set()
        self.should_exit = True
        self.force_exit |= sig != signal.SIGTERM

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._keeper = asyncio.create_task(self._keep_time())

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.server_state.lame_duck = True  # from now on, each answer ends its connection
        for connection in self._connections():
            connection.retire(within=0)
        loop = asyncio.get_running_loop()
        end = loop.time() + self._drain_seconds
        while loop.time() < end and not self.force_exit and not self._is_orphan():
            await asyncio.sleep(0.02)
        await self._stop_listening(sockets or [])
        # To close an idle connection is to race with its next request. A busy proxy sends that
        # request within moments, and learns from the answer that the connection is over.
        end = loop.time() + _LAST_CALL_SECONDS
        while loop.time() < end and not self.force_exit and self._connections():
            await asyncio.sleep(0.02)
        self.servers = []
        await super().shutdown()

    async def _stop_listening(self, listeners: list[socket.socket]) -> None:
        """Take the connections that are queued, which closing a listener would reset."""
        queued = []
        for server, listener in zip(self.servers, listeners, strict=True):
            with listener.dup() as last, suppress(OSError):
                server.close()
                last.setblocking(False)
                while True:
                    queued.append(last.accept()[0])
        protocol = partial(cast(Any, self.config.http), self.config, self.server_state, {})
        for accepted in queued:
            await asyncio.get_running_loop().connect_accepted_socket(protocol, accepted)

    async def _keep_time(self) -> None:
        """One clock for all connections costs less than a timer for each request."""
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            self.should_exit |= self._is_orphan()
            for connection in self._connections():
                connection.tick(_TICK_SECONDS)

    def _is_orphan(self) -> bool:
        return bool(os.getppid() != self._master)

    def _connections(self) -> list[Connection]:
        return cast(list[Connection], list(self.server_state.connections))
