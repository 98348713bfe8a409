"""The training options, declared once for `dtcore train`, `dtcore.train` and the estimators."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Self

from dtcore.errors import OptionError, quote, suggest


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


def _one_of(*choices: str) -> Rule:
    return Rule(
        "|".join(choices), f"one of {', '.join(choices)}", lambda v: choices[choices.index(v)]
    )


def _as_number(value: Any) -> int | float:
    if isinstance(value, str):
        return int(value) if value.strip().lstrip("+-").isdigit() else float(value)
    _require(isinstance(value, Real) and not isinstance(value, bool))
    return int(value) if isinstance(value, Integral) else float(value)


def _number(metavar: str, expected: str, accepts: Callable[[int | float], bool]) -> Rule:
    def convert(value: Any) -> int | float:
        number = _as_number(value)
        _require(math.isfinite(number) and abs(number) < 2**63 and accepts(number))
        return number

    return Rule(metavar, expected, convert)


def _count(least: int) -> Rule:
    return _number("N", f"a whole number from {least} up", lambda n: type(n) is int and n >= least)


def _count_or_share(least: int) -> Rule:
    return _number(
        "N",
        f"a whole number from {least} up, or a fraction above 0 and up to 1.0",
        lambda n: n >= least if type(n) is int else 0 < n <= 1,
    )


def _texts(value: str | Sequence[Any]) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(map(str, value))


def _switch(value: Any) -> bool:
    _require(value in (True, False))
    return bool(value)


_AMOUNT = _number("X", "a number from 0 up", lambda n: n >= 0)
_SWITCH = Rule("", "True or False", _switch, switch=True)
_COLUMN = Rule("COL", "a column name", str)
# Each text is a column's name or, if no column has that name, several with commas between.
_COLUMNS = Rule("A,B", "a list of column names", _texts, repeatable=True)


def _option(group: str, rule: Rule, text: str, default: Any = None) -> Any:
    return field(default=default, metadata={"group": group, "rule": rule, "help": text})


def flag(name: str) -> str:
    """The command-line spelling of an option."""
    return "--" + name.replace("_", "-")


@dataclass(frozen=True)
class Options:
    """Everything that steers training. Build one with `Options.of`, which checks each value."""

    task: str | None = _option(
        "columns", _one_of("classification", "regression"), "Default: chosen from the target."
    )
    categorical: tuple[str, ...] = _option("columns", _COLUMNS, "Read these as categories.", ())
    numeric: tuple[str, ...] = _option("columns", _COLUMNS, "Read these as numbers.", ())
    ignore: tuple[str, ...] = _option("columns", _COLUMNS, "Leave these out.", ())
    weight: str | None = _option("columns", _COLUMN, "The column that holds each row's weight.")
    keep_case: bool = _option("columns", _SWITCH, "Categories that differ in case differ.", False)

    algorithm: str = _option("method", _one_of("auto", "cart"), "How the tree is grown.", "auto")
    prune: str = _option("method", _one_of("auto", "none", "ccp"), "How it is cut back.", "auto")
    criterion: str | None = _option(
        "method", _one_of("gini", "squared_error"), "The impurity that CART's splits reduce."
    )

    max_depth: int | None = _option("limits", _count(0), "The most tests on any path.")
    min_samples_leaf: int | float | None = _option(
        "limits", _count_or_share(1), "The fewest rows on each side of a split."
    )
    min_samples_split: int | float | None = _option(
        "limits", _count_or_share(2), "The fewest rows in a node that is split."
    )
    ccp_alpha: float | None = _option(
        "limits", _AMOUNT, "The price of a leaf. Default: chosen by cross-validation."
    )
    one_se: bool = _option(
        "limits", _SWITCH, "Take the smallest tree within one standard error of the best.", False
    )

    folds: int | None = _option(
        "run", _count(0), "Folds for the scores; 0 skips them. Default: 10, fewer on large tables."
    )
    seed: int = _option("run", _count(0), "The seed of all random draws.", 0)
    jobs: int | None = _option("run", _count(1), "Threads. Default: the CPUs that are available.")

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """Check and convert options given as Python values or as text. None means the default."""
        rules = {option.name: option.metadata["rule"] for option in fields(cls)}
        values = {}
        for name, value in given.items():
            if name not in rules:
                raise OptionError(f"There is no option {quote(name)}.{suggest(name, rules)}")
            if value is None:
                continue
            try:
                values[name] = rules[name].convert(value)
            except (TypeError, ValueError, OverflowError):
                raise OptionError(
                    f"{flag(name)} must be {rules[name].expected}, not {quote(value)}."
                ) from None
        return cls(**values)

    def changed(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        values = ((option, getattr(self, option.name)) for option in fields(self))
        return {option.name: value for option, value in values if value != option.default}
