"""What the routes answer with. These schemas only describe: answers are written without them."""

from typing import Any

from marshmallow import INCLUDE, Schema, fields

from dtcore.model.features import Kind, Task
from dtserve.errors import STATUSES
from dtserve.schemas import QuerySchema

_LABEL = ["string", "number", "boolean"]


def _always(kind: Any, *inner: Any, about: str = "", null: bool = False) -> Any:
    return kind(*inner, required=True, allow_none=null, metadata=_about(about))


def _sometimes(kind: Any, *inner: Any, about: str = "", null: bool = False) -> Any:
    return kind(*inner, allow_none=null, metadata=_about(about))


def _raw(*, required: bool = True, **json_schema: Any) -> Any:
    """What marshmallow has no field for, in JSON Schema's own words."""
    return fields.Raw(required=required, metadata=json_schema)


def _about(text: str) -> dict[str, str]:
    return {"description": text} if text else {}


class Body(Schema):
    class Meta:
        unknown = INCLUDE  # a later release may add keys


class Detail(Body):
    message = _always(fields.String)
    row = _sometimes(fields.Integer, about="In a batch, counted from 0.")
    feature = _sometimes(fields.String)
    key = _sometimes(fields.String, about="A key of the request itself.")
    model = _sometimes(fields.String, null=True, about="With `file`: a fault in the store.")
    file = _sometimes(fields.String, null=True)


class Error(Body):
    code = _raw(type="string", enum=list(STATUSES))
    message = _always(fields.String)
    model = _sometimes(fields.String)
    version = _sometimes(fields.Integer)
    details = _always(fields.List, fields.Nested(Detail))


class Refusal(Body):
    error = _always(fields.Nested, Error)


class Condition(Body):
    node = _always(fields.Integer)
    feature = _always(fields.String)
    op = _raw(type="string", enum=["<=", ">", "in", "missing", "present"])
    threshold = _raw(required=False, type=["number", "string"], description="Text for a date.")
    categories = _raw(required=False, type="array", items={"type": _LABEL})
    value = _raw(type=[*_LABEL, "null"], description="The row's value; null if it is missing.")
    via = _raw(
        type="string",
        enum=["value", "surrogate", "learned", "majority", "blend", "parent"],
        description="What chose the branch.",
    )


class Step(Condition):
    surrogate = _sometimes(fields.Nested, Condition)


class Share(Body):
    weight = _always(fields.Float)
    leaf = _always(fields.Integer)
    path = _always(fields.List, fields.Nested(Step))


class Answer(Body):
    prediction = _raw(type=_LABEL)
    probabilities = _sometimes(fields.Dict, fields.String, fields.Float, about="Classification.")
    std = _sometimes(fields.Float, about="Regression: the spread of the target in the leaf.")
    samples = _always(fields.Integer, about="Training rows in the leaf.")
    leaf = _always(fields.Integer)
    row_id = _raw(
        required=False,
        type=["string", "integer"],
        description="The row's cell in the model's id column, if it sent one.",
    )
    path = _sometimes(fields.List, fields.Nested(Step), about="Unless `explain` is false.")
    blend = _sometimes(fields.List, fields.Nested(Share), about="The heaviest paths of a blend.")
    omitted_weight = _sometimes(fields.Float, about="That of the paths which `blend` leaves out.")
    warnings = _sometimes(fields.List, fields.String)


class _Head(Body):
    id = _always(fields.String, about="The request's X-Request-ID, or a new id.")
    model = _always(fields.String)
    version = _always(fields.Integer)


class Prediction(_Head, Answer):
    pass


class Reason(Body):
    feature = _always(fields.String)
    text = _always(fields.String)


class Counterfactual(Body):
    changes = _raw(type="object", additionalProperties={"type": _LABEL}, description="New values.")
    prediction = _raw(type=_LABEL)
    probability = _sometimes(fields.Float, about="The event's, if `desired` is a range of it.")
    leaf = _always(fields.Integer)


class Explanation(Prediction):
    reasons = _always(fields.List, fields.Nested(Reason), about="Strongest first.")
    baseline = _always(fields.Float, about="With `contributions`, it sums to the answer.")
    contributions = _always(fields.Dict, fields.String, fields.Float, about="Shapley values.")
    counterfactuals = _always(fields.List, fields.Nested(Counterfactual), about="Nearest first.")
    note = _sometimes(fields.String, about="Why no row at all could have a counterfactual.")


class ExplanationRequest(QuerySchema):  # type: ignore[valid-type, misc]
    class Meta:
        exclude = ("instances",)

    features = _raw(type="object")
    desired = _raw(
        required=False,
        type=[*_LABEL, "object", "null"],
        description="A class, or `min` and `max` of the number or of the event's probability.",
    )
    fixed = _sometimes(fields.List, fields.String, null=True, about="Features that cannot change.")


