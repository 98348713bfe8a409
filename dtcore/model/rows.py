"""One row as a caller sends it, `{feature: value}`, checked and turned into the walk's floats."""

import math
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, NamedTuple

from dtcore.errors import listed, quote, suggest
from dtcore.model.features import Feature, Kind, Label, date_text, fold, label_text, time_seconds
from dtcore.model.nodes import is_leaf
from dtcore.model.personal import are_addresses
from dtcore.model.row_ids import RowId, read_id
from dtcore.model.tree import Tree
from dtcore.model.unused import is_many_valued

EXACT = 2.0**53
"""A float holds every whole number up to here."""

UNEXPECTED_NULL, OUT_OF_RANGE = "unexpected_nulls", "out_of_range"

_MOST_LISTED, _MOST_HINTED = 10, 3
_ABSENT = object()


class Problem(NamedTuple):
    """Why a row cannot be answered.

    Attributes:
        word, choices: What may have been misspelt, and the right spellings. Comparing them is
            slow, so it waits until someone is to read the result.
    """

    feature: str | None
    message: str
    word: str = ""
    choices: Collection[Label] = ()

    def with_suggestion(self) -> str:
        return self.message + suggest(self.word, map(label_text, self.choices))


class Row(NamedTuple):
    """A row in the order of the tree's features. With any problems, it must not be walked.

    Attributes:
        values: What the walk reads; NaN if missing, or a category that training never saw.
        shown: What a path reports: a category in the model's spelling, None for a missing value,
            and anything else as it was sent.
        row_id: The cell of the tree's id column, if that was sent.
    """

    values: list[float]
    shown: list[Label | None]
    problems: list[Problem]
    warnings: list[str]
    row_id: RowId = None


class Column:
    """The rules for one feature."""

    def __init__(self, feature: Feature, tested: bool, n_training_rows: int) -> None:
        self.feature = feature
        self._is_many_valued = is_many_valued(feature, n_training_rows)
        self.takes_any_number = feature.kind is Kind.NUMERIC and not feature.missing_tokens
        # Of an imported tree's training nothing is known, not even a typical value.
        self.expects_value = tested and not feature.n_missing and feature.typical is not None
        # A value outside these is beyond the range of training by more than that range's width.
        self.least, self.most = -math.inf, math.inf
        low, high = feature.low, feature.high
        has_range = feature.kind in (Kind.NUMERIC, Kind.DATE) and feature.typical is not None
        if tested and has_range and low is not None and high is not None:
            width = (high - low) or math.inf
            self.least, self.most = low - width, high + width

    def is_far(self, value: float) -> bool:
        return value < self.least or value > self.most

    def read(self, sent: object, row: Row, reject_unseen: bool) -> tuple[float, Label | None]:
        """The value and how it is shown. Problems and warnings are added to `row`."""
        name = self.feature.name
        if sent is None or (self.feature.missing_tokens and self.feature.means_missing(sent)):
            if self.expects_value:
                row.warnings.append(f"{quote(name)} is missing, which it never was in training.")
            return math.nan, None
        try:
            if self.feature.kind is Kind.TIME:
                return _read_time(sent)
            if not self.feature.nominal:
                read = _read_date if self.feature.kind is Kind.DATE else _read_number
                value, shown = read(sent)
                if self.is_far(value):
                    row.warnings.append(far_warning(self.feature))
                return value, shown
            level, label = _read_label(self.feature, sent)
        except ValueError as error:
            row.problems.append(Problem(name, str(error)))
            return math.nan, None
        if level is not None:
            return float(level), label
        if self.feature.open:
            return 0.0, label  # no split reads it, and it is neither missing nor unseen
        if reject_unseen:
            cure = " Send null if the value is missing." if label == "" else ""
            message = f"Unknown category {quote(label)}.{cure}"
            row.problems.append(Problem(name, message, label_text(label), self._suggestions))
        else:
            row.warnings.append(
                f"Unknown category {quote(label)} of {quote(name)} is treated as missing."
            )
        return math.nan, label

    @cached_property
    def _suggestions(self) -> Collection[Label]:
        """The categories that a refusal may name: none, if they could be other people's."""
        labels = self.feature.categories
        return () if self._is_many_valued or are_addresses(labels) else labels


