"""Growing one tree: its arrays, and the calls of the kernel.

The kernel returns to Python after a bounded amount of work. That is when a thread's open nodes
are shared with idle threads, and when Ctrl-C is heard.
"""

from contextlib import suppress

import numpy as np

from dtcore import progress
from dtcore.grow.columns import SHIFT, Columns
from dtcore.grow.crew import grow_together
from dtcore.grow.criteria import needs_ranks, x_log_x_table
from dtcore.grow.expand import Budget, Shoot, Tasks, expand
from dtcore.grow.partition import select_entries
from dtcore.grow.quantiles import Quantiles, new_quantiles
from dtcore.grow.rules import FRACTIONS, Rules
from dtcore.grow.shoots import Harvest, new_shoot
from dtcore.grow.state import TASK, Offers, Pool, Targets, Work, new_work
from dtcore.model.nodes import Flags, Floats, Nodes, Stats
from dtcore.pages import release, widened

_CELLS_PER_CALL = 20_000_000
_FEWEST_CELLS_PER_CALL = 150_000
_COST_OF_QUANTILES = 16  # about how many times as long a cell takes under a quantile's loss
_CELLS_WORTH_THREADS = 50_000
_NUMBERS_PER_SHOOT = 1 << 17
_FEWEST_NODES_PER_SHOOT = 1000
_ITEMS_WORTH_FREEING = 10_000
_ROOM_TO_SHARE = 4  # times the rows; the copies seldom need more than 2

_Space = tuple[Work, Offers, Quantiles | None, Shoot]


def grow(
    columns: Columns,
    y: Floats,
    weight: Floats,
    n_classes: int,
    rules: Rules,
    *,
    seed: int = 0,
    jobs: int = 1,
    wants_surrogates: Flags | None = None,
    reuse_columns: bool = True,
) -> tuple[Nodes, Stats]:
    """Grow a tree. It depends on the seed, and never on `jobs`.

    The tree is the whole of the current part of the work (see `dtcore.progress`).

    Args:
        y: For each row its class's level or its number; or, if every column is counted,
            (n_rows, n_outputs) numbers.
        weight: Rows of weight 0 are left out, which is how folds and samples are drawn.
        n_classes: 0 in regression.
        wants_surrogates: The features whose splits get surrogates, if not all.
        reuse_columns: If false, `columns` is used up, which saves a copy of its order.
    """
    rules = Rules._make(type(usual)(given) for usual, given in zip(Rules(), rules, strict=True))
    shares_rows = _shares_rows(columns, rules)
    pool = _first_pool(columns, y, weight, needs_ranks(rules))
    unit = not shares_rows and bool((pool.weight == 1).all())
    n_items, n_features = len(pool.rows), len(columns.nominal)
    total_weight = float(pool.weight.sum())
    if shares_rows:
        pool = Pool._make(widened(array, _ROOM_TO_SHARE * n_items) for array in pool)
    # Growing moves the order, and the weights unless they are all 1.
    if not unit and pool.weight is weight:
        pool = pool._replace(weight=weight.copy())
    if reuse_columns and pool.order is columns.order:
        pool = pool._replace(order=columns.order.copy())
    elif not reuse_columns and pool.order is not columns.order:
        release(columns.order)
    targets = Targets(
        y=np.ascontiguousarray(y, np.float64).reshape(len(y), -1),
        weight=weight,
        n_classes=n_classes,
        n_seen_classes=n_classes and int(np.count_nonzero(np.bincount(y.astype(int), weight))),
        total_weight=total_weight,
        unit=unit,
        wants_surrogates=np.ones(n_features, bool)
        if wants_surrogates is None
        else wants_surrogates,
        # Shared rows weigh fractions, which no table holds.
        x_log_x=x_log_x_table(rules, 0 if shares_rows else n_items + 1),
    )
    # Children that share rows need the end of the pool, which only one thread can have.
    alone = shares_rows or n_items * n_features < _CELLS_WORTH_THREADS
    harvest = Harvest(rules, targets)
    growth = _Growth(columns, rules, targets, pool, harvest)
    del pool
    root = np.array([(0, n_items, 0, 0, 0, seed % 2**32, 1.0)], TASK)
    growth.run(root, 1 if alone else jobs)
    del growth
    if not reuse_columns:  # the caller still holds it, and joining needs the room
        release(columns.order)
    return harvest.join()


