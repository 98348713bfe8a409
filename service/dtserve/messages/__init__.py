"""What every view reads from a request: its JSON body and its id."""

from codecs import BOM_UTF8
from random import getrandbits
from typing import Any
from wsgiref.types import WSGIEnvironment

import orjson
from gunicorn.http.errors import ParseException

from dtserve.errors import ApiError
from dtserve.messages import long_json
from dtserve.messages.unpacking import unpacked

_LONGEST_ID = 256
_NOT_FINITE = ("NaN", "nan", "Infinity", "-Infinity", "inf", "-inf")


def read_json(environ: WSGIEnvironment, limit: int) -> Any:
    """The body as JSON, whatever its Content-Type says."""
    return parse_json(read_body(environ, limit), limit)


def parse_json(text: bytes, limit: int = 0) -> Any:
    try:
        return long_json.loads(text.removeprefix(BOM_UTF8), limit)
    except orjson.JSONDecodeError as error:
        cause = error.msg
        if "infinity" in cause or error.doc.startswith(_NOT_FINITE, error.pos):
            cause = "numbers must be finite. Send null for a missing value"
        elif "UTF-8" in cause:
            cause = "it must be in UTF-8"
        raise ApiError(
            "invalid_json",
            f"The body is not JSON (line {error.lineno}, column {error.colno}): {cause}.",
        ) from None


def read_body(environ: WSGIEnvironment, limit: int) -> bytes:
    """The whole body, unpacked. Werkzeug's limit would cut a chunked one short in silence."""
    stated = environ.get("CONTENT_LENGTH")
    # Without a stated length, one byte more than is allowed shows whether there is too much.
    size = int(stated) if stated else limit + 1 if environ.get("wsgi.input_terminated") else 0
    try:
        body: bytes = environ["wsgi.input"].read(size) if not stated or size <= limit else b""
    except (OSError, ParseException):
        raise ApiError("bad_request", "The body was cut short or wrongly chunked.") from None
    if (size if stated else len(body)) > limit:
        raise ApiError(
            "body_too_large",
            f"The body is larger than {limit:,} bytes. Send fewer rows, or raise --max-body-bytes.",
        )
    if stated and len(body) < size:
        raise ApiError("bad_request", "The body is shorter than its Content-Length.")
    return unpacked(body, environ, limit) if "HTTP_CONTENT_ENCODING" in environ else body


def request_id(environ: WSGIEnvironment, in_body: str | None = None) -> str:
    """The caller's id or X-Request-ID, or a new one. It is the same each time it is asked for."""
    if in_body:
        environ["dtserve.id"] = in_body[:_LONGEST_ID]
    known: str | None = environ.get("dtserve.id")
    if known is None:
        if sent := environ.get("HTTP_X_REQUEST_ID"):
            known = str(sent[:_LONGEST_ID].encode("latin-1", "replace").decode(errors="replace"))
        else:
            known = f"{getrandbits(128):032x}"
        environ["dtserve.id"] = known
    return known
