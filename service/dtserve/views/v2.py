"""The Open Inference Protocol: /v2 and below."""

import re
from collections.abc import Sequence
from importlib import metadata

import orjson
from flask import Blueprint, Response, request

from dtcore.errors import quote
from dtcore.model.answers import Json
from dtserve.delivery import deliver
from dtserve.errors import ApiError
from dtserve.lean import JsonResponse
from dtserve.loop import leave_loop
from dtserve.messages import request_id
from dtserve.observers import Answered, Observer
from dtserve.readiness import Readiness
from dtserve.registry import Registry
from dtserve.schemas import Query
from dtserve.settings import Settings
from dtserve.v2 import inputs, outputs
from dtserve.v2.body import read_inference


def blueprint(
    registry: Registry, readiness: Readiness, settings: Settings, observers: Sequence[Observer]
) -> Blueprint:
    routes = Blueprint("v2", __name__, url_prefix="/v2")

    @routes.get("")
    @routes.get("/")
    def server() -> Response:
        leave_loop()
        about = {"name": "dtserve", "version": metadata.version("dtserve")}
        return JsonResponse(about | {"extensions": ["binary_tensor_data"]})

    @routes.get("/health/live")
    def live() -> Response:
        return JsonResponse({"live": True})

    @routes.get("/health/ready")
    def ready() -> Response:
        readiness.require_all_models()
        return JsonResponse({"ready": True})

    @routes.get("/models/<name>/ready")
    @routes.get("/models/<name>/versions/<version>/ready")
    def model_ready(name: str, version: str | None = None) -> Response:
        served = registry.find(name, _number(version))
        readiness.require_log()
        return JsonResponse({"name": served.name, "ready": True})

    @routes.get("/models/<name>")
    @routes.get("/models/<name>/versions/<version>")
    def model(name: str, version: str | None = None) -> Response:
        tracker = registry.tracker(name)
        tracker.refresh()
        served = tracker.find(_number(version))
        return JsonResponse(
            {
                "name": served.name,
                "platform": "dtserve",
                "versions": list(map(str, tracker.state.versions if tracker.state else [])),
                "inputs": inputs.describe_inputs(served),
                "outputs": list(outputs.describe_outputs(served).values()),
            }
        )

    @routes.post("/models/<name>/infer")
    @routes.post("/models/<name>/versions/<version>/infer")
    def infer(name: str, version: str | None = None) -> Response:
        environ, pinned = request.environ, _number(version)
        registry.tracker(name)  # an unknown model is refused whatever the body
        sent = read_inference(environ, settings.max_body_bytes)
        served, role = registry.pick(name, pinned, sent.key)
        wanted = outputs.choose_outputs(served, sent.outputs)
        described = registry.find(name) if role == "canary" else served
        rows, warnings = inputs.columns(served, described, sent.inputs, settings)
        query = Query(
            model=name, version=pinned, explain="path" in wanted, unseen=sent.unseen, key=sent.key
        )
        answered = Answered(served, request_id(environ, sent.id), query, rows, role)
        tensors, raw = outputs.infer(answered, wanted, sent, settings.max_answer_bytes)
        answer: Json = {
            "model_name": served.name,
            "model_version": str(served.version),
            "id": answered.request_id if sent.id is None else sent.id,
            "outputs": tensors,
        }
        if warnings := warnings + answered.warnings():
            answer["parameters"] = {"warnings": " ".join(warnings)}
        head = orjson.dumps(answer)
        response = deliver(environ, b"".join([head, *raw]), answered, observers)
        if raw:
            response.content_type = "application/octet-stream"
            response.headers["Inference-Header-Content-Length"] = str(len(head))
        return response

    return routes


def _number(version: str | None) -> int | None:
    if version is not None and not re.fullmatch("[0-9]{1,20}", version):
        raise ApiError("unknown_version", f"A version is a whole number, not {quote(version)}.")
    return None if version is None else int(version)
