"""An app's routes and schemas as OpenAPI 3.1."""

import re
from http import HTTPStatus
from importlib.metadata import version
from importlib.resources import files
from typing import Any

import orjson
from apispec import APISpec
from apispec.ext.marshmallow import MarshmallowPlugin
from flask import Flask
from marshmallow import ValidationError, fields
from werkzeug.routing import Rule

from dtcore.model import format
from dtcore.model.answers import Json
from dtserve.auth import ADMIN_TOKEN, API_TOKEN, is_open
from dtserve.errors import STATUSES, is_v2
from dtserve.openapi import bodies
from dtserve.openapi.operations import JSON, OPERATIONS, Body, Operation, component
from dtserve.schemas import QuerySchema
from dtserve.views.admin import PromotionSchema

_ABOUT = (
    "Decision trees that answer with the path that each row took. "
    "`GET /models/{name}` has an `example` to send as `features`."
)
_SERVERS = [{"url": "."}]  # beside the document itself, under whatever prefix a proxy adds
_PARAMETER = re.compile(r"<(?:[^>]*:)?(\w+)>")
_SAMPLES = {"object": {}, "array": [], "string": "", "integer": 2, "boolean": True, "null": None}
_V2_REFUSAL = {"type": "object", "required": ["error"], "properties": {"error": {"type": "string"}}}


def document(app: Flask) -> Json:
    """Every route of `app`. One that OPERATIONS lacks is listed too, with no word of its bodies."""
    spec = _components()
    for rule in app.url_map.iter_rules():
        operation = OPERATIONS.get(rule.endpoint) or Operation(rule.endpoint, media=("*/*",))
        methods = sorted((rule.methods or set()) - {"HEAD", "OPTIONS"})
        spec.path(
            _PARAMETER.sub(r"{\1}", rule.rule),
            operations={method.lower(): _operation(rule, method, operation) for method in methods},
        )
    return spec.to_dict()


def query_schema() -> Json:
    """The JSON Schema of a request for predictions, whatever the model."""
    schema: Json = _components().components.schemas["Query"]
    return schema


def _components() -> APISpec:
    plugin = MarshmallowPlugin()
    spec = APISpec(
        "dtserve",
        version("dtserve"),
        "3.1.0",
        [plugin],
        info={"description": _ABOUT},
        servers=_SERVERS,
    )
    assert plugin.converter
    plugin.converter.add_attribute_function(_types_taken)  # type: ignore[no-untyped-call]
    add = spec.components.schema
    one_of = [{"required": [key]} for key in ("features", "instances")]
    add("Query", {"oneOf": one_of}, schema=QuerySchema)
    add("Promotion", schema=PromotionSchema)
    for body in (bodies.Refusal, bodies.Answer, bodies.Prediction, bodies.Predictions):
        add(body.__name__, schema=body)
    add("ModelFile", _model_file())
    for name, variable in (("api", API_TOKEN), ("admin", ADMIN_TOKEN)):
        scheme = {"type": "http", "scheme": "bearer", "description": f"The service's {variable}."}
        spec.components.security_scheme(name, scheme)
    return spec


def _types_taken(_converter: object, field: fields.Field[Any], **known: Any) -> Json:
    """The JSON types of a field that apispec has no name for, found by trying each."""
    if isinstance(field, fields.Nested) or set(known["ret"].get("type") or ()) - {"null"}:
        return {}
    taken = [name for name, sample in _SAMPLES.items() if _takes(field, sample)]
    return {"type": taken if taken[1:] else taken[0]}


def _takes(field: fields.Field[Any], value: object) -> bool:
    try:
        field.deserialize(value)
    except ValidationError:
        return False
    return True


def _model_file() -> Json:
    text = (files(format) / "schema.json").read_text("utf-8")
    schema: Json = orjson.loads(text.replace('"#/', '"#/components/schemas/ModelFile/'))
    del schema["$schema"]
    return schema


def _operation(rule: Rule, method: str, operation: Operation) -> Json:
    group = rule.endpoint.partition(".")[0]
    names = _PARAMETER.findall(rule.rule)
    in_path = [{"name": name, "in": "path", "schema": {"type": "string"}} for name in names]
    described: Json = {
        "operationId": "_".join([method.lower(), *re.findall(r"\w+", rule.rule)]),
        "summary": operation.summary,
        "tags": [group],
        "parameters": [*in_path, *map(dict, operation.parameters)],
    }
    statuses = {*operation.refuses, *([404] if names else [])}
    if operation.takes is not None:
        example = {"example": operation.example} if operation.example else {}
        content = {JSON: {"schema": operation.takes, **example}}
        described["requestBody"] = {"required": operation.needs_body, "content": content}
        statuses |= {400, 408, 413, 422, 429}
    if group == "admin":
        described["security"] = [{"admin": []}]
        statuses |= {401, 403}
    elif not is_open(rule.rule):
        described["security"] = [{}, {"api": []}, {"admin": []}]
        statuses.add(401)
    success = HTTPStatus(operation.status)
    responses = {success: _response(success.phrase, operation.gives, operation.media)}
    responses |= {HTTPStatus(status): _refusal(rule, status) for status in sorted(statuses)}
    return described | {"responses": {str(int(key)): value for key, value in responses.items()}}


def _refusal(rule: Rule, status: int) -> Json:
    if is_v2(rule.rule):
        return _response(HTTPStatus(status).phrase, _V2_REFUSAL)
    codes = ", ".join(f"`{code}`" for code in STATUSES if STATUSES[code] == status)
    return _response(f"{HTTPStatus(status).phrase}: {codes}", component("Refusal"))


def _response(text: str, body: Body, media: tuple[str, ...] = (JSON,)) -> Json:
    return {"description": text, "content": {kind: {"schema": body} for kind in media}}
