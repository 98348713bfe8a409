"""Bodies that were sent with a Content-Encoding."""

import zlib
from wsgiref.types import WSGIEnvironment

from dtcore.errors import quote
from dtserve.errors import ApiError
from dtserve.loop import ROOM, NeedsRoom, leave_loop, on_loop

_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS
_ROOM_ON_LOOP = 64 * 1024


def unpacked(body: bytes, environ: WSGIEnvironment, limit: int) -> bytes:
    """The limit holds for the result too, and no more is made than this thread has room for."""
    encoding = environ["HTTP_CONTENT_ENCODING"]
    if encoding.lower() in ("", "identity") or not body:
        return body
    if encoding.lower() not in ("gzip", "deflate"):
        raise _bad(f"Content-Encoding must be gzip or deflate, not {quote(encoding)}.")
    room = _ROOM_ON_LOOP if on_loop.get() else environ.get(ROOM, limit)
    unpacker = zlib.decompressobj(_GZIP_OR_ZLIB)
    try:
        body = unpacker.decompress(body, min(room, limit) + 1)
    except zlib.error:
        raise _bad(f"The body is not valid {encoding}.") from None
    if len(body) > limit:
        raise ApiError(
            "body_too_large",
            f"The body unpacks to more than {limit:,} bytes. "
            "Send fewer rows, or raise --max-body-bytes.",
        )
    if len(body) > room:
        leave_loop()
        raise NeedsRoom
    if not unpacker.eof or unpacker.unused_data:
        raise _bad(f"The body must be one whole {encoding} stream.")
    return body


def _bad(message: str) -> ApiError:
    return ApiError("bad_request", message)
