"""The file that says which model answers the requests that name none."""

from codecs import BOM_UTF8

import orjson

from dtcore.store.names import is_name

MAX_BYTES = 4096


def dumps(name: str) -> bytes:
    return orjson.dumps({"model": name}, option=orjson.OPT_APPEND_NEWLINE)


def loads(data: bytes) -> str | None:
    """None if the file is broken."""
    try:
        name: str = orjson.loads(data.removeprefix(BOM_UTF8))["model"]
    except (orjson.JSONDecodeError, LookupError, TypeError):
        return None
    return name if is_name(name) else None
