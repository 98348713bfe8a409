"""Who may call: the two bearer tokens.

They are no settings, so that no flag can put one in a list of processes and no repr can show one.
"""

import os
from collections.abc import Iterable
from hashlib import sha256
from hmac import compare_digest
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from dtserve.errors import ApiError

API_TOKEN = "DTSERVE_API_TOKEN"
ADMIN_TOKEN = "DTSERVE_ADMIN_TOKEN"

_OPEN_PATHS = frozenset({"/", "/docs", "/openapi.json"})
_OPEN_FOLDERS = ("/health/", "/v2/health/", "/docs/", "/page/")


def is_open(path: str) -> bool:
    """Whether this is a probe or a static page, which tells nothing of the store."""
    return path in _OPEN_PATHS or path.startswith(_OPEN_FOLDERS)


class Tokens:
    """The environment's tokens. Only digests are kept, so comparing does not reveal a length."""

    def __init__(self) -> None:
        self._api = _digest(os.fsencode(os.environ.get(API_TOKEN, "")))
        self._admin = _digest(os.fsencode(os.environ.get(ADMIN_TOKEN, "")))

    def guard(self, app: WSGIApplication) -> WSGIApplication:
        """If there is an API token, close every path that is not open, known to `app` or not."""
        if self._api is None:
            return app

        def guarded(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
            sent, path = _sent(environ), environ.get("PATH_INFO", "")
            if _same(sent, self._api) or _same(sent, self._admin) or is_open(path):
                return app(environ, start_response)
            return _unauthorized(sent, "API").response(path)(environ, start_response)

        return guarded

    def require_admin(self, environ: WSGIEnvironment) -> None:
        if self._admin is None:
            raise ApiError(
                "admin_off", f"The admin routes are off. Start the service with {ADMIN_TOKEN} set."
            )
        if not _same(sent := _sent(environ), self._admin):
            raise _unauthorized(sent, "admin")


def _digest(token: bytes) -> bytes | None:
    token = token.strip()  # a secret that was read from a file often ends in a line break
    return sha256(token).digest() if token else None


def _sent(environ: WSGIEnvironment) -> bytes | None:
    scheme, _, token = environ.get("HTTP_AUTHORIZATION", "").partition(" ")
    return _digest(token.encode("latin-1", "replace")) if scheme.lower() == "bearer" else None


def _same(sent: bytes | None, wanted: bytes | None) -> bool:
    return sent is not None and wanted is not None and compare_digest(sent, wanted)


def _unauthorized(sent: bytes | None, kind: str) -> ApiError:
    if sent is None:
        message = f"Send the {kind} token in a header: 'Authorization: Bearer TOKEN'."
    else:
        message = f"This is not the {kind} token."
    return ApiError("unauthorized", message)
