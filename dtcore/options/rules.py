"""The kinds of value that options take, from Python or as the text of a flag."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from dtcore.model.features import label_text


@dataclass(frozen=True)
class Rule:
    """What an option accepts.

    Attributes:
        convert: Turns a Python value or a flag's text into the stored value, or raises
            TypeError or ValueError.
        switch: The flag takes no value.
        repeatable: The flag may be given several times, and `convert` gets the list.
    """

    metavar: str
    expected: str
    convert: Callable[[Any], Any]
    switch: bool = False
    repeatable: bool = False


def _require(holds: bool) -> None:
    if not holds:
        raise ValueError


def one_of(*choices: str) -> Rule:
    return Rule(
        "|".join(choices), f"one of {', '.join(choices)}", lambda v: choices[choices.index(v)]
    )


def _as_number(value: Any) -> int | float:
    if isinstance(value, str):
        return int(value) if value.strip().lstrip("+-").isdigit() else float(value)
    _require(isinstance(value, Real) and not isinstance(value, bool))
    return int(value) if isinstance(value, Integral) else float(value)


def number(metavar: str, expected: str, accepts: Callable[[int | float], bool]) -> Rule:
    def convert(value: Any) -> int | float:
        given = _as_number(value)
        _require(math.isfinite(given) and abs(given) < 2**63 and accepts(given))
        return given

    return Rule(metavar, expected, convert)


def count(least: int) -> Rule:
    return number("N", f"a whole number from {least} up", lambda n: type(n) is int and n >= least)


def count_or_share(least: int) -> Rule:
    return number(
        "N",
        f"a whole number from {least} up, or a fraction above 0 and up to 1.0",
        lambda n: n >= least if type(n) is int else 0 < n <= 1,
    )


def _texts(value: Any) -> tuple[str, ...]:
    return (str(value),) if isinstance(value, str | Integral) else tuple(map(str, value))


def _tokens(value: Any) -> tuple[str, ...]:
    if isinstance(value, Mapping):
        return tuple(f"{name}={token}" for name in value for token in _tokens(value[name]))
    return _texts([value] if isinstance(value, Real) else value)


def _encoding(value: Any) -> str:
    try:
        "".encode(value)
    except LookupError:
        raise ValueError from None
    return str(value)


def _separator(value: Any) -> str:
    names = {"tab": "\t", "\\t": "\t", "space": " ", "spaces": " ", "whitespace": " "}
    character = names.get(str(value).lower(), str(value))
    _require(len(character) == 1 and character.isascii() and character not in '"\r\n\0')
    return character


def _date_format(value: Any) -> str:
    _require(value in ("dmy", "mdy", "ymd") or re.search("%[YyFDs]", value) is not None)
    return str(value)


def _switch(value: Any) -> bool:
    _require(value in (True, False))
    return bool(value)


def _features_drawn(value: Any) -> Any:
    return value if value in ("sqrt", "log2") else count_or_share(1).convert(value)


def _class_weights(value: Any) -> str | dict[str, float]:
    if isinstance(value, str):
        if value == "balanced":
            return value
        # A class may have commas and equals signs in its name, and a factor has neither.
        _require(re.fullmatch(r".+=[^,=]+", value, re.DOTALL) is not None)
        value = dict(re.findall(r"(.+?)=([^,=]+)(?:,|$)", value, re.DOTALL))
    _require(isinstance(value, Mapping))
    return {label_text(label): AMOUNT.convert(factor) for label, factor in value.items()}


def _cutoff(value: Any) -> dict[str, float]:
    if isinstance(value, str):
        value = value.rsplit("=", 1)
    [(label, least)] = value.items() if isinstance(value, Mapping) else [value]
    probability = float(_as_number(least))
    _require(0 <= probability <= 1)
    return {label_text(label): probability}


AMOUNT = number("X", "a number from 0 up", lambda n: n >= 0)
SWITCH = Rule("", "True or False", _switch, switch=True)
COLUMN = Rule("COL", "a column name", str)
CLASS = Rule("CLASS", "a class", label_text)
# Each text is a column's name or, if no column has that name, several with commas between.
COLUMNS = Rule("A,B", "a list of column names", _texts, repeatable=True)
TOKENS = Rule("[COL=]TOKEN", "a list of values", _tokens, repeatable=True)
SHEET = Rule("NAME", "a sheet's name or number", str)
SEPARATOR = Rule("CHAR", "one ASCII character, tab or space", _separator)
ENCODING = Rule("NAME", "an encoding such as utf-8, cp1252 or gbk", _encoding)
DATE_FORMAT = Rule("FORMAT", "dmy, mdy, ymd or a pattern such as %d/%m/%Y", _date_format)
TABLE = Rule("FILE", "a path or a frame", lambda data: data)
FEATURES_DRAWN = Rule(
    "N|sqrt|log2", "a whole number from 1 up, a fraction up to 1.0, sqrt or log2", _features_drawn
)
CUTOFF = Rule("CLASS=P", "a class and a probability from 0 to 1, as in yes=0.3", _cutoff)
CLASS_WEIGHTS = Rule(
    "balanced|A=2,B=1", "balanced, or classes and factors from 0 up, as in A=2,B=1", _class_weights
)


def rows_in(limit: float | None, n_rows: int) -> int:
    """A limit that is a count of rows, or a fraction of them, as a count. No limit is 0."""
    return limit if isinstance(limit, int) else math.ceil((limit or 0) * n_rows)
