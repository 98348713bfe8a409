"""Options in, tree out: the only place that knows the order of the steps."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import orjson

from dtcore import scoring
from dtcore.cpus import available_cpus
from dtcore.errors import DataError, OptionError, quote
from dtcore.folds import deal
from dtcore.model.nodes import Floats
from dtcore.model.tree import Provenance, Tree
from dtcore.options import Options, flag
from dtcore.route import answer
from dtcore.table.table import Table
from dtcore.textbook import by_the_book
from dtcore.threads import spread

# Within these, the squares and products that score a split neither overflow nor vanish.
_LARGEST_TARGET = 1e50
_WEIGHT_RANGE = (1e-30, 1e30)


def default_folds(n_rows: int) -> int:
    """The folds that `dtcore train` scores with. A large table needs few to be sure."""
    return 10 if n_rows <= 5_000 else 5 if n_rows <= 20_000 else 3


def fit(table: Table, options: Options) -> Tree:
    """Grow and prune a tree, and score the procedure by cross-validation if `options.folds`."""
    _check_magnitudes(table)
    settled, jobs = _settle(options, table), options.jobs or available_cpus()
    with ThreadPoolExecutor(1) as aside:
        digest = aside.submit(_fingerprint, table) if jobs > 1 else None
        tree = _make_tree(table, settled, jobs)
    provenance = replace(
        tree.provenance,
        data_sha256=digest.result() if digest else _fingerprint(table),
        options={name: value for name, value in options.changed().items() if name != "jobs"},
        ignored=table.ignored,
    )
    if (n_folds := min(options.folds or 0, table.n_rows)) > 1:
        provenance = replace(
            provenance,
            scores=_cross_validate(table, settled, n_folds, jobs),
            scoring={"method": "cross-validation", "folds": n_folds, "rows": table.n_rows},
        )
    return replace(tree, provenance=provenance)


def _settle(options: Options, table: Table) -> Options:
    """The options with every `auto` decided. Refuses those that do not go together."""
    if options.folds == 1:
        raise OptionError("--folds must be at least 2, or 0 to skip the scoring.")
    usual = "gini" if table.target.nominal else "squared_error"
    if options.criterion not in (None, usual):
        raise OptionError(
            f"--criterion {options.criterion} does not suit the target. Use {usual}, or set --task."
        )
    prune = "ccp" if options.prune == "auto" else options.prune
    for name in ("ccp_alpha", "one_se"):
        if name in options.changed() and prune != "ccp":
            raise OptionError(f"{flag(name)} needs --prune ccp.")
    return replace(options, algorithm="cart", prune=prune, criterion=usual)


def _check_magnitudes(table: Table) -> None:
    if max(table.y.max(), -table.y.min()) > _LARGEST_TARGET:
        raise DataError(
            f"The target {quote(table.target.name)} holds a number beyond ±{_LARGEST_TARGET:g}. "
            "Rescale it, or remove the rows in which it stands for a missing value."
        )
    if not _WEIGHT_RANGE[0] <= table.weight.max() <= _WEIGHT_RANGE[1]:
        raise DataError(
            f"The largest weight is {table.weight.max():g}, and must lie between "
            f"{_WEIGHT_RANGE[0]:g} and {_WEIGHT_RANGE[1]:g}. Rescale the weights."
        )


def _make_tree(table: Table, options: Options, jobs: int) -> Tree:
    grown = by_the_book(table, options, jobs)
    provenance = Provenance(
        algorithm=options.algorithm,
        prune=options.prune,
        criterion=str(options.criterion),
        rows=table.n_rows,
        data_sha256="",
        method=grown.method,
        pruning_path=grown.pruning_path,
    )
    return Tree(table.features, table.target, grown.nodes, grown.stats, provenance)


def _cross_validate(table: Table, options: Options, n_folds: int, jobs: int) -> dict[str, float]:
    """Repeat the whole procedure without each fold, and pool the answers to its rows."""
    folds = deal(table.y, n_folds)

    def judge(fold: int) -> dict[str, Floats]:
        held_out = table.take(folds == fold)
        tree = _make_tree(table.take(folds != fold), options, max(jobs // n_folds, 1))
        return scoring.row_losses(answer(tree, held_out.values, held_out.n_rows), held_out.y)

    parts = spread(judge, range(n_folds), jobs)
    losses = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    order = np.argsort(folds, kind="stable")
    return scoring.scores(losses, table.y[order], table.weight[order])


def _fingerprint(table: Table) -> str:
    """A hash of the rows as they were understood, whatever file or frame they came from."""
    columns = [(f.name, f.kind, f.categories) for f in (*table.features, table.target)]
    digest = hashlib.sha256(orjson.dumps(columns))
    for numbers in (table.values, table.y, table.weight):
        digest.update(np.ascontiguousarray(numbers).data)
    return digest.hexdigest()
