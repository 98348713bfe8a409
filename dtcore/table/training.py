"""Data to a training table: the order of the steps."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from dtcore.cpus import available_cpus
from dtcore.errors import DataError, listed
from dtcore.model.features import Feature, Kind
from dtcore.options import Options
from dtcore.pages import paged
from dtcore.table.addresses import holds_addresses
from dtcore.table.columns import Column, Positions
from dtcore.table.describe import declare, define, near_twins, with_statistics
from dtcore.table.encode import encode
from dtcore.table.groups import with_groups
from dtcore.table.kinds import choose_kind, padding_note
from dtcore.table.opening import open_whole
from dtcore.table.roles import Roles, assign_roles
from dtcore.table.screening import (
    IDENTIFIER,
    identifier_warning,
    is_frame_index,
    is_repeating_identifier,
    named_like_identifier,
    reason_to_leave_out,
    unit_warning,
)
from dtcore.table.source import Source
from dtcore.table.table import ASKED, Table
from dtcore.table.target import read_outcome
from dtcore.table.times import latest_quarter
from dtcore.threads import spread

_ROWS_WORTH_THREADS = 50_000


class _Choice(NamedTuple):
    """What becomes of a column: its training rows, kind and declaration, or why it is left out."""

    feature: tuple[Column, Kind, Feature] | None = None
    ignored: dict[str, str] | None = None
    notes: Sequence[str] = ()
    identifies: bool = False  # If it repeats, it may be the default group.


def read_training(data: Any, target: str, options: Options) -> Table:
    """Read a path, a pandas or Polars frame, or a dict of columns, for training."""
    source = open_whole(data, options, [str(target)])
    if source.n_rows == 0:
        raise DataError("The table has no rows. Training needs at least one.")
    roles = assign_roles(source, str(target), options)
    notes = list(source.notes)
    outcome = read_outcome(source, roles, options, notes)

    jobs = options.jobs or available_cpus() if len(outcome.rows) >= _ROWS_WORTH_THREADS else 1
    others = [at for at in range(len(source.names)) if at not in roles.reserved]
    # Whoever gives only one column besides the target means it to be used.
    screened = not source.typed and len(set(others) - roles.ignored) > 1
    choose = partial(_choose, source, roles, outcome.rows, options.keep_case, screened)
    choices = spread(choose, others, 1 if source.typed else jobs)
    chosen = [choice.feature for choice in choices if choice.feature]
    ignored = [choice.ignored for choice in choices if choice.ignored]
    notes += [note for choice in choices for note in choice.notes]
    values = paged((len(chosen), len(outcome.rows)))
    features = []
    missing: dict[tuple[str, ...], list[str]] = {}

    def read(at: int) -> tuple[Feature, tuple[str, ...]]:
        column, kind, blank = chosen[at]
        feature, tokens = define(column, kind, blank)
        values[at] = encode(column, feature).values
        feature = with_statistics(feature, column, values[at])
        return feature, tokens + (feature.missing_tokens if feature.n_missing else ())

    for feature, tokens in spread(read, range(len(chosen)), jobs):
        features.append(feature)
        if tokens:
            missing.setdefault(tokens, []).append(feature.name)
    notes += [
        f"Read {listed(tokens)} as missing in {listed(at)}." for tokens, at in missing.items()
    ]
    notes += filter(None, map(near_twins, (outcome.target, *features)))
    named = {"exposure": roles.exposure, "id": roles.id, "time": roles.time}
    table = Table(
        *(tuple(features), outcome.target, values, outcome.y, outcome.weight, ignored, notes),
        exposure=outcome.exposure,
        columns={role: source.names[at] for role, at in named.items() if at is not None},
    )

    def load(at: int) -> Column:
        column, _ = declare(source.load(at), roles.tokens[at], options.keep_case)
        return column if table.n_rows == source.n_rows else column.take(outcome.rows)

    if roles.time is not None and options.test is None and options.folds != 0:
        latest, start = latest_quarter(load(roles.time))
        table = replace(table, latest=latest, latest_start=start)
    identifiers = [at for at, choice in zip(others, choices, strict=True) if choice.identifies]
    return with_groups(table, roles, identifiers, load)


def _ignored_addresses(source: Source, at: int) -> bool:
    try:
        column = source.load(at)
        return holds_addresses(column, choose_kind(column, []))
    except DataError:  # which may be why the column is ignored
        return False


def _choose(
    source: Source, roles: Roles, rows: Positions, keep_case: bool, screened: bool, at: int
) -> _Choice:
    name = source.names[at]
    if at in roles.ignored:
        ignored = {"name": name, "reason": ASKED}
        identifies = named_like_identifier(name) or _ignored_addresses(source, at)
        return _Choice(ignored=ignored, identifies=identifies)
    if not name.strip():
        if not source.load(at).counts:  # it is just a separator too many
            return _Choice()
        return _Choice(ignored={"name": f"column {at + 1}", "reason": "no name"})
    source.find(name)  # refuses a name that two columns share
    whole, blank = declare(source.load(at), roles.tokens[at], keep_case)
    column = whole if len(rows) == source.n_rows else whole.take(rows)
    if at in roles.kinds:
        return _Choice((column, roles.kinds[at], blank))
    if is_frame_index(name):
        return _Choice(ignored={"name": name, "reason": "row index"})
    remarks: list[str] = []
    kind = choose_kind(column, remarks)
    warning = identifier_warning(whole, kind) if source.typed else None
    if kind is Kind.CATEGORICAL and column.kind is None:
        warning = unit_warning(column) or padding_note(column)
    warnings = [warning] if warning else []
    # Screening sees the dropped rows too, or they would leave gaps in a row number.
    if screened and (reason := reason_to_leave_out(whole, kind)):
        ignored = {"name": name, "reason": reason}
        return _Choice(ignored=ignored, notes=warnings, identifies=reason == IDENTIFIER)
    is_alone = len(source.names) - len({*roles.reserved, *roles.ignored} - {None}) == 1
    if (kind is Kind.CATEGORICAL or not is_alone) and holds_addresses(whole, kind):
        return _Choice(ignored={"name": name, "reason": IDENTIFIER}, identifies=True)
    # A frame's other columns are features, but its customers must still not straddle the folds.
    identifies = source.typed and is_repeating_identifier(whole, kind)
    return _Choice((column, kind, blank), notes=warnings + remarks, identifies=identifies)