def _shares_rows(columns: Columns, rules: Rules) -> bool:
    return rules.gaps == FRACTIONS and bool(columns.has_gaps.any())


def _first_pool(columns: Columns, y: Floats, weight: Floats, by_target: bool) -> Pool:
    """The rows that have weight. If that is all, the order and the weights are not copied."""
    rows = np.flatnonzero(weight > 0).astype(np.uint32)
    if by_target:
        rows = rows[np.argsort(y.ravel()[rows], kind="stable")]
    elif len(rows) == len(weight):
        return Pool(rows, weight, columns.order)
    order = np.empty((len(columns.order), len(rows) + 1), np.uint32)
    if len(order):
        moved = np.ones(len(weight), np.uint32)
        moved[rows] = np.arange(len(rows)) << SHIFT
        select_entries(columns.order, moved, np.empty(len(weight) + 1, np.uint32), order)
    return Pool(rows, weight[rows], order)


class _Growth:
    """One tree in the making."""

    def __init__(
        self, columns: Columns, rules: Rules, targets: Targets, pool: Pool, harvest: Harvest
    ) -> None:
        self._columns, self._rules, self._targets, self._pool = columns, rules, targets, pool
        self._harvest = harvest
        self._idle_space: list[_Space] = []

    def run(self, root: Tasks, jobs: int) -> None:
        n_features = max(len(self._columns.nominal), 1)
        most = _CELLS_PER_CALL // n_features
        if needs_ranks(self._rules):
            most //= _COST_OF_QUANTILES
        if jobs == 1:
            shares_rows = _shares_rows(self._columns, self._rules)
            while len(root):
                root = self._advance(root, np.array([most], np.int64))
                if len(root) and shares_rows:
                    for array in self._pool:  # nothing past the last open node is in use
                        release(array, int(root["end"][-1]))
        else:
            least = _FEWEST_CELLS_PER_CALL // n_features
            grow_together(root, self._advance, jobs, min(least, most), most)

    def _advance(self, tasks: Tasks, budget: Budget) -> Tasks:
        """Grow for a while from a stack of open nodes. Returns the nodes that are then open."""
        work, offers, quantiles, shoot = space = self._space(
            int((tasks["end"] - tasks["start"]).max())
        )
        stack = np.empty(len(tasks) + 4 * len(work.branch_weight) + 256, TASK)
        stack[: len(tasks)] = tasks
        n_grown, n_open, needed = expand(
            self._columns,
            self._rules,
            self._targets,
            self._pool,
            work,
            offers,
            quantiles,
            shoot,
            stack,
            len(tasks),
            budget,
        )
        self._harvest.add(shoot, n_grown, stack[:n_open])
        starts = shoot.nodes.split_start[: n_grown + 1]
        settled = shoot.stats.weight[:n_grown][starts[1:] == starts[:-1]].sum()
        self._idle_space.append(space)
        if needed:
            self._pool = Pool._make(widened(array, 2 * needed) for array in self._pool)
        # Growth is depth first, so the weight that has reached a leaf rises steadily.
        progress.advance(float(settled) / self._targets.total_weight)
        return stack[:n_open]

    def _space(self, n_items: int) -> _Space:
        """Scratch space for nodes of up to so many items. It shrinks as the tree fills memory."""
        with suppress(IndexError):
            space = self._idle_space.pop()
            if n_items <= len(space[0].side) <= 4 * n_items + _ITEMS_WORTH_FREEING:
                return space
        capacity = max(n_items, min(len(self._pool.rows), _ITEMS_WORTH_FREEING))
        rules = self._rules
        work, offers = new_work(self._columns, self._targets, capacity)
        quantiles = new_quantiles(rules.quantile, capacity) if needs_ranks(rules) else None
        n_nodes = max(_NUMBERS_PER_SHOOT // (len(work.known) + 32), _FEWEST_NODES_PER_SHOOT)
        shoot = new_shoot(self._targets, min(2 * capacity, n_nodes), len(work.branch_weight))
        return work, offers, quantiles, shoot
