"""The named algorithms: ID3, C4.5 and CART, grown and pruned by the book."""

from dtcore import progress
from dtcore.folds import deal
from dtcore.grown import Grown
from dtcore.model.nodes import Nodes, Stats
from dtcore.model.reshape import cut
from dtcore.options import Options
from dtcore.prune import ebp, mep, pep, raising, rep
from dtcore.table.table import Table
from dtcore.textbook.cost_complexity import by_cost_complexity
from dtcore.textbook.grower import Grower


def by_the_book(table: Table, options: Options, jobs: int, pruning_rows: Table | None) -> Grown:
    """Grow and prune as `options` say; they name their algorithm, pruning and criterion."""
    grower = Grower(table, options, jobs)
    if options.prune == "ccp" and options.ccp_alpha != 0:
        return by_cost_complexity(grower, table, options, jobs)
    if options.prune == "rep":
        return _by_reduced_error(grower, table, pruning_rows, jobs)
    with progress.part(0.9):
        nodes, stats = grower.grow(table.weight, jobs, last=True)
    del grower
    return Grown(*_by_estimate(nodes, stats, table, options), {}, [])


def _by_reduced_error(grower: Grower, table: Table, rows: Table | None, jobs: int) -> Grown:
    if rows is None:
        folds = deal(table.y, 3, table.groups)
        held_out = folds == (2 if table.groups is None else folds.max())
        held_out &= grower.can_learn_from(~held_out)  # no rows to prune by leave one leaf
        rows, weight = table.take(held_out), table.weight * ~held_out
    else:
        weight = table.weight
    nodes, stats = grower.grow(weight, jobs, last=True)
    cuts = rep.cuts(nodes, grower.losses(nodes, stats, rows, rows.weight))
    return Grown(*cut(nodes, stats, cuts), {"pruning_rows": rows.n_rows}, [])


def _by_estimate(nodes: Nodes, stats: Stats, table: Table, options: Options) -> tuple[Nodes, Stats]:
    """Prune, if at all, by errors that are estimated from the training rows alone."""
    confidence = ebp.Confidence.of(options.confidence or ebp.USUAL_CONFIDENCE)
    match options.prune:
        case "ebp" if options.algorithm == "c45":
            return raising.prune(nodes, stats, table.values, table.y, table.weight, confidence)
        case "ebp":
            return cut(nodes, stats, ebp.cuts(nodes, stats, confidence))
        case "pep":
            return cut(nodes, stats, pep.cuts(nodes, stats))
        case "mep":
            return cut(nodes, stats, mep.cuts(nodes, stats, options.mep_m))
        case _:
            return nodes, stats
