"""Whether a tree's recorded scores are clearly worse than those of a blind guess.

Each margin is a fixed part, which spares a weak tree, and about three standard errors, which
spare a small table.
"""

from math import nan, sqrt

from dtcore.model.tree import Tree

_RANKS = 0.55
"""From this AUC up, a tree tells its classes apart, whatever its accuracy."""


def shortfall(tree: Tree) -> str | None:
    """A sentence that gives the failing score. None for any other tree, and for one not scored."""
    n_rows = tree.provenance.scoring.get("rows")
    if not isinstance(n_rows, int) or n_rows < 1:
        n_rows = max(tree.provenance.rows, 1)
    found = _of_classes(tree, n_rows) if tree.classes else _of_numbers(tree, n_rows)
    return found and f"It scores clearly worse than a blind guess: {found}."


def _of_numbers(tree: Tree, n_rows: int) -> str | None:
    """D² is by the tree's own loss, so it is fair to quantiles and rates. Format 1 has only R²."""
    scores = tree.provenance.scores
    floor = -(0.2 + 3 / sqrt(n_rows))
    floors = {"d2": floor} if "d2" in scores else {"r2": floor}
    if tree.loss.quantile is None and not tree.loss.power:
        # D² compares with the training mean, which a wild target spoils too. R² compares with the
        # scored rows' own mean, which no tree knows, so it leaves room for drift.
        floors.setdefault("r2", floor - 1)
    for name, least in floors.items():
        if (score := scores.get(name, nan)) < least:
            return f"{name[0].upper()}² is {score:.2f}, against 0. Look for a wild target value"
    return None


def _of_classes(tree: Tree, n_rows: int) -> str | None:
    """Not by D², which punishes any pure leaf, however good the tree."""
    scores = tree.provenance.scores
    auc, accuracy, blind = (scores.get(k, nan) for k in ("auc", "accuracy", "baseline_accuracy"))
    if tree.n_leaves == 1 or auc >= _RANKS:
        return None
    n_events = n_rows * min(tree.provenance.baseline, default=1 - blind)
    if n_events > 0 and auc < 0.45 - 1 / sqrt(n_events):
        return f"the AUC is {auc:.2f}, against 0.5"
    if _seeks_accuracy(tree) and accuracy < blind - 0.05 - 1.5 / sqrt(n_rows):
        return f"the accuracy is {accuracy:.2f}, against {blind:.2f} for the most common class"
    return None


def _seeks_accuracy(tree: Tree) -> bool:
    """Class weights and a cutoff give up accuracy on purpose."""
    return tree.cutoff is None and not tree.provenance.options.get("class_weight")
