"""POST /predict."""

from collections.abc import Iterator
from io import BytesIO

import orjson
from flask import Blueprint, Response, request

from dtcore.errors import quote
from dtcore.model.answers import Json
from dtserve.errors import MOST_DETAILS, ApiError
from dtserve.lean import JsonResponse
from dtserve.messages import read_json, request_id
from dtserve.prediction import predict
from dtserve.registry import Registry
from dtserve.schemas import load_query
from dtserve.settings import Settings


def blueprint(registry: Registry, settings: Settings) -> Blueprint:
    routes = Blueprint("predict", __name__)

    @routes.post("/predict")
    @routes.post("/models/<name>/predict")
    def answer(name: str | None = None) -> Response:
        environ = request.environ
        query = load_query(read_json(environ, settings.max_body_bytes))
        if name is not None and query.model not in (None, name):
            raise ApiError(
                "invalid_request",
                f"The URL names model {quote(name)}, but the body names {quote(query.model)}.",
            )
        served = registry.find(name or query.model, query.version)
        head = {"id": request_id(environ), "model": served.name, "version": served.version}
        if query.instances is None:
            [only] = predict(served, [query.features], query)
            return JsonResponse(head | only)
        if len(query.instances) > settings.max_rows:
            raise ApiError(
                "too_many_rows",
                f"The batch has {len(query.instances):,} rows, and the limit is "
                f"{settings.max_rows:,}. Send it in parts, or raise --max-rows.",
            )
        answers = predict(served, query.instances, query)
        return JsonResponse(_batch(head, answers, settings.max_answer_bytes))

    return routes


def _batch(head: Json, answers: Iterator[Json], limit: int) -> bytes:
    """Write each answer as it is made. The distinct warnings are also given once, at the end."""
    body = BytesIO()
    body.write(orjson.dumps(head).removesuffix(b"}") + b',"predictions":[')
    warnings: dict[str, None] = {}
    separator = b""
    for answer in answers:
        body.write(separator)
        body.write(orjson.dumps(answer))
        separator = b","
        if "warnings" in answer and len(warnings) < MOST_DETAILS:
            warnings |= dict.fromkeys(answer["warnings"])
        if body.tell() > limit:
            raise ApiError(
                "answer_too_large",
                f"The answer would be larger than {limit:,} bytes. Send fewer rows, "
                "set 'explain' to false, or raise --max-answer-bytes.",
            )
    body.write(b"]")
    if warnings:
        body.write(b',"warnings":' + orjson.dumps(list(warnings)[:MOST_DETAILS]))
    body.write(b"}")
    return body.getvalue()