class Predictions(_Head):
    predictions = _raw(
        type="array",
        items={"oneOf": [{"$ref": f"#/components/schemas/{n}"} for n in ("Answer", "Refusal")]},
        description="In the order sent. Only a `partial` batch holds refusals.",
    )
    warnings = _sometimes(fields.List, fields.String)


class Agreement(Body):
    rows = _always(fields.Integer, about="Given to the shadow in this trial.")
    agreed = _always(fields.Integer)
    failed = _always(fields.Integer, about="Those of `rows` that it could not answer.")
    skipped = _always(fields.Integer, about="Kept from it, because it had fallen far behind.")
    share = _always(fields.Float, null=True, about="`agreed` over `rows`.")


class Candidate(Body):
    version = _always(fields.Integer)
    role = _raw(type="string", enum=["canary", "shadow"])
    percent = _always(fields.Float, about="Of requests that it answers.")
    agreement = _always(
        fields.Nested, Agreement, null=True, about="A shadow's, in GET /models/{name}."
    )


class Release(Body):
    name = _always(fields.String)
    live = _always(fields.Integer, null=True)
    candidate = _always(fields.Nested, Candidate, null=True)
    versions = _always(fields.List, fields.Integer)
    promoted = fields.Integer(
        metadata={"description": "The store's live version, if this server cannot load it."}
    )


class Listed(Release):
    task = _raw(type=["string", "null"], enum=[*Task, None])


class Problem(Body):
    model = _always(fields.String, null=True)
    file = _always(fields.String, null=True)
    message = _always(fields.String)


class Models(Body):
    models = _always(fields.List, fields.Nested(Listed))
    default = _always(fields.String, null=True, about="Answers requests that name no model.")
    problems = _always(fields.List, fields.Nested(Problem))


class Feature(Body):
    name = _always(fields.String)
    kind = _raw(type="string", enum=list(Kind))
    categories = _raw(required=False, type="array", items={"type": _LABEL})
    min = _raw(required=False, type=["number", "string", "null"])
    max = _raw(required=False, type=["number", "string", "null"])
    missing_tokens = _sometimes(fields.List, fields.String)


class Model(Release):
    version = _always(fields.Integer, about="The version that the other keys describe.")
    task = _raw(type="string", enum=list(Task))
    target = _always(fields.String)
    classes = _raw(type=["array", "null"], items={"type": _LABEL})
    event = _raw(type=[*_LABEL, "null"], description="The class whose rate matters.")
    exposure = _always(
        fields.String, null=True, about="The column that predictions are per unit of."
    )
    row_id = _always(fields.String, null=True, about="The column that answers repeat as `row_id`.")
    algorithm = _always(fields.String)
    rows = _always(fields.Integer)
    leaves = _always(fields.Integer)
    depth = _always(fields.Integer)
    scores = _always(fields.Dict, fields.String, fields.Float(allow_none=True))
    importances = _always(fields.Dict, fields.String, fields.Float)
    features = _always(fields.List, fields.Nested(Feature))
    example = _raw(type="object", description="Valid `features`: medians and commonest categories.")


class Verdict(Body):
    answer = _always(fields.String)
    evidence = _always(fields.List, fields.String)


class Verdicts(Body):
    by_rate = _always(fields.Boolean, about="The event's rate tells more than the class does.")
    predicts_event = _always(fields.Boolean)
    nodes = _always(fields.List, fields.Nested(Verdict), about="In the order of their ids.")


class LeafShare(Body):
    leaf = _always(fields.Integer)
    training = _always(fields.Float)
    recent = _always(fields.Float, null=True)


class FeatureRates(Body):
    name = _always(fields.String)
    missing = _always(fields.Float, null=True, about="A share of the answered rows.")
    training_missing = _always(fields.Float, null=True, about="Null for an imported tree.")
    unseen = _always(fields.Float, null=True, about="A share of the answered and refused rows.")


class Drift(Body):
    model = _always(fields.String)
    version = _always(fields.Integer)
    rows = _always(fields.Integer, about="Answered in the last hour, or else the last 1,000.")
    refused_rows = _always(fields.Integer, about="Invalid, or in a batch that was refused.")
    psi = _always(fields.Float, null=True, about="Population stability index; null without rows.")
    leaves = _always(fields.List, fields.Nested(LeafShare))
    features = _always(fields.List, fields.Nested(FeatureRates))


class Change(Release):
    was = _always(fields.Integer, null=True, about="The version that was live until now.")
    differences = _always(fields.List, fields.String, about="What may break for its callers.")
    warnings = _always(fields.List, fields.String, about="What else they may have to change.")


class DefaultModel(Body):
    default = _always(fields.String, null=True, about="Answers requests that name no model.")


class Upload(Release):
    version = _always(fields.Integer, about="The number that the file was given.")


class Health(Body):
    status = _always(fields.String)
