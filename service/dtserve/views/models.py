"""What the service has to offer: GET /models and below."""

import re

from flask import Blueprint, Response, request

from dtcore.errors import quote
from dtcore.explain.example import example
from dtcore.export.verdicts import Verdicts, predicts_event, roles
from dtcore.model import format
from dtcore.model.answers import Json
from dtcore.model.tree import Tree
from dtserve.errors import ApiError
from dtserve.lean import JsonResponse
from dtserve.loop import leave_loop
from dtserve.openapi.payload import payload_schema
from dtserve.registry import Registry, Tracker, Trial
from dtserve.settings import Settings
from dtserve.shadow import Shadows


def blueprint(registry: Registry, shadows: Shadows, settings: Settings) -> Blueprint:
    routes = Blueprint("models", __name__)

    @routes.get("/models")
    def listing() -> Response:
        registry.scan()
        models = [
            release(tracker) | {"task": tracker.live and tracker.live.tree.task}
            for tracker in registry.trackers()
        ]
        problems = registry.problems()
        return JsonResponse({"models": models, "default": registry.default, "problems": problems})

    @routes.get("/models/<name>")
    def model(name: str) -> Response:
        tracker = registry.tracker(name)
        tracker.refresh()
        served = tracker.find(_version_asked_for())
        trial, state = tracker.trial, release(tracker)
        if trial and trial.role == "shadow":
            counts = shadows.agreement(trial)
            state["candidate"] = _candidate(trial, counts._asdict() | {"share": counts.share})
        return JsonResponse(state | {"version": served.version} | _about(served.tree))

    @routes.get("/models/<name>/schema")
    def schema(name: str) -> Response:
        leave_loop()
        from dtserve.openapi.document import query_schema

        served = registry.find(name, _version_asked_for())
        return JsonResponse(payload_schema(served, query_schema(), settings))

    @routes.get("/models/<name>/tree")
    def tree(name: str) -> Response:
        leave_loop()
        return JsonResponse(format.dumps(registry.find(name, _version_asked_for()).tree))

    @routes.get("/models/<name>/verdicts")
    def verdicts(name: str) -> Response:
        leave_loop()
        return JsonResponse(_verdicts(registry.find(name, _version_asked_for()).tree))

    return routes


def _version_asked_for() -> int | None:
    text = request.args.get("version")
    if text is not None and not re.fullmatch("-?[0-9]{1,20}", text):
        raise ApiError("invalid_request", f"'version' must be a whole number, not {quote(text)}.")
    return None if text is None else int(text)


def release(tracker: Tracker) -> Json:
    """A model's versions, which is live, and which is on trial."""
    pointer = tracker.state and tracker.state.pointer
    promoted = pointer and pointer.serving
    is_served = promoted is None or (tracker.live and tracker.live.version == promoted)
    return {
        "name": tracker.name,
        "live": tracker.live and tracker.live.version,
        "candidate": _candidate(tracker.trial),
        "versions": tracker.state.versions if tracker.state else [],
    } | ({} if is_served else {"promoted": promoted})


def _candidate(trial: Trial | None, agreement: Json | None = None) -> Json | None:
    if trial is None:
        return None
    about = {"version": trial.served.version, "role": trial.role, "percent": trial.percent}
    return about | {"agreement": agreement}


def _verdicts(tree: Tree) -> Json:
    words = Verdicts(tree)
    nodes = [
        {"answer": words.answer(n), "evidence": words.evidence(n)} for n in range(tree.n_nodes)
    ]
    return {"by_rate": words.by_rate, "predicts_event": predicts_event(tree), "nodes": nodes}


def _about(tree: Tree) -> Json:
    return {
        "task": tree.task,
        "target": tree.target.name,
        "classes": tree.classes or None,
        **roles(tree),
        "algorithm": tree.provenance.algorithm,
        "rows": tree.provenance.rows,
        "leaves": tree.n_leaves,
        "depth": tree.depth,
        "scores": tree.provenance.scores,
        "importances": tree.importances,
        "features": [feature.summary() for feature in tree.features],
        "example": example(tree),
    }
