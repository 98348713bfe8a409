"""Options in, tree out: the only place that knows the order of the steps."""

import hashlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import orjson

from dtcore import class_weights, progress, scoring, usage
from dtcore.cpus import available_cpus
from dtcore.distil import distil
from dtcore.errors import DataError, quote
from dtcore.folds import deal
from dtcore.model.nodes import Floats
from dtcore.model.tree import Provenance, Tree
from dtcore.options import Options, flag
from dtcore.options.methods import settle
from dtcore.route import answer
from dtcore.table.labelled import read_labelled
from dtcore.table.table import Table
from dtcore.textbook import by_the_book
from dtcore.threads import spread

# Within this range, the squares and products that score a split neither overflow nor vanish.
_WEIGHT_RANGE = (1e-30, 1e30)


def default_folds(n_rows: int) -> int:
    """The folds that `dtcore train` scores with. A large table needs few to be sure."""
    return 10 if n_rows <= 5_000 else 5 if n_rows <= 20_000 else 3


def fit(table: Table, options: Options) -> Tree:
    """Grow and prune a tree. Score it on `options.test`, or its procedure by `options.folds`."""
    settled = settle(options, classify=table.target.nominal)
    _check_magnitudes(table)
    test_rows, pruning_rows = (
        _read_beside(table, options, name) for name in ("test", "prune_data")
    )
    make = partial(_make_tree, settled, usage.event(options.event, table), pruning_rows)
    jobs, n_folds = options.jobs or available_cpus(), min(options.folds or 0, table.n_rows)
    own_share = 1 / (n_folds + 1)
    with ThreadPoolExecutor(1) as aside, progress.part(own_share):
        digest = aside.submit(_fingerprint, table) if jobs > 1 else None
        tree = make(table, jobs)
    provenance = replace(
        tree.provenance,
        data_sha256=digest.result() if digest else _fingerprint(table),
        options=options.recorded(),
        ignored=table.ignored,
    )
    if test_rows is not None:
        provenance = replace(
            provenance,
            scores=scoring.scores(
                _losses(tree, test_rows), test_rows.y, test_rows.weight, len(tree.classes)
            ),
            scoring={"method": _use_of(test_rows, table, pruning_rows), "rows": test_rows.n_rows},
        )
    elif n_folds > 1:
        with progress.part(1 - own_share):
            provenance = replace(
                provenance,
                scores=_cross_validate(table, make, n_folds, jobs),
                scoring={"method": "cross-validation", "folds": n_folds, "rows": table.n_rows},
            )
    return replace(tree, provenance=provenance)


def _read_beside(table: Table, options: Options, name: str) -> Table | None:
    """The further rows that an option gives, if any."""
    if (data := getattr(options, name)) is None:
        return None
    try:
        rows = read_labelled(data, table.features, table.target, options)
        _check_magnitudes(rows)
    except DataError as error:
        raise DataError(f"{flag(name)}: {error}") from None
    return rows


def _use_of(test_rows: Table, table: Table, pruning_rows: Table | None) -> str:
    """What the test rows really are. Those that shaped the tree flatter it."""
    for use, rows in (("training", table), ("pruning", pruning_rows)):
        if (
            rows is not None
            and np.array_equal(rows.y, test_rows.y)
            and np.array_equal(rows.values, test_rows.values, equal_nan=True)
        ):
            return use
    return "test"


def _check_magnitudes(table: Table) -> None:
    largest = np.abs(table.y).max()
    if largest > scoring.LARGEST_TARGET:
        raise DataError(
            f"The target {quote(table.target.name)} holds a number beyond "
            f"±{scoring.LARGEST_TARGET:g}. Rescale it, or remove the rows in which it stands for "
            "a missing value."
        )
    if 0 < largest < 1 / scoring.LARGEST_TARGET:
        raise DataError(
            f"The target {quote(table.target.name)} lies wholly within "
            f"±{1 / scoring.LARGEST_TARGET:g}, where its squares vanish. Rescale it."
        )
    if not _WEIGHT_RANGE[0] <= table.weight.max() <= _WEIGHT_RANGE[1]:
        raise DataError(
            f"The largest weight is {table.weight.max():g}, and must lie between "
            f"{_WEIGHT_RANGE[0]:g} and {_WEIGHT_RANGE[1]:g}. Rescale the weights."
        )


def _make_tree(
    options: Options, event: int | None, pruning_rows: Table | None, table: Table, jobs: int
) -> Tree:
    cutoff = usage.cutoff(options.cutoff, table.target)
    fixed = usage.fixed(options.fixed, table.features)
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
        method=grown.method,
        pruning_path=grown.pruning_path,
    )
    return Tree(
        *(table.features, table.target, grown.nodes, grown.stats, provenance, cutoff, fixed),
        event=event,
        exposure=table.columns.get("exposure"),
        row_id=table.columns.get("id"),
    )


def _losses(tree: Tree, rows: Table) -> dict[str, Floats]:
    return scoring.row_losses(tree, *answer(tree, rows.values, rows.n_rows).distinct(), rows.y)


def _cross_validate(
    table: Table, make: Callable[[Table, int], Tree], n_folds: int, jobs: int
) -> dict[str, float]:
    """Repeat the whole procedure without each fold, and pool the answers to its rows."""
    folds = deal(table.y, n_folds, table.groups)

    def judge(fold: int) -> dict[str, Floats]:
        tree = make(table.take(folds != fold), max(jobs // n_folds, 1))
        return _losses(tree, table.take(folds == fold))

    parts = spread(judge, range(n_folds), jobs, share=1)
    losses = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    order = np.argsort(folds, kind="stable")
    return scoring.scores(losses, table.y[order], table.weight[order], len(table.target.categories))


def _fingerprint(table: Table) -> str:
    """A hash of the rows as they were understood, whatever file or frame they came from."""
    columns = [(f.name, f.kind, f.categories) for f in (*table.features, table.target)]
    digest = hashlib.sha256(orjson.dumps(columns))
    for feature, values in zip(table.features, table.values, strict=True):
        if feature.nominal:  # a quarter of the bytes, with one more level for a gap
            values = np.fmin(values, len(feature.categories)).astype(np.uint16)
        digest.update(np.ascontiguousarray(values).data)
    for numbers in (table.y, table.weight):
        digest.update(np.ascontiguousarray(numbers).data)
    return digest.hexdigest()
