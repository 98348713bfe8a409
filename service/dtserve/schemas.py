"""The marshmallow schemas: one for a request's own keys, and one for each version's rows."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from marshmallow import EXCLUDE, Schema, ValidationError, fields, validate

from dtcore.errors import quote, suggest
from dtcore.model.answers import UNSEEN
from dtcore.model.blocks import BlockReader
from dtcore.model.rows import Row, RowReader
from dtserve.errors import ApiError, cut
from dtserve.messages.long_json import LongList


class Query(NamedTuple):
    """A checked request for predictions, but for its rows, which only a version can check."""

    features: Any = None
    instances: list[Any] | None = None
    model: str | None = None
    version: int | None = None
    explain: bool = True
    unseen: str = "reject"
    partial: bool = False
    key: str | int | None = None


class Exactly(fields.Field[Any]):
    """A value of one JSON type. The stock fields would take "1" for 1, and 1 for true."""

    def __init__(self, kinds: tuple[type, ...], expected: str, **kwargs: Any) -> None:
        message = f"Expected {expected}."
        super().__init__(error_messages={"invalid": message, "null": message}, **kwargs)
        self._kinds = kinds

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        if type(value) not in self._kinds:
            raise self.make_error("invalid")
        return value


# Not a class body, because a Schema has a `partial` of its own.
QuerySchema = Schema.from_dict(
    {
        "features": Exactly((dict,), "an object of features by name; a list goes in 'instances'"),
        "instances": Exactly((list, LongList), "a list of rows; a single row goes in 'features'"),
        "model": Exactly((str,), "a model's name", allow_none=True),
        "version": Exactly((int,), "a whole number", allow_none=True),
        "explain": Exactly((bool,), "true or false"),
        "unseen": fields.String(validate=validate.OneOf(UNSEEN)),
        "partial": Exactly((bool,), "true or false"),
        "key": Exactly((str, int), "text or a whole number", allow_none=True),
    },
    name="QuerySchema",
)
_KEYS = frozenset(Query._fields)
_valid_shapes: set[frozenset[tuple[str, type]]] = set()


def load_query(body: Any) -> Query:
    """Check the body of a request for predictions."""
    if not isinstance(body, dict):
        raise _invalid('The body must be an object, such as {"features": {...}}.')
    # The schema's verdict depends only on the keys, their types and `unseen`: ask it once for each.
    shape = frozenset(zip(body, map(type, body.values()), strict=True))
    if shape not in _valid_shapes or body.get("unseen", "reject") not in UNSEEN:
        _validate(body)
        _valid_shapes.add(shape)
    return Query(**body)


def model_named(in_url: str | None, query: Query) -> str | None:
    """The model that a request asks for. The URL and the body must not disagree."""
    if in_url is not None and query.model not in (None, in_url):
        raise _invalid(
            f"The URL names model {quote(in_url)}, but the body names {quote(query.model)}."
        )
    return in_url or query.model


def _validate(body: Mapping[str, Any]) -> None:
    if not body.keys() <= _KEYS:
        raise _unknown_keys(body)
    if ("features" in body) == ("instances" in body):
        raise _invalid("Send either 'features' (one row) or 'instances' (a list of rows).")
    try:
        QuerySchema().load(body)
    except ValidationError as error:
        found = {key: " ".join(texts) for key, texts in error.messages_dict.items()}
        raise ApiError(
            "invalid_request",
            " ".join(f"{quote(key)}: {text}" for key, text in found.items()),
            ({"key": key, "message": text} for key, text in found.items()),
        ) from None


def _invalid(message: str) -> ApiError:
    return ApiError("invalid_request", message)


def _unknown_keys(body: Mapping[str, Any]) -> ApiError:
    keys = [key for key in body if key not in _KEYS]
    cure = suggest(keys[0], _KEYS) or " A row's values go inside 'features'."
    details = ({"key": cut(key), "message": f"Unknown key.{suggest(key, _KEYS)}"} for key in keys)
    return ApiError("invalid_request", f"Unknown key {quote(keys[0])}.{cure}", details)


class _RowField(fields.Field[Row]):
    """A whole row. One field for each feature would take twelve times as long."""

    def __init__(self, reader: RowReader, reject_unseen: bool, strict: bool) -> None:
        super().__init__()
        self._reader, self._reject_unseen, self._strict = reader, reject_unseen, strict

    def deserialize(self, value: Any, attr: Any = None, data: Any = None, **kwargs: Any) -> Row:
        row = self._reader.read(value, reject_unseen=self._reject_unseen, strict=self._strict)
        if row.problems:
            raise ValidationError(row.problems)
        return row


def row_schema(reader: RowReader, unseen: str, strict: bool) -> Schema:
    """Loads `{"features": sent}` as `{"features": Row}`. Its error messages are `Problem`s."""
    field = _RowField(reader, unseen == "reject", strict)
    # It takes marshmallow longer to find that the default, None, is no collection.
    return Schema.from_dict({"features": field})(unknown=EXCLUDE, partial=())


def block_schema(reader: BlockReader) -> Schema:
    """Loads `{"columns": cells}` as `{"columns": Block}`, which passes only the plain rows."""
    field = fields.Function(deserialize=reader.read)
    return Schema.from_dict({"columns": field})(unknown=EXCLUDE, partial=())
