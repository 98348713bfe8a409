"""Reaching a bucket: its address, the AWS_* variables, time-outs, and what a failure means."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from pathlib import Path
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
_ROLES = (  # the variables that each kind needs
    ("AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"),
    ("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",),
    ("AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"),
)
_ANSWER = re.compile(r" - Server returned non-2xx status code: ([0-9]{3})(.*)", re.DOTALL)
_KEYS = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
_SILENCE_SECONDS = 3
_WRITE_SECONDS = 10  # a server may queue the writers of one key
_SLOWEST_UPLOAD = 2**17  # bytes a second


class RequestTimeoutError(UnreachableError):
    """S3 gave up waiting for a request, and asks for it again."""


class Clients:
    """The clients for one `s3://bucket/prefix`. Making them calls nobody."""

    def __init__(self, location: str) -> None:
        match = _LOCATION.fullmatch(location)
        if not match:  # not echoed, since people put keys into addresses
            raise StoreError(f"Write an S3 store as s3://BUCKET/PREFIX, with its keys in {_KEYS}.")
        self.location = location.rstrip("/")
        self._bucket, self._prefix = match[1], match[2][1:]
        self._config = _config()
        self._trust = _trust()
        self._client = cache(self._new_client)  # making one reads all the root certificates
        self.reader = self._client(_SILENCE_SECONDS, retries=2)

    def writer(self, n_bytes: int) -> S3Store:
        """It never retries: only the caller can tell whether a write has been made already."""
        return self._client(_WRITE_SECONDS + n_bytes // _SLOWEST_UPLOAD, retries=0)

    def _new_client(self, silence: int, retries: int) -> S3Store:
        options: Any = self._trust | {
            "allow_http": self._config.get("endpoint", "").startswith("http:"),
            "connect_timeout": timedelta(seconds=_SILENCE_SECONDS),
            "read_timeout": timedelta(seconds=silence),
            "timeout": timedelta(hours=1),  # a large file may be slow, but not silent
        }
        with _explained("open", self.location):
            return S3Store(
                self._bucket,
                prefix=self._prefix or None,
                client_options=options,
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
    """In our own words. The library's text holds S3's answer, which may repeat keys and tokens.

    It also holds the model's name, so no loose word in it may decide anything.
    """
    text = str(error)
    status, answer = next(iter(_ANSWER.findall(text)), ("", ""))
    code = "".join(re.findall(r"<Code>(\w{1,60})</Code>", answer)[:1])
    shown = f" ({code})" if code else ""
    if code == "RequestTimeout":
        return RequestTimeoutError, f"S3 is failing with {status}{shown}."
    if status.startswith("5") or status in ("408", "429"):
        return UnreachableError, f"S3 is failing with {status}{shown}."
    if code == "NoSuchBucket":
        return StoreError, "there is no such bucket. Create it, or correct the name."
    if status in ("401", "403") or "Token" in code:
        return StoreError, f"access is refused{shown}. Check {_KEYS}, and what they may do."
    is_moved = status.startswith("3") if status else "inner: BareRedirect," in text
    if is_moved or code == "AuthorizationHeaderMalformed":
        return StoreError, "the bucket is in another region. Set AWS_REGION to that one."
    if status:
        return StoreError, f"S3 answered {status}{shown}. Check the address and AWS_ENDPOINT_URL."
    if "empty path segment" in text or "illegal character" in text:
        return StoreError, "a key there has '//', '..' or a control character. Remove that key."
    if fault := re.search(r"error: InvalidCertificate\(\s*(\w+)", text):
        return UnreachableError, (
            f"the server's certificate is not trusted ({fault[1]}). If a private authority "
            "signed it, set AWS_CA_BUNDLE to that authority's PEM file."
        )
    return UnreachableError, f"S3 does not answer. Check the network, AWS_ENDPOINT_URL, {_KEYS}."


def _config() -> dict[str, Any]:
    """The variables, checked: the library panics on a value that no header or URL can hold."""
    _tidy_variables()
    config = {}
    for key, names in _VARIABLES.items():
        for name in reversed(names):
            if value := os.environ.get(name):
                if not re.fullmatch("[!-~]+", value):
                    raise StoreError(f"{name} holds a space or an unusual character. Remove it.")
                if key == "endpoint" and not _ENDPOINT.fullmatch(value):
                    raise StoreError(f"{name} must be like https://HOST:PORT, without keys.")
                config[key] = value
    n_keys = len(config.keys() & {"access_key_id", "secret_access_key"})
    if n_keys == 1 or not (n_keys or _has_role()):
        raise StoreError(f"There are no credentials for S3. Set both {_KEYS}.")
    return config


def _tidy_variables() -> None:
    """The library reads the environment itself, and takes an empty variable for a value."""
    for name, value in list(os.environ.items()):
        if not name.startswith("AWS_"):
            continue
        if not value.strip():
            os.environ.pop(name, None)
        elif value != value.strip():  # a value that comes from a file often keeps its line end
            os.environ[name] = value.strip()


def _has_role() -> bool:
    """Raises for a role that is half set up, from which the library goes on to the instance's."""
    if any(all(map(os.environ.get, role)) for role in _ROLES):
        return True
    for first, *others in _ROLES:
        if first in os.environ:
            raise StoreError(
                f"{first} is set without {others[0]}, so these credentials cannot be used. "
                f"Set that too, or set both {_KEYS}."
            )
    return os.environ.get("AWS_EC2_METADATA_DISABLED", "").lower() != "true"


def _trust() -> dict[str, Any]:
    """The client option that adds AWS_CA_BUNDLE to the system's certificate authorities."""
    if (path := os.environ.get("AWS_CA_BUNDLE")) is None:
        return {}
    try:
        bundle = Path(path).read_bytes()
    except OSError as error:
        raise StoreError(f"Cannot read AWS_CA_BUNDLE, {path}: {error.strerror}.") from None
    if b"-----BEGIN CERTIFICATE-----" not in bundle:
        raise StoreError(f"AWS_CA_BUNDLE, {path}, holds no certificate in PEM format.")
    return {"root_certificate": bundle}
