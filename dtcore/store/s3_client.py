"""Reaching a bucket: its address, the AWS_* variables, time-outs, and what a failure means."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from typing import Any

from obstore import exceptions
from obstore.store import S3Store

from dtcore.store.errors import StoreError, UnreachableError

_LOCATION = re.compile(r"s3://([\w.-]+)((?:/(?!\.\.?(?:/|$))[^/?#\x00-\x1f\x7f]+)*)/*", re.ASCII)
_ENDPOINT = re.compile(r"https?://([\w.-]+|\[[0-9a-f:]+\])(:[0-9]{1,5})?(/[\w./-]*)?", re.ASCII)
_VARIABLES = {
    "access_key_id": ("AWS_ACCESS_KEY_ID",),
    "secret_access_key": ("AWS_SECRET_ACCESS_KEY",),
    "session_token": ("AWS_SESSION_TOKEN",),
    "region": ("AWS_REGION", "AWS_DEFAULT_REGION"),
    "endpoint": ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"),
}
_ROLES = (
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
)
_KEYS = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
_SILENCE_SECONDS = 3
_WRITE_SECONDS = 10  # a server may queue the writers of one key
_SLOWEST_UPLOAD = 2**17  # bytes a second


class Clients:
    """The clients for one `s3://bucket/prefix`. Making them calls nobody."""

    def __init__(self, location: str) -> None:
        match = _LOCATION.fullmatch(location)
        if not match:  # not echoed, since people put keys into addresses
            raise StoreError(f"Write an S3 store as s3://BUCKET/PREFIX, with its keys in {_KEYS}.")
        self.location = location.rstrip("/")
        self._bucket, self._prefix = match[1], match[2][1:]
        self._config = _config()
        self._client = cache(self._new_client)  # making one reads all the root certificates
        self.reader = self._client(_SILENCE_SECONDS, retries=2)

    def writer(self, n_bytes: int) -> S3Store:
        """It never retries: only the caller can tell whether a write has been made already."""
        return self._client(_WRITE_SECONDS + n_bytes // _SLOWEST_UPLOAD, retries=0)

    def _new_client(self, silence: int, retries: int) -> S3Store:
        with _explained("open", self.location):
            return S3Store(
                self._bucket,
                prefix=self._prefix or None,
                client_options={
                    "allow_http": self._config.get("endpoint", "").startswith("http:"),
                    "connect_timeout": timedelta(seconds=_SILENCE_SECONDS),
                    "read_timeout": timedelta(seconds=silence),
                    "timeout": timedelta(hours=1),  # a large file may be slow, but not silent
                },
                retry_config={
                    "max_retries": retries,
                    "retry_timeout": timedelta(seconds=_SILENCE_SECONDS),
                },
                **self._config,
            )


@contextmanager
def calling(action: str, address: str) -> Iterator[None]:
    """Wraps each call to S3, so that it fails with a StoreError."""
    if _first_caller() != os.getpid():  # obstore would wait for threads that the fork left behind
        raise UnreachableError(
            f"Cannot {action} {address}: this process was forked from one that had used S3. "
            "Run gunicorn without --preload, and multiprocessing with 'spawn'."
        )
    with _explained(action, address):
        yield


@cache
def _first_caller() -> int:
    return os.getpid()


@contextmanager
def _explained(action: str, address: str) -> Iterator[None]:
    try:
        yield
    except (exceptions.BaseError, OSError, ValueError) as error:
        kind, cause = _cause(error)
        raise kind(f"Cannot {action} {address}: {cause}") from None


def _cause(error: Exception) -> tuple[type[StoreError], str]:
    """In our own words. The library's text holds S3's answer, which may repeat keys and tokens."""
    text = str(error)
    code = "".join(f" ({word})" for word in re.findall(r"<Code>(\w{1,60})</Code>", text)[:1])
    status = "".join(re.findall(r"status code: ([0-9]{3})", text)[:1])
    if "NoSuchBucket" in code:
        return StoreError, "there is no such bucket. Create it, or correct the name."
    if status in ("401", "403") or "Token" in code:
        return StoreError, f"access is refused{code}. Check {_KEYS}, and what they may do."
    if "redirect" in text.lower() or "AuthorizationHeaderMalformed" in code:
        return StoreError, "the bucket is in another region. Set AWS_REGION to that one."
    if "empty path segment" in text or "illegal character" in text:
        return StoreError, "a key there has '//', '..' or a control character. Remove that key."
    if status.startswith("4") and status not in ("408", "429"):
        return StoreError, f"S3 answered {status}{code}. Check the address and AWS_ENDPOINT_URL."
    if status:
        return UnreachableError, f"S3 is failing with {status}{code}."
    return UnreachableError, f"S3 does not answer. Check the network, AWS_ENDPOINT_URL, {_KEYS}."


def _config() -> dict[str, Any]:
    """The variables, checked: the library panics on a value that no header or URL can hold."""
    config = {}
    for key, names in _VARIABLES.items():
        for name in reversed(names):
            # A value that comes from a file often keeps the file's line end.
            if value := os.environ.get(name, "").strip():
                if not re.fullmatch("[!-~]+", value):
                    raise StoreError(f"{name} holds a space or an unusual character. Remove it.")
                if key == "endpoint" and not _ENDPOINT.fullmatch(value):
                    raise StoreError(f"{name} must be like https://HOST:PORT, without keys.")
                config[key] = value
    n_keys = len(config.keys() & {"access_key_id", "secret_access_key"})
    may_ask_instance = os.environ.get("AWS_EC2_METADATA_DISABLED", "").lower() != "true"
    if n_keys == 1 or not (n_keys or may_ask_instance or any(map(os.environ.get, _ROLES))):
        raise StoreError(f"There are no credentials for S3. Set both {_KEYS}.")
    return config
