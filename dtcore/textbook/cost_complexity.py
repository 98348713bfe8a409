"""Choosing among a tree's cost-complexity prunings."""

from typing import Any

import numpy as np

from dtcore import progress
from dtcore.folds import deal
from dtcore.grown import Grown
from dtcore.model.nodes import Floats, Stats
from dtcore.model.reshape import cut
from dtcore.options import Options
from dtcore.prune import ccp
from dtcore.table.table import Table
from dtcore.textbook.grower import Grower
from dtcore.threads import spread

CCP_FOLDS = 10
_LONGEST_PATH = 200


def by_cost_complexity(grower: Grower, table: Table, options: Options, jobs: int) -> Grown:
    """Grow a tree and cut it back at `ccp_alpha`, or else at the α that cross-validates best."""
    own_share = 1 / (CCP_FOLDS + 1) if options.ccp_alpha is None else 1.0
    with progress.part(own_share):
        nodes, stats = grower.grow(table.weight, jobs)
    by_errors = table.target.nominal and options.ccp_alpha is None

    def risk(stats: Stats) -> Floats:
        if by_errors:
            return ccp.misclassification_risk(stats)
        return ccp.impurity_risk(stats) / ccp.price_unit(options.loss)

    prunings = ccp.Prunings(nodes, risk(stats))
    path = prunings.path()
    method: dict[str, Any] = {"risk": "misclassification" if by_errors else "impurity"}
    alpha = options.ccp_alpha or 0.0
    if options.ccp_alpha is None and len(prunings.steps) > 1:
        folds, alphas = deal(table.y, CCP_FOLDS, table.groups), ccp.typical_alphas(prunings.steps)
        n_folds = int(folds.max()) + 1

        def validate(fold: int) -> Floats:
            if not grower.can_learn_from(folds != fold):
                return np.zeros((len(alphas), 2))  # it favours no α
            held_out = table.weight * (folds == fold)
            tree = grower.grow(table.weight - held_out, 1, surrogates=grower.may_be_undecided)
            losses = grower.losses(*tree, table, held_out)
            return ccp.Prunings(tree[0], risk(tree[1])).losses_at(alphas, losses)

        by_fold = spread(validate, range(n_folds), jobs, share=1 - own_share)
        cases = table.weight if table.exposure is None else table.weight / table.exposure
        validation = ccp.Validation.of(by_fold, table.weight.sum(), cases.sum())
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
