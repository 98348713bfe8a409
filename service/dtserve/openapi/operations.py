"""What each view takes and gives. To describe a new one, add its endpoint to OPERATIONS."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from marshmallow import Schema

from dtcore.model.answers import Json
from dtserve.openapi import bodies, v2_bodies
from dtserve.schemas import QuerySchema
from dtserve.v2.schema import InferenceRequest
from dtserve.views.admin import DefaultSchema, PromotionSchema, TermsSchema

Body = type[Schema] | Json
"""A marshmallow schema, or a JSON Schema that may name components."""

JSON = "application/json"


@dataclass(frozen=True)
class Operation:
    """One view. The document adds its path's parameters, and the refusals that follow from these.

    Attributes:
        gives: The body of a success, in each of `media`.
        refuses: Statuses other than those for a token, a path's parameters and a body.
        parameters: Those outside the path, in OpenAPI's words.
    """

    summary: str
    gives: Body = field(default_factory=dict)
    takes: Body | None = None
    status: int = 200
    media: tuple[str, ...] = (JSON,)
    refuses: tuple[int, ...] = ()
    parameters: tuple[Json, ...] = ()
    example: Json | None = None
    needs_body: bool = True


def component(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}


_OBJECT = {"type": "object"}
_VERSION = {
    "name": "version",
    "in": "query",
    "description": "Left out, the live one.",
    "schema": {"type": "integer", "minimum": 1},
}
_REQUEST_ID = {
    "name": "X-Request-ID",
    "in": "header",
    "description": "Comes back as the answer's `id`.",
    "schema": {"type": "string"},
}


def _of_a_version(summary: str, gives: Body) -> Operation:
    return Operation(summary, gives, refuses=(422, 503), parameters=(_VERSION,))


def _on_terms(summary: str) -> Operation:
    return Operation(summary, bodies.Change, TermsSchema, refuses=(409, 503), needs_body=False)


OPERATIONS: Mapping[str, Operation] = {
    "predict.answer": Operation(
        "Answer one row or a batch, with the decision path",
        {"oneOf": [component("Prediction"), component("Predictions")]},
        takes=QuerySchema,
        refuses=(404, 503),
        parameters=(_REQUEST_ID,),
        example={"features": {}},
    ),
    "explain.answer": Operation(
        "Answer one row, with reasons, contributions and counterfactuals",
        bodies.Explanation,
        takes=bodies.ExplanationRequest,
        refuses=(404, 503),
        parameters=(_REQUEST_ID,),
        example={"features": {}},
    ),
    "models.listing": Operation("List the models, and any faults in the store", bodies.Models),
    "models.model": _of_a_version("A version's features, scores and example row", bodies.Model),
    "models.schema": _of_a_version("The JSON Schema of a request to a version", _OBJECT),
    "models.tree": _of_a_version("A version as a model file", component("ModelFile")),
    "models.verdicts": _of_a_version("Each node's answer and evidence in words", bodies.Verdicts),
    "drift.report": Operation(
        "How far the live version's recent traffic has moved from its training data",
        bodies.Drift,
        refuses=(503,),
    ),
    "admin.promote": Operation(
        "Make a version live, or a canary or shadow",
        bodies.Change,
        takes=PromotionSchema,
        refuses=(409, 503),
        example={"version": 1},
    ),
    "admin.rollback": _on_terms("End a trial, or else return to the version that was live before"),
    "admin.end_trial": _on_terms("End a canary or shadow, and never do more"),
    "admin.retire": _on_terms("Withdraw a model from every server, and keep its files"),
    "admin.default": Operation(
        "Choose the model for requests that name none",
        bodies.DefaultModel,
        takes=DefaultSchema,
        refuses=(404, 409, 503),
        example={"model": "loans"},
    ),
    "admin.upload": Operation(
        "Store a model file as the next version; only a first version goes live",
        bodies.Upload,
        takes=component("ModelFile"),
        status=201,
        refuses=(409, 503),
    ),
    "health.live": Operation("Whether the process runs", bodies.Health),
    "health.ready": Operation("Whether a model can answer", bodies.Health, refuses=(503,)),
    "metrics.scrape": Operation("Metrics for Prometheus", media=("text/plain",)),
    "v2.server": Operation("The server's name and extensions", v2_bodies.ServerMetadata),
    "v2.live": Operation("Whether the process runs", v2_bodies.Live),
    "v2.ready": Operation("Whether a model can answer", v2_bodies.Ready, refuses=(503,)),
    "v2.model_ready": Operation("Whether this model can answer", v2_bodies.Ready, refuses=(503,)),
    "v2.model": Operation("A model's inputs and outputs", v2_bodies.ModelMetadata, refuses=(503,)),
    "v2.infer": Operation(
        "Answer one tensor for each feature, or one 2-D tensor for all",
        v2_bodies.InferenceResponse,
        takes=InferenceRequest,
        refuses=(503,),
    ),
    "page.index": Operation("The web page", media=("text/html",)),
    "page.asset": Operation("A file of it", media=("text/css", "text/html", "text/javascript")),
    "docs.document": Operation("This document", _OBJECT),
    "docs.page": Operation("This document as a page", media=("text/html",)),
    "docs.asset": Operation("A file of that page", media=("text/css", "text/javascript")),
}
