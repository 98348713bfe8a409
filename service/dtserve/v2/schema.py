"""The marshmallow schema of a request for inference, but for its tensors' elements."""

from contextlib import suppress
from functools import lru_cache
from typing import Any

import orjson
from marshmallow import EXCLUDE, Schema, ValidationError, fields, validate

from dtcore.model.answers import UNSEEN
from dtserve.errors import ApiError
from dtserve.loop import leave_loop
from dtserve.schemas import Exactly
from dtserve.v2.tensors import DTYPES

_MOST_TENSORS = 20_000
_MOST_TENSORS_ON_LOOP = 100
_LONGEST_CACHED_OUTLINE = 16_384


class _ShortList(fields.List[Any]):
    """A list whose length is checked before its items are."""

    def __init__(self, item: fields.Field[Any], least: int, most: int, **kwargs: Any) -> None:
        self._length = validate.Length(least, most)
        super().__init__(item, validate=self._length, **kwargs)

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        if isinstance(value, list) and len(self._length(value)) > _MOST_TENSORS_ON_LOOP:
            leave_loop()
        return super()._deserialize(value, attr, data, **kwargs)


class _Open(Schema):
    class Meta:
        unknown = EXCLUDE  # each client adds keys of its own


def _count() -> Exactly:
    return Exactly((int,), "a whole number", validate=validate.Range(min=0))


class TensorParameters(_Open):
    binary_data_size = _count()


class InputTensor(_Open):
    name = fields.String(required=True)
    datatype = fields.String(required=True, validate=validate.OneOf([*DTYPES, "BYTES"]))
    shape = _ShortList(_count(), 1, 2, required=True)
    data = Exactly((list,), "a list", allow_none=True)
    parameters = fields.Nested(TensorParameters, allow_none=True)


class OutputParameters(_Open):
    binary_data = Exactly((bool,), "true or false")


class RequestedOutput(_Open):
    name = fields.String(required=True)
    parameters = fields.Nested(OutputParameters, allow_none=True)


class InferenceParameters(_Open):
    binary_data_output = Exactly((bool,), "true or false")
    unseen = fields.String(validate=validate.OneOf(UNSEEN))
    key = Exactly((str, int), "text or a whole number", allow_none=True)


class InferenceRequest(_Open):
    id = fields.String(allow_none=True)
    inputs = _ShortList(fields.Nested(InputTensor), 1, _MOST_TENSORS, required=True)
    outputs = _ShortList(fields.Nested(RequestedOutput), 0, _MOST_TENSORS, allow_none=True)
    parameters = fields.Nested(InferenceParameters, allow_none=True)


_SCHEMA = InferenceRequest()


def check_request(sent: Any) -> None:
    """Clients repeat all but id, key and data, so the schema is asked once for each outline."""
    outline = _outline(sent)
    if outline and len(outline) <= _LONGEST_CACHED_OUTLINE:
        _check_outline(outline)
    else:
        _check(sent)


def _outline(sent: Any) -> bytes | None:
    match sent:
        case {"inputs": list(inputs)} if len(inputs) <= _MOST_TENSORS_ON_LOOP:
            outline = _emptied(sent, "id", str)
            outline["inputs"] = [_emptied(tensor, "data", list) for tensor in inputs]
            if "parameters" in sent:
                outline["parameters"] = _emptied(sent["parameters"], "key", str, int)
            with suppress(orjson.JSONEncodeError):  # nested too deep
                return orjson.dumps(outline)
    return None


def _emptied(holder: Any, key: str, *kinds: type) -> Any:
    """A copy of an object, with an empty value for `key` if that is of a right kind."""
    if not isinstance(holder, dict):
        return holder
    kind = type(holder.get(key))
    return holder | ({key: kind()} if kind in kinds else {})


@lru_cache(maxsize=256)
def _check_outline(outline: bytes) -> None:
    _check(orjson.loads(outline))


def _check(sent: Any) -> None:
    try:
        _SCHEMA.load(sent)
    except ValidationError as error:
        raise ApiError("invalid_request", _first_fault(error.messages)) from None


def _first_fault(messages: Any) -> str:
    """marshmallow's first message, after its place, such as `inputs[0].shape`."""
    place = ""
    while isinstance(messages, dict):
        key, messages = next(iter(messages.items()))
        if key != "_schema":
            place += f"[{key}]" if isinstance(key, int) else f".{key}"
    if not place:
        return 'The body must be an object, such as {"inputs": [...]}.'
    return f"{place.removeprefix('.')}: {messages[0]}"
