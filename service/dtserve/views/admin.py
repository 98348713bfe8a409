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
from dtserve.messages import read_body, read_json
from dtserve.registry import Registry
from dtserve.schemas import Exactly
from dtserve.settings import Settings
from dtserve.views.models import release

_LONGEST_COMMAND = 4096  # bytes
_NO_BODY = "A rollback takes no body. To choose a version, use PUT /models/{name}/live."

_log = logging.getLogger(__name__)


class PromotionSchema(Schema):
    version = Exactly((int,), "a whole number", required=True)
    force = Exactly(
        (bool,),
        "true or false",
        load_default=False,
        metadata={"description": "Go ahead although the version would break today's callers."},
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
        tracker = registry.tracker(name)
        tracker.refresh()
        return release(tracker)

    def changed(action: str, change: Change) -> Response:
        if trial := change.candidate:
            _log.info("Made version %d of %s %s", trial.version, change.model, trial)
        else:
            _log.info("%s %s from version %s to %d", action, change.model, change.was, change.live)
        outcome = {"live": change.live, "was": change.was, "differences": change.differences}
        return JsonResponse(state(change.model) | outcome | {"warnings": change.warnings})

    @routes.put("/models/<name>/live")
    @admitted()
    def promote(name: str) -> Response:
        promotion = _promotion()
        return changed("Promoted", store.promote(known(name), **promotion))

    @routes.post("/models/<name>/rollback")
    @admitted()
    def rollback(name: str) -> Response:
        with _limited(_NO_BODY):  # whoever names a version must not get another
            if read_body(request.environ, _LONGEST_COMMAND).strip() not in (b"", b"{}", b"null"):
                raise ApiError("invalid_request", _NO_BODY)
        return changed("Rolled back", store.rollback(known(name)))

    @routes.post("/models/<name>/versions")
    @admitted()
    def upload(name: str) -> Response:
        try:
            check_name(name)
            tree = format.loads(_model_file(settings))
            version = store.publish(tree, name)
        except InvalidNameError as error:
            raise ApiError("invalid_request", str(error)) from None
        except ModelError as error:
            raise ApiError("invalid_model", f"Nothing was stored. {error}") from None
        _log.info("Stored version %d of %s", version, name)
        return JsonResponse(state(name) | {"version": version}, 201)

    return routes


def _promotion() -> dict[str, Any]:
    with _limited(f"This route's body may hold {_LONGEST_COMMAND:,} bytes at most."):
        body = read_json(request.environ, _LONGEST_COMMAND)
    if not isinstance(body, dict):
        raise ApiError("invalid_request", 'The body must be an object, such as {"version": 2}.')
    try:
        promotion: dict[str, Any] = PromotionSchema().load(body)
    except ValidationError as error:
        found = [(key, " ".join(texts)) for key, texts in error.messages_dict.items()]
        details = ({"key": cut(key), "message": text} for key, text in found)
        raise ApiError("invalid_request", f"{quote(found[0][0])}: {found[0][1]}", details) from None
    return promotion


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
    if not error.differences:
        return ApiError("refused", str(error))
    return ApiError(
        "refused",
        "The version would break today's callers. Once they are ready, set 'force' to true.",
        ({"message": difference} for difference in error.differences),
    )
