"""Options in, tree out: the only place that knows the order of the steps."""

import hashlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import orjson

from dtcore import class_weights, progress, usage, validation
from dtcore.cpus import available_cpus
from dtcore.distil import distil
from dtcore.errors import DataError, quote
from dtcore.model.loss import Loss
from dtcore.model.nodes import ROOT, TIE, Floats, Stats
from dtcore.model.tree import Provenance, Tree
from dtcore.model.unused import without_unused_labels
from dtcore.options import Options, flag
from dtcore.options.methods import settle
from dtcore.prune.sums import over_leaves
from dtcore.route import answer
from dtcore.scoring import weighted_mean
from dtcore.table.labelled import read_labelled
from dtcore.table.leaks import leak_warnings
from dtcore.table.table import ASKED, LARGEST_TARGET, Table
from dtcore.textbook import by_the_book

# Within this range, the squares and products that score a split neither overflow nor vanish.
_WEIGHT_RANGE = (1e-30, 1e30)


def default_folds(n_rows: int) -> int:
    """The folds that `dtcore train` scores with. A large table needs few to be sure."""
    return 10 if n_rows <= 5_000 else 5 if n_rows <= 20_000 else 3


def fit(table: Table, options: Options, note: Callable[[str], object] | None = None) -> Tree:
    """Grow and prune a tree. Score it on `options.test`, or its procedure by time or by folds.

    `note` is told what the user should know about the rows, whichever interface they use.
    """
    settled = settle(options, classify=table.target.nominal)
    _check_magnitudes(table)
    beside = {name: _read_beside(table, options, name) for name in ("test", "prune_data")}
    test_rows, pruning_rows = beside.values()
    if note is not None:
        for sentence in _remarks(table, beside):
            note(sentence)
    recorded = options.recorded()
    if table.latest is not None:
        recorded.pop("folds", None)
    make = partial(_make_tree, settled, recorded, usage.event(options.event, table), pruning_rows)
    jobs, n_folds = options.jobs or available_cpus(), min(options.folds or 0, table.n_groups)
    own_share = 1 / (1 + (n_folds if table.latest is None else 1))
    with ThreadPoolExecutor(1) as aside, progress.part(own_share):
        digest = aside.submit(_fingerprint, table) if jobs > 1 else None
        tree = make(table, jobs)
    found = validation.Validation({}, {})
    with progress.part(1 - own_share):
        if test_rows is not None:
            shaped_by = {"training": table, "pruning": pruning_rows}
            found = validation.on_test_rows(tree, test_rows, shaped_by)
        elif table.latest is not None:
            found = validation.out_of_time(tree, table, table.latest, make, jobs)
        elif n_folds > 1:
            found = validation.cross_validate(tree, table, n_folds, make, jobs)
    provenance = replace(
        tree.provenance,
        data_sha256=digest.result() if digest else _fingerprint(table),
        ignored=table.ignored,
        scores=found.scores,
        scoring=found.scoring,
    )
    is_shrunk = settled.algorithm == "auto" and not tree.classes
    return replace(tree, provenance=provenance, means=_means(tree, table) if is_shrunk else None)


def _remarks(table: Table, beside: dict[str, Table | None]) -> Iterator[str]:
    """What reading decided about the training rows and those beside them, and what looks wrong."""
    yield from table.notes
    for column in table.ignored:
        if column["reason"] != ASKED:
            yield f"Left out column {quote(column['name'])}: {column['reason']}."
    yield from leak_warnings(table)
    for name, rows in beside.items():
        if rows is not None:
            yield from (f"{flag(name)}: {sentence}" for sentence in rows.notes)


def _read_beside(table: Table, options: Options, name: str) -> Table | None:
    """The further rows that an option gives, if any."""
    if (data := getattr(options, name)) is None:
        return None
    try:
        rows = read_labelled(data, table, options)
        _check_magnitudes(rows)
    except DataError as error:
        raise DataError(f"{flag(name)}: {error}") from None
    return rows


