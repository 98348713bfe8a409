"""Gives each request an id, times it, counts it and, if it was refused, logs it."""

import logging
from collections.abc import Callable, Iterable
from time import perf_counter
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from dtserve.errors import CODE_HEADER
from dtserve.messages import request_id
from dtserve.monitoring.logs import current_request
from dtserve.monitoring.metrics import Metrics

Headers = list[tuple[str, str]]

REFUSAL = "dtserve.refusal"
"""In the environ, an ApiError of the server's own. It is recorded and sent in the app's stead."""

_log = logging.getLogger(__name__)


def monitored(
    app: WSGIApplication,
    metrics: Metrics,
    rule_of: Callable[[str, str], str | None],
    *,
    log_requests: bool,
) -> WSGIApplication:
    """A request counts when its answer starts, so one that is run again off the loop counts once.

    Args:
        rule_of: The route of a method and a path. Only that is recorded: a path may hold anything.
    """

    def record(route: str, status: int, code: str | None, seconds: float) -> None:
        if code or route != "/metrics":  # reading the page leaves it as it is
            metrics.request(route, status, code, seconds)
        if code or log_requests:
            failed = status >= 500 and not route.endswith("/ready")  # as in every restart
            level = logging.ERROR if failed else logging.WARNING if code else logging.INFO
            # An error's message is left out, because it may quote a feature's value.
            fields = {"route": route, "status": status, "ms": round(seconds * 1000, 3)}
            fields |= {"code": code} if code else {}
            _log.log(level, "Refused" if code else "Answered", extra={"fields": fields})

    def call(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        began = environ.setdefault("dtserve.began", perf_counter())  # a second run keeps it

        def start(line: str, headers: Headers, *error: Any) -> Any:
            route = rule_of(environ["REQUEST_METHOD"], environ["PATH_INFO"]) or "unmatched"
            status = int(line[:3])
            code = dict(headers).get(CODE_HEADER) if status >= 400 else None
            record(route, status, code, perf_counter() - began)
            identifier = request_id(environ)
            if identifier.isascii() and identifier.isprintable():
                headers = [*headers, ("X-Request-ID", identifier.strip())]
            return start_response(line, headers, *error)

        token = current_request.set(environ)
        try:
            if refusal := environ.get(REFUSAL):
                response: WSGIApplication = refusal.response(environ["PATH_INFO"])
                return response(environ, start)
            return app(environ, start)
        finally:
            current_request.reset(token)

    return call
