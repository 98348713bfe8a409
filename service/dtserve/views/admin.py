"""Changing the store over HTTP, through the Store methods that `dtcore` calls."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from flask import Blueprint, Response, request
from marshmallow import Schema, ValidationError

from dtcore.errors import ModelError, OptionError, quote
from dtcore.model import format
from dtcore.model.answers import Json
from dtcore.store import (
    Change,
    InvalidNameError,
    NotFoundError,
    RefusedError,
    Store,
    StoreError,
    check_name,
)
from dtcore.store.errors import BrokenPointerError
from dtserve.auth import Tokens
from dtserve.errors import ApiError, cut
from dtserve.lean import JsonResponse
from dtserve.loop import leave_loop
from dtserve.messages import parse_json, read_body
from dtserve.registry import Registry
from dtserve.schemas import Exactly
from dtserve.settings import Settings
from dtserve.views.models import release

_LONGEST_COMMAND = 4096  # bytes

_log = logging.getLogger(__name__)


class TermsSchema(Schema):
    expect = Exactly(
        (int,),
        "a whole number",
        allow_none=True,
        metadata={"description": "Change nothing unless this version is live."},
    )
    note = Exactly(
        (str,), "text", allow_none=True, metadata={"description": "The reason, for the history."}
    )


class DefaultSchema(Schema):
    model = Exactly((str,), "a model's name", required=True)


class PromotionSchema(TermsSchema):
    version = Exactly((int,), "a whole number", required=True)
    force = Exactly(
        (bool,),
        "true or false",
        load_default=False,
        metadata={"description": "Go ahead although the version breaks callers or scores badly."},
    )
    canary = Exactly(
        (int, float),
        "a percentage, such as 10",
        allow_none=True,
        metadata={"description": "Only let the version answer this percentage of requests."},
    )
    shadow = Exactly(
        (bool,),
        "true or false",
        metadata={"description": "Only let the version score each request, unseen by callers."},
    )


def blueprint(store: Store, registry: Registry, tokens: Tokens, settings: Settings) -> Blueprint:
    routes = Blueprint("admin", __name__)

    @contextmanager
    def admitted() -> Iterator[None]:
        """Around each view. A hook on the blueprint would slow every other route too."""
        tokens.require_admin(request.environ)
        leave_loop()
        try:
            yield
        except NotFoundError as error:
            raise ApiError("unknown_version", str(error)) from None
        except OptionError as error:
            raise ApiError("invalid_request", str(error)) from None
        except RefusedError as error:
            raise _refusal(error) from None
        except BrokenPointerError as error:
            raise ApiError("refused", str(error)) from None
        except StoreError as error:
            _log.error("%s", error)
            raise ApiError("store_unavailable", f"The store cannot be changed. {error}") from None

    def known(name: str) -> str:
        try:
            store.versions(name)
        except NotFoundError as error:
            raise ApiError("unknown_model", str(error)) from None
        return name

    def state(name: str) -> Json:
        tracker = registry.tracker(name, retired=True)
        tracker.refresh()
        return release(tracker)

    def changed(action: str, change: Change) -> Response:
        if trial := change.candidate:
            _log.info("Made version %d of %s %s", trial.version, change.model, trial)
        else:
            _log.info("%s %s from version %s to %s", action, change.model, change.was, change.live)
        outcome = {"live": change.live, "was": change.was, "differences": change.differences}
        return JsonResponse(state(change.model) | outcome | {"warnings": change.warnings})

    @routes.put("/models/<name>/live")
    @admitted()
    def promote(name: str) -> Response:
        terms = _command(PromotionSchema)
        return changed("Promoted", store.promote(known(name), **terms, by=_by()))

    @routes.post("/models/<name>/rollback")
    @admitted()
    def rollback(name: str) -> Response:
        terms = _command(TermsSchema)
        return changed("Rolled back", store.rollback(known(name), **terms, by=_by()))

    @routes.delete("/models/<name>/candidate")
    @admitted()
    def end_trial(name: str) -> Response:
        terms = _command(TermsSchema)
        return changed("Ended any trial of", store.end_trial(known(name), **terms, by=_by()))

    @routes.post("/models/<name>/retire")
    @admitted()
    def retire(name: str) -> Response:
        terms = _command(TermsSchema)
        return changed("Retired", store.retire(known(name), **terms, by=_by()))

    @routes.put("/default")
    @admitted()
    def default() -> Response:
        name = known(_command(DefaultSchema)["model"])
        store.set_default(name)
        _log.info("Made %s the default", name)
        registry.scan()
        return JsonResponse({"default": registry.default})

    @routes.post("/models/<name>/versions")
    @admitted()
    def upload(name: str) -> Response:
        try:
            check_name(name)
            tree = format.loads(_model_file(settings))
            version = store.publish(tree, name, by=_by())
        except InvalidNameError as error:
            raise ApiError("invalid_request", str(error)) from None
        except ModelError as error:
            raise ApiError("invalid_model", f"Nothing was stored. {error}") from None
        _log.info("Stored version %d of %s", version, name)
        return JsonResponse(state(name) | {"version": version}, 201)

    return routes


def _by() -> str:
    """The token has no name, so the address is all that tells its holders apart."""
    return f"admin token from {request.remote_addr or 'an unknown address'}"


def _command(schema: type[Schema]) -> dict[str, Any]:
    """The checked body. An empty one is an empty object."""
    if "expect" in request.args:  # a condition must never be dropped in silence
        raise ApiError("invalid_request", "'expect' goes in the JSON body, not in the address.")
    with _limited(f"This route's body may hold {_LONGEST_COMMAND:,} bytes at most."):
        text = read_body(request.environ, _LONGEST_COMMAND)
    is_optional = schema is TermsSchema
    body = {} if is_optional and text.strip() in (b"", b"null") else parse_json(text)
    if not isinstance(body, dict):
        example = '{"expect": 2}' if is_optional else '{"version": 2} or {"model": "loans"}'
        raise ApiError("invalid_request", f"The body must be an object, such as {example}.")
    try:
        command: dict[str, Any] = schema().load(body)
    except ValidationError as error:
        found = [(key, " ".join(texts)) for key, texts in error.messages_dict.items()]
        details = ({"key": cut(key), "message": text} for key, text in found)
        raise ApiError("invalid_request", f"{quote(found[0][0])}: {found[0][1]}", details) from None
    return command


def _model_file(settings: Settings) -> bytes:
    limit, flag = min(
        (settings.max_upload_bytes, "--max-upload-bytes"),
        (settings.max_body_bytes, "--max-body-bytes"),
    )
    with _limited(f"The model file is larger than {limit:,} bytes. Prune it, or raise {flag}."):
        return read_body(request.environ, limit)


@contextmanager
def _limited(message: str) -> Iterator[None]:
    """Word the refusal of a large body, which is otherwise taken for a batch."""
    try:
        yield
    except ApiError as error:
        if error.code == "body_too_large":
            raise ApiError(error.code, message) from None
        raise


def _refusal(error: RefusedError) -> ApiError:
    details = [{"message": difference} for difference in error.differences]
    if error.shortfall:
        details.append({"key": "scores", "message": error.shortfall})
    message = str(error)
    if error.differences:
        message = (
            "The version would break today's callers. Once they are ready, set 'force' to true."
        )
    return ApiError("refused", message, details)
