"""The named algorithms: options to the builder's rules, then growing and pruning by the book."""

import math
from typing import Any

import numpy as np

from dtcore.folds import deal
from dtcore.grow.builder import grow
from dtcore.grow.columns import prepare
from dtcore.grow.rules import GINI, SQUARED_ERROR, UNLIMITED, Rules
from dtcore.grown import Grown
from dtcore.model.nodes import Flags, Floats, Nodes, Stats
from dtcore.model.reshape import cut
from dtcore.options import Options
from dtcore.prune import ccp
from dtcore.route import node_losses
from dtcore.table.table import Table
from dtcore.threads import spread

CCP_FOLDS = 10
_CRITERIA = {"gini": GINI, "squared_error": SQUARED_ERROR}
_LONGEST_PATH = 200


def by_the_book(table: Table, options: Options, jobs: int) -> Grown:
    """Grow and prune as `options` say; they name their algorithm, pruning and criterion."""
    grower = _Grower(table, options, jobs)
    if options.prune == "none" or options.ccp_alpha == 0:
        return Grown(*grower.grow(table.weight, jobs, last=True), {}, [])
    return _cost_complexity(grower, table, options, jobs)


class _Grower:
    """Grows trees with the same settings on any of a table's rows."""

    def __init__(self, table: Table, options: Options, jobs: int) -> None:
        self._table, self._options = table, options
        sizes = [len(f.categories) if f.nominal else None for f in table.features]
        self._columns = prepare(table.values, sizes, jobs)

    @property
    def may_be_undecided(self) -> Flags:
        """The features whose splits might have no answer for one of the table's own rows."""
        return self._columns.nominal | self._columns.has_gaps

    def grow(
        self, weight: Floats, jobs: int, *, last: bool = False, surrogates: Flags | None = None
    ) -> tuple[Nodes, Stats]:
        """A tree on the rows that have weight. The `last` tree may use up the sorted columns."""
        return grow(
            self._columns,
            self._table.y,
            weight,
            len(self._table.target.categories),
            self._rules(int(np.count_nonzero(weight))),
            seed=self._options.seed,
            jobs=jobs,
            wants_surrogates=surrogates,
            reuse_columns=not last,
        )

    def _rules(self, n_rows: int) -> Rules:
        options = self._options

        def rows(limit: float | None, least: int) -> int:
            return max(least, limit if isinstance(limit, int) else math.ceil((limit or 0) * n_rows))

        return Rules(
            criterion=_CRITERIA[str(options.criterion)],
            max_depth=UNLIMITED if options.max_depth is None else options.max_depth,
            min_split_rows=rows(options.min_samples_split, 2),
            min_leaf_rows=min(rows(options.min_samples_leaf, 1), n_rows),
        )


def _cost_complexity(grower: _Grower, table: Table, options: Options, jobs: int) -> Grown:
    nodes, stats = grower.grow(table.weight, jobs)
    by_errors = table.target.nominal and options.ccp_alpha is None
    risk = ccp.misclassification_risk if by_errors else ccp.impurity_risk
    prunings = ccp.Prunings(nodes, risk(stats))
    path = prunings.path()
    method: dict[str, Any] = {"risk": "misclassification" if by_errors else "impurity"}
    alpha = options.ccp_alpha or 0.0
    if options.ccp_alpha is None and len(prunings.steps) > 1:
        n_folds, alphas = min(CCP_FOLDS, table.n_rows), ccp.typical_alphas(prunings.steps)
        folds = deal(table.y, n_folds)

        def validate(fold: int) -> Floats:
            held_out = table.weight * (folds == fold)
            tree = grower.grow(table.weight - held_out, 1, surrogates=grower.may_be_undecided)
            losses = node_losses(*tree, table.values, table.y, held_out, absolute=False)
            return ccp.Prunings(tree[0], risk(tree[1])).losses_at(alphas, losses)

        validation = ccp.Validation.of(spread(validate, range(n_folds), jobs), table.weight.sum())
        alpha = float(prunings.steps[validation.best_step(one_se=options.one_se)])
        step = np.searchsorted(prunings.steps, path["alpha"])
        path |= {"error": validation.error[step], "se": validation.se[step]}
        method |= {"folds": n_folds, "rule": "one_se" if options.one_se else "minimum"}
    chosen = int(np.searchsorted(path["alpha"], alpha, "right")) - 1
    pruned = cut(nodes, stats, prunings.cuts(alpha))
    return Grown(*pruned, {"alpha": alpha} | method, _thinned(path, chosen))


def _thinned(path: dict[str, Floats], chosen: int) -> list[dict[str, float]]:
    """A pruning path for the model file. A long one is thinned, least among the small trees."""
    size = len(path["alpha"])
    if size > _LONGEST_PATH:
        kept = np.union1d(size - np.geomspace(1, size, _LONGEST_PATH).round().astype(int), chosen)
        path = {name: column[kept] for name, column in path.items()}
    return ccp.entries(path)
