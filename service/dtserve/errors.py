"""Refusals, and the one JSON shape that they all have."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

from flask import Flask, Response, request
from werkzeug.exceptions import HTTPException, MethodNotAllowed, NotFound

from dtcore.errors import quote
from dtserve.lean import JsonResponse

CODE_HEADER = "X-Error-Code"
MOST_DETAILS = 100
_LONGEST_KEY = 200

STATUSES = {
    "bad_request": 400,
    "invalid_json": 400,
    "unauthorized": 401,
    "admin_off": 403,
    "not_found": 404,
    "unknown_model": 404,
    "unknown_version": 404,
    "unavailable_version": 404,
    "method_not_allowed": 405,
    "request_timeout": 408,
    "refused": 409,
    "body_too_large": 413,
    "too_many_rows": 413,
    "answer_too_large": 413,
    "invalid_request": 422,
    "invalid_features": 422,
    "invalid_model": 422,
    "overloaded": 429,
    "headers_too_large": 431,
    "internal_error": 500,
    "not_ready": 503,
    "store_unavailable": 503,
    "log_unavailable": 503,
}


class ApiError(Exception):
    """A request that is not answered.

    Attributes:
        code: A key of STATUSES.
        about: Further keys of the error, such as the `model` and `version` that were used.
    """

    def __init__(
        self, code: str, message: str, details: Iterable[dict[str, Any]] = (), **about: object
    ) -> None:
        super().__init__(message)
        self.code = code
        self.details = list(islice(details, MOST_DETAILS))
        self.about = about

    def body(self) -> dict[str, Any]:
        error = {"code": self.code, "message": str(self), **self.about, "details": self.details}
        return {"error": error}

    def response(self, path: str = "") -> Response:
        """The refusal of a request to `path`. The Open Inference Protocol allows only a text."""
        body = {"error": self._text()} if is_v2(path) else self.body()
        response = JsonResponse(body, STATUSES[self.code])
        response.headers[CODE_HEADER] = self.code
        if self.code == "unauthorized":
            response.headers["WWW-Authenticate"] = "Bearer"
        elif self.code == "overloaded":
            response.headers["Retry-After"] = "1"
        return response

    def _text(self) -> str:
        """The message, and the first detail with its row and feature."""
        if not self.details:
            return str(self)
        first = self.details[0]
        place = [f"{key} {quote(first[key])}" for key in ("row", "feature") if key in first]
        lead = f"In {', '.join(place)}: " if place else ""
        return f"{str(self).removesuffix('.')}. {lead}{first['message']}"


def is_v2(path: str) -> bool:
    return path == "/v2" or path.startswith("/v2/")


def register_handlers(app: Flask) -> None:
    app.register_error_handler(ApiError, lambda error: error.response(request.path))
    app.register_error_handler(HTTPException, _from_werkzeug)


def _from_werkzeug(error: HTTPException) -> Response:
    """Also gets any uncaught exception, as a 500, once Flask has logged it."""
    path = quote(request.path)
    if isinstance(error, NotFound):
        message = f"There is no route {path}. Try POST /predict or GET /models."
        return ApiError("not_found", message).response(request.path)
    if isinstance(error, MethodNotAllowed):
        allowed = ", ".join(sorted(error.valid_methods or ()))
        message = f"{path} does not take {quote(request.method)}. It takes {allowed}."
        response = ApiError("method_not_allowed", message).response(request.path)
        response.headers["Allow"] = allowed
        return response
    if error.code == 500:
        message = "The service failed. Its log has the cause."
        return ApiError("internal_error", message).response(request.path)
    return ApiError("bad_request", error.description or error.name).response(request.path)


def cut(key: str) -> str:
    """A key that a caller made up, short enough to echo."""
    return key if len(key) <= _LONGEST_KEY else key[:_LONGEST_KEY] + "..."
