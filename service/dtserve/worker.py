"""The gunicorn worker: uvicorn's event loop and HTTP parser, in front of the bridge."""

from typing import Any, ClassVar

import httptools
import orjson
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn_worker import UvicornWorker

from dtserve.errors import ApiError


class _Protocol(HttpToolsProtocol):
    """Mends two things that uvicorn does before a request reaches the app."""

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        while data:
            try:
                self.parser.feed_data(data)
                return
            except httptools.HttpParserUpgrade as upgrade:
                if self.scope["method"] == "CONNECT":
                    self._refuse()
                    return
                data = self._head_without_upgrade() + data[upgrade.args[0] :]
                self.parser = httptools.HttpRequestParser(self)
            except httptools.HttpParserError:
                self._refuse()
                return

    def _should_upgrade(self) -> bool:
        """Have uvicorn leave an offer to change protocol alone; `data_received` declines it."""
        return True

    def _head_without_upgrade(self) -> bytes:
        """Java's HTTP client offers HTTP/2 by default, and the parser would skip its body."""
        lines = [b"%s %s HTTP/1.1" % (self.scope["method"].encode(), self.url)]
        lines += [name + b": " + value for name, value in self.headers if name != b"upgrade"]
        return b"\r\n".join([*lines, b"", b""])

    def _refuse(self) -> None:
        body = orjson.dumps(ApiError("bad_request", "The request is not valid HTTP/1.1.").body())
        self.transport.write(
            b"HTTP/1.1 400 Bad Request\r\ncontent-type: application/json\r\n"
            b"content-length: %d\r\nconnection: close\r\n\r\n%s" % (len(body), body)
        )
        self.transport.close()


class Worker(UvicornWorker):  # type: ignore[misc]
    CONFIG_KWARGS: ClassVar[dict[str, Any]] = {
        "loop": "uvloop",
        "http": _Protocol,
        "ws": "none",
        "lifespan": "off",
        "interface": "asgi3",
        "access_log": False,
        "proxy_headers": False,
        "server_header": False,
    }

    def run(self) -> None:
        # uvloop can take over only a real socket. With gunicorn's wrapper, both would close it.
        self.sockets: list[Any] = [listener.sock for listener in self.sockets]
        super().run()
