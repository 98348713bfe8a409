"""Growing a named algorithm's tree, up to the point where pruning begins."""

import numpy as np

from dtcore.errors import DataError, quote
from dtcore.grow.builder import grow
from dtcore.grow.columns import prepare
from dtcore.model.nodes import Flags, Floats, Nodes, Stats
from dtcore.model.reshape import cut
from dtcore.options import Options
from dtcore.prune import collapse
from dtcore.route import Losses, node_losses
from dtcore.table.table import Table
from dtcore.textbook.best_first import best_first
from dtcore.textbook.rules import rules_for

# One multiway split may make this many copies of rows: in any table, or for each of its rows.
_MOST_COPIES = 20_000_000
_MOST_COPIES_PER_ROW = 50


class Grower:
    """Grows trees with the same settings on any of a table's rows."""

    def __init__(self, table: Table, options: Options, jobs: int) -> None:
        if options.algorithm != "cart":
            _check_copies(table, options.algorithm)
        self._table, self._options = table, options
        self._columns = prepare(table.values, table.n_categories, jobs)

    @property
    def may_be_undecided(self) -> Flags:
        """The features whose splits might have no answer for one of the table's own rows."""
        return self._columns.nominal | self._columns.has_gaps

    def grow(
        self, weight: Floats, jobs: int, *, last: bool = False, surrogates: Flags | None = None
    ) -> tuple[Nodes, Stats]:
        """A tree on the rows that have weight. The `last` tree may use up the sorted columns."""
        table, options, used = self._table, self._options, weight > 0
        rules = rules_for(options, weight[used], len(table.features))

        def grow_to(depth: int) -> tuple[Nodes, Stats]:
            return grow(
                self._columns,
                table.y,
                weight,
                len(table.target.categories),
                rules._replace(max_depth=depth),
                seed=options.seed,
                jobs=jobs,
                wants_surrogates=surrogates,
                reuse_columns=not last or options.max_leaves is not None,
            )

        if options.max_leaves is not None:
            return best_first(grow_to, options.max_leaves, rules.max_depth)
        nodes, stats = grow_to(rules.max_depth)
        if options.algorithm == "c45":
            nodes, stats = cut(nodes, stats, collapse.cuts(nodes, stats))
            _lower_thresholds(nodes, table.values, used)
        return nodes, stats

    def losses(self, nodes: Nodes, stats: Stats, rows: Table, weight: Floats) -> Losses:
        """The losses of other rows in one of these trees, measured as the criterion has it."""
        loss = self._options.loss
        return node_losses(nodes, stats, rows.values, rows.y, weight, loss, rows.exposure)

    def can_learn_from(self, rows: Flags) -> bool:
        """Whether these rows make a tree. Under a deviance, it must not predict 0."""
        return bool((self._table.y[rows] if self._options.loss.power else rows).any())


def _lower_thresholds(nodes: Nodes, values: Floats, used: Flags) -> None:
    """Move each threshold down to a value that some training row has, as C4.5 does."""
    numeric = np.diff(nodes.level_start) == 0
    for feature in np.unique(nodes.feature[numeric]):
        splits, seen = nodes.feature == feature, np.sort(values[feature][used])
        nodes.threshold[splits] = seen[np.searchsorted(seen, nodes.threshold[splits], "right") - 1]


def _check_copies(table: Table, algorithm: str) -> None:
    for feature in table.features:
        n_levels = len(feature.categories)
        if n_levels * feature.n_missing > max(_MOST_COPIES, _MOST_COPIES_PER_ROW * table.n_rows):
            raise DataError(
                f"Column {quote(feature.name)} has {n_levels:,} categories and "
                f"{feature.n_missing:,} missing values. --algorithm {algorithm} would copy each of "
                "those rows into every category's branch, which takes too much memory. Fill the "
                "gaps, --ignore the column, or use --algorithm cart or auto."
            )
