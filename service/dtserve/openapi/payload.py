"""A version's requests to /predict as a JSON Schema, so that callers can check them at home.

It says what `dtcore.model.rows` does, but for what no schema can: other spellings of a feature's
name, other Unicode forms of a category, and whether a date is on the calendar.
"""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import orjson

from dtcore.model.answers import Json
from dtcore.model.features import TIME_PATTERN, Feature, Kind, Label, label_text
from dtcore.model.row_ids import HIGHEST_ID, LONGEST_ID, LOWEST_ID
from dtserve.served import Served
from dtserve.settings import Settings

_ISO_DATE = r"^[0-9]{4}-?([0-9]{2}-?[0-9]{2}|W[0-9]{2})|^[0-9]{4}-[0-9]{2}$"
_SYNTAX = re.compile(r"[\\^$.*+?()[\]{}|]")  # `re.escape` writes escapes that ECMA-262 refuses


def payload_schema(served: Served, query: Json, settings: Settings) -> Json:
    """`query`, the schema of any request, narrowed to one version's rows."""
    features = served.tree.features
    rows = {
        name: {
            "type": "object",
            "properties": {f.name: _cell(f, any_category) for f in features} | _extras(served),
            "required": [f.name for f in features],
            "additionalProperties": not settings.strict,
        }
        for name, any_category in (("row", False), ("open_row", True))
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"A request to version {served.version} of {served.name}",
        **query,
        "allOf": [{"properties": {"instances": {"maxItems": settings.max_rows}}}],
        "if": _has("unseen", "missing"),
        "then": _rows_are("open_row"),
        "else": _rows_are("row"),
        "$defs": rows,
    }


def _extras(served: Served) -> Json:
    """The columns that a row may hold besides its features."""
    extras: Json = {name: {"description": "Optional, and not read."} for name in served.extras}
    if served.tree.row_id is not None:
        extras[served.tree.row_id] = {
            "description": "Optional. The answer repeats it as `row_id`.",
            "type": ["string", "integer", "null"],
            "maxLength": LONGEST_ID,
            "minimum": LOWEST_ID,
            "maximum": HIGHEST_ID,
        }
    return extras


def _rows_are(name: str) -> Json:
    row = {"$ref": f"#/$defs/{name}"}
    return {
        "properties": {"features": row},
        "if": {"not": _has("partial", True)},
        "then": {"properties": {"instances": {"items": row}}},
    }


def _has(key: str, value: object) -> Json:
    return {"properties": {key: {"const": value}}, "required": [key]}


def _cell(feature: Feature, any_category: bool) -> Json:
    choices: list[Json]
    if feature.kind is Kind.NUMERIC:
        choices = [{"type": ["number", "null"]}]
    elif feature.kind is Kind.DATE:
        choices = [{"type": ["string", "null"], "pattern": _ISO_DATE, "description": "ISO 8601"}]
    elif feature.kind is Kind.TIME:
        choices = [{"type": ["string", "null"], "pattern": TIME_PATTERN, "description": "HH:MM:SS"}]
    elif feature.kind is Kind.CATEGORICAL and (any_category or feature.open):
        return {"type": ["string", "number", "boolean", "null"]}
    else:
        choices = [{"enum": [*feature.categories, None]}]
        texts = [label_text(label) for label in feature.categories]
        texts += [str(int(n)) for n in feature.categories if type(n) is float and n.is_integer()]
        choices += _spellings(texts, feature, lambda value: feature.level_of(value) is not None)
    choices += _spellings(feature.missing_tokens, feature, feature.means_missing)
    if numbers := sorted(n for n in feature.missing_values if type(n) is float and n - n == 0):
        choices.append({"enum": numbers})
    return {"anyOf": choices} if choices[1:] else choices[0]


def _spellings(
    texts: Iterable[str], feature: Feature, matches: Callable[[Label], bool]
) -> list[Json]:
    """Texts with any outer spaces and case, and the numbers and booleans that stand for them."""
    patterns, values = [], list[Any]()
    for text in texts:
        patterns.append("".join(_letter(char, feature.keep_case) for char in text.strip()))
        with suppress(orjson.JSONDecodeError):
            value = orjson.loads(text.lower())
            if isinstance(value, int | float) and matches(value):
                values.append(value)
    spelt = {"type": "string", "pattern": rf"^\s*({'|'.join(patterns)})\s*$"}
    return ([spelt] if patterns else []) + ([{"enum": values}] if values else [])


def _letter(char: str, keep_case: bool) -> str:
    cases = {char, char.lower(), char.upper(), char.casefold()}
    alike = sorted(case for case in cases if case.casefold() == char.casefold())
    if keep_case or len(alike) == 1:
        return _SYNTAX.sub(r"\\\g<0>", char)
    return f"[{''.join(alike)}]" if max(map(len, alike)) == 1 else f"({'|'.join(alike)})"