class RowReader:
    """Reads rows for one tree.

    Attributes:
        extras: The columns that are no features, but that a row may bring along unremarked.
    """

    def __init__(self, tree: Tree) -> None:
        nodes = tree.nodes
        tested = set(nodes.feature[nodes.split_start[:-1][~is_leaf(nodes)]].tolist())
        self._names = {feature.name: fold(feature.name) for feature in tree.features}
        self.id_column = tree.row_id
        self.extras = [name for name in _other_columns(tree) if name not in self._names]
        # Features come last, to take any spelling that they share with an extra.
        self._known = {name: fold(name) for name in self.extras} | self._names
        self.columns = [
            Column(feature, index in tested, tree.provenance.rows)
            for index, feature in enumerate(tree.features)
        ]
        # For each feature: its name, if it takes numbers, the usual ones, its spellings, its rules.
        self._plan = [
            (
                feature.name,
                column.takes_any_number,
                max(column.least, -EXACT),
                min(column.most, EXACT),
                {} if feature.missing_tokens else _exact_spellings(feature),
                column,
            )
            for feature, column in zip(tree.features, self.columns, strict=True)
        ]

    def surprises(self, row: Row) -> list[tuple[str, str]]:
        """The kind and the feature of each tested value that is unlike any in training."""
        return [
            (UNEXPECTED_NULL if shown is None else OUT_OF_RANGE, column.feature.name)
            for column, value, shown in zip(self.columns, row.values, row.shown, strict=True)
            if (column.expects_value if shown is None else column.is_far(value))
        ]

    @property
    def possible_surprises(self) -> list[tuple[str, str]]:
        nulls = [(UNEXPECTED_NULL, c.feature.name) for c in self.columns if c.expects_value]
        return nulls + [(OUT_OF_RANGE, c.feature.name) for c in self.columns if c.most < math.inf]

    def read(self, sent: object, *, reject_unseen: bool, strict: bool = False) -> Row:
        """Check a row of JSON values. With `strict`, an unknown key is a problem too."""
        row = values, shown, problems, _, _ = Row([], [], [], [])
        if not isinstance(sent, dict):
            problems.append(Problem(None, _expected("an object of features by name", sent)))
            return row
        unknown: list[str] = []
        if (keys := sent.keys()) != self._names.keys() and keys != self._known.keys():
            sent, unknown = self.match_names(sent)
        for name, takes_numbers, least, most, spellings, column in self._plan:
            cell = sent.get(name, _ABSENT)
            # The first two branches are short cuts, for the usual cells, to what `column` says.
            kind = type(cell)
            if takes_numbers and (kind is float or kind is int) and least < cell < most:
                value = cell + 0.0
            elif kind is str and cell in spellings:
                value = spellings[cell]
            elif cell is _ABSENT:
                problems.append(Problem(name, _required(unknown)))
                continue
            else:
                value, cell = column.read(cell, row, reject_unseen)
            values.append(value)
            shown.append(cell)
        if unknown:
            self._report_unknown(unknown, sent, row, strict)
        if self.id_column is not None:
            try:
                return Row(values, shown, problems, row.warnings, read_id(sent.get(self.id_column)))
            except ValueError as error:
                problems.append(Problem(self.id_column, str(error)))
        return row

    def match_names(self, sent: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
        """The cells of features and extras, named exactly or by the spelling rule; other keys."""
        cells = {name: sent[name] for name in self._known if name in sent}
        absent = {folded: name for name, folded in self._known.items() if name not in cells}
        unknown = []
        for key in sent:
            if key in self._known:
                continue
            if absent and (name := absent.pop(fold(key), None)) is not None:
                cells[name] = sent[key]
            else:
                unknown.append(key)
        return cells, unknown

    def _report_unknown(
        self, keys: list[str], cells: Mapping[str, Any], row: Row, strict: bool
    ) -> None:
        if strict:
            absent = [name for name in self._names if name not in cells]
            first = keys[:_MOST_LISTED]
            row.problems.extend(Problem(key, "Unknown feature.", key, absent) for key in first)
        else:
            row.warnings.append(unknown_warning(keys))


def _other_columns(tree: Tree) -> list[str]:
    """The columns that told training a row's id, exposure, group or time."""
    made = tree.provenance
    notes = [each.get(role) for each in (made.scoring, made.options) for role in ("group", "time")]
    names = [name for name in (tree.row_id, tree.exposure, *notes) if isinstance(name, str)]
    return [name for at, name in enumerate(names) if fold(name) not in map(fold, names[:at])]


def unknown_warning(keys: list[str]) -> str:
    return f"Unknown features ignored: {listed(keys, _MOST_LISTED)}."


def far_warning(feature: Feature) -> str:
    """It holds no value, so that a batch of such rows has one warning to list."""
    show = date_text if feature.kind is Kind.DATE else "{:.12g}".format
    ends = " to ".join(show(end) for end in (feature.low, feature.high) if end is not None)
    return f"{quote(feature.name)} is far outside its range in training, {ends}."


def _required(unknown: list[str]) -> str:
    """A key that is no feature may be this one, misspelt."""
    others = f" Keys that match no feature: {listed(unknown, _MOST_HINTED)}." if unknown else ""
    return f"Required. Send null if the value is missing.{others}"


def _exact_spellings(feature: Feature) -> dict[str, float]:
    levels = enumerate(feature.categories)
    return {label: float(level) for level, label in levels if isinstance(label, str)}


def _read_number(sent: object) -> tuple[float, Label]:
    if isinstance(sent, int | float) and not isinstance(sent, bool):
        with suppress(OverflowError):
            if math.isfinite(number := float(sent)):
                return number, sent if abs(number) < EXACT else number
        raise ValueError("Expected a finite number. Send null if the value is missing.")
    raise ValueError(_expected("a number or null", sent))


def _read_date(sent: object) -> tuple[float, Label]:
    if isinstance(sent, str):
        with suppress(ValueError):
            moment = datetime.fromisoformat(f"{sent}-01" if sent[4:-2] == "-" else sent)  # a month
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp(), sent
    raise ValueError(_expected("an ISO 8601 date such as '2024-03-31', or null", sent))


def _read_time(sent: object) -> tuple[float, Label]:
    if isinstance(sent, str) and (seconds := time_seconds(sent)) is not None:
        return seconds, sent
    raise ValueError(_expected("a time such as '13:05' or '13:05:30', or null", sent))


def _read_label(feature: Feature, sent: object) -> tuple[int | None, Label]:
    """The level and the model's spelling of it, or None and the category as it was sent."""
    if isinstance(sent, Label):
        if (level := feature.level_of(sent)) is not None:
            return level, feature.categories[level]
        if feature.kind is Kind.CATEGORICAL:
            return None, sent
    wanted = "true, false or null" if feature.kind is Kind.BOOLEAN else "a category or null"
    raise ValueError(_expected(wanted, sent))


def _expected(wanted: str, sent: object) -> str:
    if isinstance(sent, str):
        found = f"the text {quote(sent)}"
    elif isinstance(sent, dict | list):  # never echoed: it may be huge, or nested too deep to print
        found = "an object" if isinstance(sent, dict) else "a list"
    elif isinstance(sent, bool):
        found = label_text(sent)
    else:
        found = "null" if sent is None else quote(sent)
    return f"Expected {wanted}, not {found}."
