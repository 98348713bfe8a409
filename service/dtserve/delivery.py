"""The last step of every prediction route."""

from collections.abc import Sequence
from wsgiref.types import WSGIEnvironment

import orjson
from flask import Response

from dtcore.model.answers import Json
from dtserve.lean import JsonResponse
from dtserve.observers import Answered, Observer

CHECK_ROOM = "dtserve.check_room"
"""In the environ, a function that raises an ApiError if an answer of a size cannot be sent now."""


def deliver(
    environ: WSGIEnvironment, answer: Json | bytes, request: Answered, observers: Sequence[Observer]
) -> Response:
    """Observers come last, so that no decision is logged or counted and then refused."""
    content = answer if isinstance(answer, bytes) else orjson.dumps(answer)
    if check_room := environ.get(CHECK_ROOM):
        check_room(len(content))
    for observe in observers:
        observe(request)
    return JsonResponse(content)