def _check_magnitudes(table: Table) -> None:
    largest = np.abs(table.y).max()
    if largest > LARGEST_TARGET:
        raise DataError(
            f"The target {quote(table.target.name)} holds a number beyond "
            f"±{LARGEST_TARGET:g}. Rescale it, or remove the rows in which it stands for "
            "a missing value."
        )
    if 0 < largest < 1 / LARGEST_TARGET:
        raise DataError(
            f"The target {quote(table.target.name)} lies wholly within "
            f"±{1 / LARGEST_TARGET:g}, where its squares vanish. Rescale it."
        )
    if not _WEIGHT_RANGE[0] <= table.weight.max() <= _WEIGHT_RANGE[1]:
        raise DataError(
            f"The largest weight is {table.weight.max():g}, and must lie between "
            f"{_WEIGHT_RANGE[0]:g} and {_WEIGHT_RANGE[1]:g}. Rescale the weights."
        )


def _make_tree(
    options: Options,
    recorded: dict[str, Any],
    event: int | None,
    pruning_rows: Table | None,
    table: Table,
    jobs: int,
) -> Tree:
    cutoff = usage.cutoff(options.cutoff, table.target)
    fixed = usage.fixed(options.fixed, table.features)
    unweighted = table
    if options.class_weight is not None:
        factors = class_weights.factors(table, options.class_weight)
        table = class_weights.weighed(table, factors)
        pruning_rows = pruning_rows and class_weights.weighed(pruning_rows, factors)
        _check_magnitudes(table)
    if options.algorithm == "auto":
        grown = distil(table, options, jobs)
    else:
        grown = by_the_book(table, options, jobs, pruning_rows)
    provenance = Provenance(
        algorithm=options.algorithm,
        prune=options.prune,
        criterion=str(options.criterion),
        rows=table.n_rows,
        data_sha256="",
        options=recorded,
        method=grown.method,
        pruning_path=grown.pruning_path,
        baseline=_baseline(unweighted, options.loss, grown.stats),
    )
    tree = Tree(
        *(table.features, table.target, grown.nodes, grown.stats, provenance, cutoff, fixed),
        event=event,
        exposure=table.columns.get("exposure"),
        row_id=table.columns.get("id"),
    )
    return without_unused_labels(tree)


def _baseline(table: Table, loss: Loss, stats: Stats) -> list[float]:
    """The best answer that reads no feature. A quantile is the root's, which settles ties."""
    if table.target.nominal:
        weights = table.class_totals
        return list(map(float, weights / weights.sum()))
    if loss.quantile is not None:
        return [float(stats.value[ROOT, 0])]
    return [weighted_mean(table.y, table.weight)]


def _means(tree: Tree, table: Table) -> Floats | None:
    """`Tree.means`, of a tree that sends each row to one leaf."""
    leaf, value = answer(tree, table.values, table.n_rows).leaf, tree.stats.value[:, 0]
    totals = np.bincount(leaf, table.weight * table.y, tree.n_nodes).astype(np.float64)
    means = over_leaves(tree.nodes, totals) / tree.stats.weight
    differs = ~np.isclose(means, value, rtol=TIE, atol=0)
    return np.where(differs, means, value) if differs.any() else None


def _fingerprint(table: Table) -> str:
    """A hash of the rows as they were understood, whatever file or frame they came from."""
    columns = [(f.name, f.kind, f.categories) for f in (*table.features, table.target)]
    digest = hashlib.sha256(orjson.dumps(columns))
    for feature, values in zip(table.features, table.values, strict=True):
        if feature.nominal:  # a quarter of the bytes, with one more level for a gap
            values = np.fmin(values, len(feature.categories)).astype(np.uint16)
        digest.update(np.ascontiguousarray(values).data)
    for numbers in (table.y, table.weight, table.exposure, table.groups):
        if numbers is not None:
            digest.update(np.ascontiguousarray(numbers).data)
    return digest.hexdigest()
