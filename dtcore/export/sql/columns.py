"""A table's columns, read in SQL as the model reads them."""

import math
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from dtcore.errors import OptionError, quote
from dtcore.export.sql.dialects import Dialect
from dtcore.model.features import MISSING, Feature, Kind, fold, label_text
from dtcore.model.tree import Tree

_FULL_FOLDS = {"ß": "ss", "ς": "σ"}  # where lower case stops short of case folding


class Column(NamedTuple):
    """One feature in SQL.

    Attributes:
        value: A float64 that is NULL when missing, or what a category is looked up by.
        keys: For each level, the constants that `value` may equal.
        is_text: Categories are matched by their spelling.
        check: A condition that finds a cell of the wrong kind, and what then stops the query.
    """

    value: str
    keys: tuple[list[str], ...] = ()
    is_text: bool = False
    check: tuple[str, str] | None = None


def read_columns(tree: Tree, sql: Dialect) -> dict[int, Column]:
    """The features that some split reads, by their index."""
    used = {at: tree.features[at] for at in sorted(set(tree.nodes.feature.tolist()))}
    for feature in used.values():
        for other in tree.features:
            if other is not feature and sql.identity(other.name) == sql.identity(feature.name):
                raise OptionError(
                    f"{sql.title} cannot tell the columns {quote(feature.name)} and "
                    f"{quote(other.name)} apart. Rename one and train again."
                )
    return {at: (_nominal if f.nominal else _ordered)(f, sql) for at, f in used.items()}


def _ordered(feature: Feature, sql: Dialect) -> Column:
    name = sql.name(feature.name)
    read, wanted = {
        Kind.DATE: (sql.seconds, "an ISO 8601 date"),
        Kind.TIME: (sql.time_of_day, "a time such as 13:05"),
    }.get(feature.kind, (sql.number, "a plain number"))
    value = raw = read(name)
    numbers = {token: _token_value(token, feature) for token in feature.missing_tokens}
    words = [token for token, number in numbers.items() if number is None]
    text = sql.lower(sql.tidy(sql.text(name)))

    def listed(texts: Iterable[str]) -> str:
        keys = {sql.imitate(form, keep_case=False) for one in texts for form in _spellings(one)}
        return ", ".join(map(sql.string, sorted(keys)))

    # The order matters where a cast stops the query: words must not reach it.
    gaps = [f"{text} IN ({listed(words)})"] if words else []
    if codes := [sql.double(number) for number in numbers.values() if number is not None]:
        gaps.append(f"{raw} IN ({', '.join(codes)})")
    if gaps:
        value = f"CASE {' '.join(f'WHEN {gap} THEN NULL' for gap in gaps)} ELSE {raw} END"
    stop = sql.fail(f"Column {quote(feature.name)} holds a cell that is not {wanted}.")
    tokens = listed([*sorted(MISSING), *feature.missing_tokens])
    stray = f"{raw} IS NULL AND {text} NOT IN ({tokens})"
    return Column(value, check=(stray, stop) if stop else None)


def _token_value(token: str, feature: Feature) -> float | None:
    """The number or moment that a missing token spells, if any."""
    if feature.kind is Kind.TIME:
        return None  # matched by its spelling alone
    with suppress(ValueError):
        if feature.kind is Kind.DATE:
            moment = datetime.fromisoformat(token)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        if math.isfinite(number := float(token.replace(feature.decimal_mark or ".", "."))):
            return number
    return None


def _nominal(feature: Feature, sql: Dialect) -> Column:
    """Missing tokens need no test here: like all that is no category, they match no key."""
    text = sql.text(sql.name(feature.name))
    if feature.kind is Kind.BOOLEAN:
        keys = ["'false'", "'0'", "'0.0'"], ["'true'", "'1'", "'1.0'"]
        return Column(sql.lower(sql.tidy(text)), keys)
    numbers = [c for c in feature.categories if not isinstance(c, str) and abs(c) < 2**53]
    if len(numbers) == len(feature.categories):
        value = _ordered(feature, sql).value
        return Column(value, tuple([sql.double(float(number))] for number in numbers))
    return _spelled(feature, text, sql)


def _spelled(feature: Feature, text: str, sql: Dialect) -> Column:
    """Categories by the spelling rule: the engine folds what it can, and keys list the rest."""
    keep_case, labels = feature.keep_case, list(map(label_text, feature.categories))
    folded = [fold(label, keep_case=keep_case) for label in labels]
    value, full_folds = sql.tidy(text), {}
    if not keep_case:
        value = sql.lower(value)
        full_folds = {old: new for old, new in _FULL_FOLDS.items() if new in " ".join(folded)}
    for old, new in full_folds.items():
        value = f"replace({value}, '{old}', '{new}')"

    # Of categories that fold alike, the last takes every spelling but the others' exact ones.
    # Those get keys that start with a space, as no folded text does.
    owner = {key: level for level, key in enumerate(folded)}
    table, keys, exact = str.maketrans(full_folds), [], []
    for level, label in enumerate(labels):
        if owner[folded[level]] == level:
            forms = [f for f in _spellings(label) if fold(f, keep_case=keep_case) == folded[level]]
            found = {sql.imitate(form, keep_case).translate(table) for form in forms}
        else:
            found = {f" {label}"}
            exact.append(sql.string(label))
        keys.append([sql.string(key) for key in sorted(found)])
    if exact:
        value = f"CASE WHEN {text} IN ({', '.join(exact)}) THEN ' ' || {text} ELSE {value} END"
    return Column(value, tuple(keys), is_text=True)


def _spellings(text: str) -> set[str]:
    """The usual ways to write a text."""
    cases = {text, text.lower(), text.upper(), text.title(), text.capitalize(), fold(text)}
    return cases | {
        unicodedata.normalize(form, case) for case in cases for form in ("NFC", "NFD", "NFKC")
    }
