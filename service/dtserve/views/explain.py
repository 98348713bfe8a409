"""POST /explain."""

from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

from flask import Blueprint, Response, request

from dtcore.errors import OptionError, quote, suggest
from dtcore.explain import Explainer
from dtserve.delivery import deliver
from dtserve.errors import ApiError
from dtserve.loop import leave_loop
from dtserve.messages import parse_json, read_body, request_id
from dtserve.observers import Answered, Observer
from dtserve.prediction import predict
from dtserve.registry import Registry
from dtserve.schemas import Query, load_query, model_named
from dtserve.served import Served
from dtserve.settings import Settings

_WISHES = ("desired", "fixed")
_MOST_QUICK_NODES = 2_000  # a few milliseconds


def blueprint(registry: Registry, settings: Settings, observers: Sequence[Observer]) -> Blueprint:
    routes = Blueprint("explain", __name__)
    # Each is made on first use, and freed with its version.
    explainers = WeakKeyDictionary[Served, Explainer]()

    @routes.post("/explain")
    @routes.post("/models/<name>/explain")
    def answer(name: str | None = None) -> Response:
        environ = request.environ
        body = read_body(environ, settings.max_body_bytes)
        query, wishes = _load(parse_json(body, settings.max_body_bytes))
        served, role = registry.pick(model_named(name, query), query.version, query.key)
        leave_loop(computing=served.tree.n_nodes > _MOST_QUICK_NODES)
        answered = Answered(served, request_id(environ), query, [query.features], role, body)
        [part] = predict(answered)
        if served not in explainers:
            explainers[served] = Explainer(served.tree)
        used: dict[str, Any] = {"model": served.name, "version": served.version}
        try:
            explanation = explainers[served].explain(answered.alone[0], query.features, **wishes)
        except OptionError as error:
            raise ApiError("invalid_request", str(error), **used) from None
        content = {"id": answered.request_id} | used | part.alone[0] | explanation
        return deliver(environ, content, answered, observers)

    return routes


def _load(body: Any) -> tuple[Query, dict[str, Any]]:
    """The keys of /predict, and this route's own, which only a version can check."""
    if not isinstance(body, dict):
        return load_query(body), {}
    if "instances" in body or "features" not in body:
        raise ApiError("invalid_request", "/explain takes one row. Send it in 'features'.")
    wishes = {key: body.pop(key) for key in _WISHES if key in body}
    unknown = next((key for key in body if key not in Query._fields), "")
    if hint := suggest(unknown, _WISHES):
        raise ApiError("invalid_request", f"Unknown key {quote(unknown)}.{hint}")
    return load_query(body), wishes
