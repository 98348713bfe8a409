"""POST /predict."""

from collections.abc import Sequence
from io import BytesIO

import orjson
from flask import Blueprint, Response, request

from dtcore.model.answers import Json
from dtserve.delivery import deliver
from dtserve.messages import parse_json, read_body, request_id
from dtserve.observers import Answered, Observer
from dtserve.prediction import check_answer_size, check_row_count, predict
from dtserve.registry import Registry
from dtserve.schemas import load_query, model_named
from dtserve.settings import Settings


def blueprint(registry: Registry, settings: Settings, observers: Sequence[Observer]) -> Blueprint:
    routes = Blueprint("predict", __name__)

    @routes.post("/predict")
    @routes.post("/models/<name>/predict")
    def answer(name: str | None = None) -> Response:
        environ = request.environ
        body = read_body(environ, settings.max_body_bytes)
        query = load_query(parse_json(body, settings.max_body_bytes))
        served, role = registry.pick(model_named(name, query), query.version, query.key)
        rows = [query.features] if query.instances is None else query.instances
        answered = Answered(served, request_id(environ), query, rows, role, body)
        head = {"id": answered.request_id, "model": served.name, "version": served.version}
        if query.instances is None:
            [part] = predict(answered)
            return deliver(environ, head | part.alone[0], answered, observers)
        check_row_count(len(rows), settings.max_rows)
        content = _batch(head, answered, settings.max_answer_bytes)
        return deliver(environ, content, answered, observers)

    return routes


def _batch(head: Json, answered: Answered, limit: int) -> bytes:
    """Write each part as it is made. The distinct warnings are also given once, at the end."""
    body = BytesIO()
    body.write(orjson.dumps(head).removesuffix(b"}") + b',"predictions":[')
    separator = b""
    for part in predict(answered):
        body.write(separator)
        body.write(b",".join(part.texts(answered.served, answered.query.explain)))
        separator = b","
        check_answer_size(body.tell(), limit)
    body.write(b"]")
    if warnings := answered.warnings():
        body.write(b',"warnings":' + orjson.dumps(warnings))
    body.write(b"}")
    return body.getvalue()
