"""A node as the file has it. msgspec checks each member's type and range as it parses."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Annotated, ClassVar, Literal

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType, field

from dtcore.errors import ModelError, quote
from dtcore.model.features import Label
from dtcore.model.format.checks import unknown_member

ROUNDING = 1e-6
"""How far parts of a whole may be from adding up to 1."""
_MOST_SAMPLES = 1e15  # an answer gives them as an integer, which any JSON reader must hold
_LARGEST = 1e300  # a blend adds and subtracts values, which must not overflow

_Id = Annotated[int, Meta(ge=0, lt=2**31)]
_Amount = Annotated[float, Meta(ge=0)]
_Number = Annotated[float, Meta(ge=-_LARGEST, le=_LARGEST)]
_Share = Annotated[float, Meta(ge=0, le=1 + ROUNDING)]


class _Object(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """An unknown member is refused: to skip a misspelt one could change an answer."""


class _Test(_Object, kw_only=True):
    feature: str
    threshold: float | str | UnsetType = UNSET
    categories: list[list[Label]] | UnsetType = UNSET


class Split(_Test, kw_only=True):
    present: bool | UnsetType = UNSET
    merit: float = field(name="gain")
    reversed: ClassVar[UnsetType] = UNSET


class Surrogate(_Test, kw_only=True):
    reversed: bool | UnsetType = UNSET
    merit: _Share = field(name="agreement")
    present: ClassVar[UnsetType] = UNSET


class Otherwise(_Object, kw_only=True):
    via: Literal["majority", "learned", "blend"]
    child: _Id = -1


class Entry(_Object, kw_only=True):
    id: _Id
    split: Split | UnsetType = UNSET
    children: Annotated[tuple[_Id, ...], Meta(min_length=2)] = ()
    surrogates: Sequence[Surrogate] = ()  # parsed as a list, so `[]` differs from none
    otherwise: Otherwise | UnsetType = UNSET
    samples: Annotated[float, Meta(ge=0, le=_MOST_SAMPLES)]
    weight: _Amount
    share: _Share
    impurity: _Amount


class ClassEntry(Entry, kw_only=True):
    counts: tuple[_Amount, ...]
    probabilities: tuple[_Amount, ...] | UnsetType = UNSET


class NumberEntry(Entry, kw_only=True):
    value: _Number
    mean: _Number | UnsetType = UNSET
    std: Annotated[float, Meta(ge=0, le=_LARGEST)]


_PLACE = re.compile(r"`\$\[(\d+)\](?:\.surrogates\[(\d+)\])?(?:.*\.(\w+))?(\[)?")
_MEMBER = re.compile("Object (contains unknown|missing required) field `(.*)`", re.DOTALL)
_WORDS = {
    "float": "a number",
    "int": "a whole number",
    "str": "text",
    "bool": "true or false",
    "array": "a list",
    "object": "an object",
}


def parse_entries(text: bytes, first: int, *, classify: bool) -> list[Entry]:
    """A JSON list of the nodes from `first` on. msgspec raises its own errors if it is not JSON."""
    try:
        return _decoder(classify).decode(text)
    except msgspec.ValidationError as error:
        raise ModelError(_in_our_words(str(error), first)) from None


@cache
def _decoder(classify: bool) -> "msgspec.json.Decoder[list[Entry]]":
    return msgspec.json.Decoder(list[ClassEntry] if classify else list[NumberEntry])


def _in_our_words(message: str, first: int) -> str:
    fault, _, path = message.rpartition(" - at ")
    if (found := _PLACE.match(path)) is None:
        return f"The nodes are not valid: {quote(message)}."
    node, surrogate, key, in_list = found.groups()
    place = f"Node {first + int(node)}: " + (f"Surrogate {surrogate}: " if surrogate else "")
    if member := _MEMBER.fullmatch(fault):
        if member[1] == "missing required":
            return f"{place}{quote(member[2])} is missing."
        return f"{place}{unknown_member(member[2])}"
    if key is None:
        return f"{place}It must be an object."
    subject = f"An item of {key!r}" if in_list else repr(key)
    if not fault.startswith("Expected"):
        return f"{place}{subject} has an unknown value, or one that is out of range."
    fault = re.sub(r"\w+", lambda word: _WORDS.get(word[0], word[0]), fault.replace("`", ""))
    fault = fault.replace(" | ", " or ").replace(", got", ", not")
    return f"{place}{subject} must be{fault.removeprefix('Expected')}."
