"""The target and the weights, which between them decide the task and the rows that count."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dtcore.errors import DataError, OptionError, counted, listed, quote
from dtcore.model.features import Feature, Kind, Task
from dtcore.model.nodes import Floats
from dtcore.model.rows import EXACT
from dtcore.options import Options
from dtcore.table.columns import ArrayColumn, Column, Positions
from dtcore.table.describe import declare, define, with_statistics
from dtcore.table.encode import encode
from dtcore.table.kinds import choose_kind
from dtcore.table.roles import Roles
from dtcore.table.source import Source
from dtcore.table.weights import check_domain, check_total, weigh

MOST_WHOLE_CLASSES = 20
"""Whole numbers with more values than this mean regression."""
NUMBERS_ARE_CLASSES = (
    f"The target holds at most {MOST_WHOLE_CLASSES} different whole numbers, so they are "
    "classes. For a quantity, use --task regression."
)
_MANY_CLASSES = 1000
_MOST_PROBABILITIES = 100_000_000  # rows times classes, which scoring holds at once
_FEWEST_REPEATS = 10
"""A word among numbered classes that comes this often is a class, and no slip."""


class Outcome(NamedTuple):
    """The rows that have a target and a weight above 0, and those two for each of them."""

    target: Feature
    rows: Positions
    y: Floats
    weight: Floats
    exposure: Floats | None


def read_outcome(source: Source, roles: Roles, options: Options, notes: list[str]) -> Outcome:
    """Read the target and the weights. Adds notes on the task and on dropped rows."""
    column, blank = declare(
        source.load(roles.target), roles.tokens[roles.target], options.keep_case
    )
    declared = roles.kinds.get(roles.target)
    kind = _kind(column, declared, options, notes)
    # Rows of weight 0 are still there, so that a class seen only in them keeps its place.
    target, tokens = define(column, kind, blank)
    tokens += target.missing_tokens
    y = encode(column, target).values
    known = ~np.isnan(y)
    if not known.any():
        raise DataError(f"The target {quote(column.name)} has no value in any row. Choose another.")
    if n_unknown := len(y) - int(np.count_nonzero(known)):
        spelled = f" ({listed(tokens)} read as missing)" if tokens else ""
        notes.append(f"Dropped {counted(n_unknown, 'row')} without a target{spelled}.")
    y, weight, exposure = _weigh(source, roles, options, column, y, notes)
    rows = np.flatnonzero(weight > 0)

    free = options.task is None and options.regression_flag is None and declared is None
    guessed = kind is Kind.NUMERIC and free and _few_whole(y[rows])
    if guessed:
        notes.append(NUMBERS_ARE_CLASSES)
    if guessed or (kind is Kind.NUMERIC and options.task == Task.CLASSIFICATION):
        column, mark = ArrayColumn(column.name, kind, y, place=column.place), target.decimal_mark
        target = replace(define(column, Kind.CATEGORICAL, blank)[0], decimal_mark=mark)
        y = encode(column, target).values
    most = max(_MANY_CLASSES, min(len(y) // 2, _MOST_PROBABILITIES // len(y)))
    if len(target.categories) > most:
        raise DataError(
            f"The target {quote(column.name)} has {len(target.categories):,} classes in "
            f"{counted(len(y), 'row')}, for which the limit is {most:,}. Merge rare classes, "
            "choose another column or, for a quantity, --task regression."
        )
    if len(rows) < len(y):
        column, y, weight = column.take(rows), y[rows], weight[rows]
    y = np.array(y, np.float64)
    exposure = None if exposure is None else exposure[rows]
    return Outcome(with_statistics(target, column, y), rows, y, weight, exposure)


def _weigh(
    source: Source, roles: Roles, options: Options, target: Column, y: Floats, notes: list[str]
) -> tuple[Floats, Floats, Floats | None]:
    """The target per unit of any exposure, the weights and the exposures, once they are checked."""
    weights = None if roles.weight is None else source.load(roles.weight)
    exposures = None
    if (at := roles.exposure) is not None:
        exposures, _ = declare(source.load(at), roles.tokens[at], options.keep_case)
    rows = weigh(y, weights, exposures)
    n_weightless = int(np.count_nonzero(~np.isnan(y) & (rows.weight == 0)))
    if n_zero := n_weightless - rows.zero_exposure.n_rows:
        notes.append(f"Dropped {counted(n_zero, 'row')} of weight 0.")
    notes += rows.zero_exposure.notes()
    if rows.zero_exposure.n_rows and not rows.weight.any():
        raise DataError(
            f"The exposure {quote(options.exposure)} is 0 in every row. Choose another."
        )
    check_total(rows.weight, options.weight or options.exposure)
    check_domain(target, rows, options.loss)
    if options.loss.power and not y[rows.weight > 0].any():
        raise DataError(
            f"The target {quote(target.name)} is 0 in every row that counts, so there is no rate "
            "to learn. Use rows that include some events, or choose another target."
        )
    return rows.y, rows.weight, rows.exposure


def _kind(column: Column, declared: Kind | None, options: Options, notes: list[str]) -> Kind:
    task, flag = options.task, options.regression_flag
    if flag and task == Task.CLASSIFICATION:
        raise OptionError(f"{flag} predicts a quantity. Drop it, or --task classification.")
    if flag and declared is Kind.CATEGORICAL:
        raise OptionError(f"{flag} cannot have a --categorical target. Drop one of them.")
    if task == Task.CLASSIFICATION and declared is Kind.NUMERIC:
        raise OptionError(f"--task {task} cannot have a --{declared} target. Drop one of them.")
    if flag or declared is Kind.NUMERIC:
        if len(strays := column.numbers().strays):
            cure = "use --task classification" if task or not flag else f"leave out {flag}"
            raise DataError(
                f"Regression needs numbers, but in the target {quote(column.name)} "
                f"{column.holds(int(strays[0]))}. Correct the cell, or {cure}."
            )
        return Kind.NUMERIC
    if column.kind is Kind.CATEGORICAL and all(map(_is_spelled_number, column.counts)):
        return Kind.CATEGORICAL  # no gap kept a frame's numbers as text, so its maker did
    free = declared is None and task is None
    remarks: list[str] = []
    kind = choose_kind(column, remarks)
    if free and kind not in (Kind.DATE, Kind.TIME):  # which as a target are classes
        notes += remarks
    if free and kind is Kind.NUMERIC:
        return _numbers_or_classes(column, notes)
    if kind is Kind.NUMERIC and declared is None and column.kind is None:
        values, strays, *_ = column.numbers()
        values = values[~np.isnan(values)]
        if not len(strays) and ((values == np.floor(values)) & (abs(values) < EXACT)).all():
            return kind  # so that --task classification finds the classes that a guess would
    return Kind.BOOLEAN if kind is Kind.BOOLEAN else Kind.CATEGORICAL


def _is_spelled_number(label: object) -> bool:
    return isinstance(label, str) and any(map(str.isdigit, label))


def _numbers_or_classes(column: Column, notes: list[str]) -> Kind:
    """The kind of a target that is nearly all numbers, as grades from 1 to 5 and U are."""
    values, strays, *_ = column.numbers()
    if not len(strays):
        return Kind.NUMERIC
    odd = column.take(strays)
    words, counts = odd.labels(), odd.counts
    rarest = min(counts, key=counts.__getitem__)
    if counts[rarest] >= _FEWEST_REPEATS and _few_whole(values[~np.isnan(values)]):
        notes.append(
            f"The target's numbers are classes, and so is {listed(list(counts))}. If that means "
            "no value, give it to --missing."
        )
        return Kind.CATEGORICAL
    row = strays[(words.codes == words.distinct.index(rarest)).argmax()]
    raise DataError(
        f"The target {quote(column.name)} is numeric, but {column.holds(int(row))}. Correct the "
        "cell, give it to --missing or, if it is a class, use --task classification."
    )


def _few_whole(y: Floats) -> bool:
    """Whether these are whole numbers with few values. The first rows usually show they are not."""
    return all(
        bool((part == np.floor(part)).all()) and len(np.unique(part)) <= MOST_WHOLE_CLASSES
        for part in (y[:200], y)
    )
