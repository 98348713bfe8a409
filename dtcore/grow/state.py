"""The arrays that the growing kernels work in. Python allocates them; the kernels trust them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.grow.columns import Columns, Entries
from dtcore.model.nodes import Flags, Floats, Indices
from dtcore.pages import paged

Rows = NDArray[np.uint32]

_COLUMNS_PER_PASS = 32  # few enough that their sums stay in the cache

TASK = np.dtype(
    [(name, np.int64) for name in ("start", "end", "depth", "parent", "branch", "seed")]
    + [("share", np.float64)]
)
"""A node that is yet to be grown, whose items are `start` to `end` of the pool."""


class Targets(NamedTuple):
    """What is to be learned, by row of the table."""

    y: Floats  # (n_rows, n_outputs); in classification one column of levels
    weight: Floats
    n_classes: int  # 0 in regression
    n_seen_classes: int  # those with any weight
    total_weight: float
    unit: bool  # every item of every node weighs 1
    wants_surrogates: Flags  # for each feature, whether splits on it get surrogates
    x_log_x: Floats  # of the first whole numbers


class Pool(NamedTuple):
    """The items of all open nodes. A node's slice is replaced by those of its children.

    Children that share rows take more room than their parent. They grow into the space after it,
    which is free because the node that is grown next is always the last in the pool. The largest
    child lies first and so is grown last, or a long chain of them would each leave a copy waiting.
    """

    rows: Rows
    weight: Floats
    order: Entries  # (n_sorted, capacity)


class Node(NamedTuple):
    """The node that is being split."""

    start: int
    rows: Rows
    weight: Floats
    total: float  # its weight
    width: int  # the classes that it holds, or the outputs of a regression
    mass: float  # its weight times its impurity, which no gain can exceed
    margin: float  # by how much a score must beat another
    scale: float  # what turns a purity of its residuals into the targets' units
    seed: int


class Work(NamedTuple):
    """One thread's scratch space."""

    # For each item of the node:
    label: Rows  # its class, counting only the classes at the node
    residual: Floats  # for each output, weight times the target as measured from the node's mean
    score: Floats  # of the cut before this place in a sorted column
    side: Indices  # the branch that it takes
    vote: Floats  # its weight if the split sends it left, minus that if right, 0 if undecided
    moved: Rows  # its number in its child
    spare: Rows
    # For each level of every counted column, from `Columns.level_start` on; zero between nodes:
    n_rows: Indices
    sums: Floats  # the weight, then the weight of each class or the sum of each residual
    parted: Floats  # (n_levels, 3) the weight on the lighter side, and undecided; undecided rows
    present: Indices  # only the first `n_present` of each column, and never zeroed
    # For each level of the column in hand:
    key: Floats
    ordering: Indices  # and, once the node is divided, its branches as they lie in the pool
    group: Indices
    tails: Floats  # `sums` over the levels from this place of an ordering on
    # `sums` over the node, over its known values and over one side:
    whole: Floats
    known: Floats
    left: Floats
    # For each column in one pass of tallying:
    slots: Rows
    bases: Rows
    # For each branch:
    branch_weight: Floats
    branch_start: NDArray[np.int64]  # in the order of `ordering`
    cursor: NDArray[np.int64]
    last_value: NDArray[np.int64]
    # For each feature:
    draw: Indices
    n_present: Indices


class Offers(NamedTuple):
    """The best split, or surrogate, that each feature has at the node."""

    merit: Floats  # NO_OFFER if it has none
    threshold: Floats
    cut: Indices  # in a sorted column; its threshold is read only if it is adopted
    flipped: Flags
    gap_side: Indices  # the side that missing values are to take, or UNDECIDED
    information: Floats  # C4.5's split information, times the node's weight
    n_listed: Indices  # the levels that a nominal split lists, from `Columns.level_start` on
    level: Indices
    branch: Indices


def new_work(columns: Columns, targets: Targets, capacity: int) -> tuple[Work, Offers]:
    """Scratch space for nodes of up to `capacity` items."""
    n_features, n_outputs = len(columns.nominal), targets.y.shape[1]
    n_levels = int(columns.n_levels.max(initial=0)) + 3
    all_levels = len(columns.level_value)
    stride = max(targets.n_classes, n_outputs, 2) + 1
    score = paged((capacity + 1,))
    work = Work(
        label=paged((capacity,), np.uint32),
        residual=paged((capacity * n_outputs,)),
        score=score,
        side=paged((capacity,), np.int32),
        vote=score,  # votes are cast once the scores have settled the split
        moved=paged((capacity,), np.uint32),
        spare=paged((capacity + 1,), np.uint32),
        n_rows=np.zeros(all_levels, np.int32),
        sums=np.zeros(all_levels * stride),
        parted=np.zeros((all_levels, 3)),
        present=np.empty(all_levels, np.int32),
        key=np.empty(n_levels),
        ordering=np.empty(n_levels, np.int32),
        group=np.empty(n_levels, np.int32),
        tails=np.empty(n_levels * stride),
        slots=np.empty(_COLUMNS_PER_PASS, np.uint32),
        bases=np.empty(_COLUMNS_PER_PASS, np.uint32),
        n_present=np.zeros(n_features, np.int32),
        whole=np.empty(stride),
        known=np.empty(stride),
        left=np.empty(stride),
        branch_weight=np.empty(n_levels),
        branch_start=np.empty(n_levels, np.int64),
        cursor=np.empty(n_levels, np.int64),
        last_value=np.empty(n_levels, np.int64),
        draw=np.empty(n_features, np.int32),
    )
    offers = Offers(
        merit=np.empty(n_features),
        threshold=np.empty(n_features),
        cut=np.empty(n_features, np.int32),
        flipped=np.empty(n_features, np.bool_),
        gap_side=np.empty(n_features, np.int32),
        information=np.empty(n_features),
        n_listed=np.empty(n_features, np.int32),
        level=np.empty(all_levels, np.int32),
        branch=np.empty(all_levels, np.int32),
    )
    return work, offers
