"""Flask without the work that this service has no use for, which is half of a prediction's time.

Views, blueprints, error handlers and the test client work as usual, and so do hooks that are
registered on the app or a blueprint. Flask's signals and `after_this_request` are not supported.
"""

from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from http import HTTPStatus
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

import orjson
from flask import Flask, Request, Response
from flask.sessions import NullSession, SessionInterface
from werkzeug.datastructures import Headers
from werkzeug.exceptions import HTTPException
from werkzeug.routing import MapAdapter

_STATUS_LINES = {status.value: f"{status.value} {status.phrase}" for status in HTTPStatus}
_JSON_HEADER = ("Content-Type", "application/json")
_LONGEST_CACHED_PATH = 300


class JsonResponse(Response):
    """A JSON body. Werkzeug's header objects are built only if something asks for them."""

    def __init__(self, content: object, status: int = 200) -> None:
        body = content if isinstance(content, bytes) else orjson.dumps(content)
        self.response = [body]
        self.direct_passthrough = False
        self._status, self._status_code = _STATUS_LINES[status], status
        self._on_close = []
        self._plain_headers = [_JSON_HEADER, ("Content-Length", str(len(body)))]

    @cached_property
    def headers(self) -> Headers:  # type: ignore[override]
        return Headers(self._plain_headers)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if "headers" in self.__dict__ or self._on_close or environ["REQUEST_METHOD"] == "HEAD":
            return super().__call__(environ, start_response)
        start_response(self._status, self._plain_headers)
        return self.response  # type: ignore[return-value]


class _LazyRequest(Request):
    """Has what routing needs. Werkzeug reads the rest when something first asks for it."""

    def __init__(self, environ: WSGIEnvironment) -> None:
        self.environ = environ
        self.method, self.path = environ["REQUEST_METHOD"], environ.get("PATH_INFO", "")
        if not self.path.isascii() or self.path[:1] != "/" or self.path[1:2] == "/":
            super().__init__(environ)

    def __getattr__(self, name: str) -> Any:
        if "headers" not in self.__dict__:
            super().__init__(self.environ)
        return self.__getattribute__(name)

    def close(self) -> None:
        if "files" in self.__dict__:
            super().close()


class _NoSessions(SessionInterface):
    _session = NullSession()

    def open_session(self, app: Flask, request: Request) -> NullSession:
        return self._session


class _Route(MapAdapter):
    """One method and path, which is matched once."""

    def match(self, *args: Any, **kwargs: Any) -> Any:
        if args or kwargs != {"return_rule": True}:
            return super().match(*args, **kwargs)
        rule, view_args = self._matched
        return rule, dict(view_args)

    @cached_property
    def rule(self) -> str | None:
        try:
            return str(self._matched[0])
        except HTTPException:
            return None

    @cached_property
    def _matched(self) -> Any:
        return super().match(return_rule=True)


class LeanFlask(Flask):
    """An app with no sessions, no async views, no redirects and no routing by host."""

    request_class = _LazyRequest
    session_interface = _NoSessions()

    def __init__(self, import_name: str) -> None:
        super().__init__(import_name, static_folder=None)
        self.url_map.merge_slashes = False
        self._cached_route = lru_cache(maxsize=256)(self._new_route)

    def create_url_adapter(self, request: Request | None) -> MapAdapter | None:
        if request is None:
            return None
        return self._route(request.method, request.path)

    def rule_of(self, method: str, path: str) -> str | None:
        """The rule, such as `/models/<name>`, that takes a request."""
        return self._route(method, path).rule

    def ensure_sync(self, func: Callable[..., Any]) -> Callable[..., Any]:
        return func

    # With no hooks to call, Flask still spends long on finding that out. These three ask first.

    def full_dispatch_request(self) -> Response:
        if self.before_request_funcs or self.after_request_funcs or self.url_value_preprocessors:
            return super().full_dispatch_request()
        try:
            result = self.dispatch_request()
        except Exception as error:
            return self.finalize_request(self.handle_user_exception(error))
        return result if isinstance(result, Response) else self.make_response(result)

    def do_teardown_request(self, *args: Any, **kwargs: Any) -> None:
        if self.teardown_request_funcs:
            super().do_teardown_request(*args, **kwargs)

    def do_teardown_appcontext(self, *args: Any, **kwargs: Any) -> None:
        if self.teardown_appcontext_funcs:
            super().do_teardown_appcontext(*args, **kwargs)

    def _route(self, method: str, path: str) -> _Route:
        route = self._cached_route if len(path) <= _LONGEST_CACHED_PATH else self._new_route
        return route(method, path)

    def _new_route(self, method: str, path: str) -> _Route:
        return _Route(self.url_map, "", "/", "", "http", path, method)
