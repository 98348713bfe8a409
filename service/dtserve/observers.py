"""What those who watch predictions, such as the metrics, are told about each request."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from dtcore.model.answers import Blend, Mean
from dtcore.model.block_walk import Ends
from dtcore.model.blocks import Block
from dtcore.model.features import Label
from dtcore.model.nodes import Floats
from dtcore.model.row_ids import RowId
from dtcore.model.rows import Row
from dtserve.errors import MOST_DETAILS, ApiError
from dtserve.schemas import Query
from dtserve.served import Served

T = TypeVar("T")


class Answered:
    """A request's rows and, once `predict` has gone through them, what became of them.

    Attributes:
        role: "live", "canary", or "pinned" if the request named a version.
        sent: Every row as it was sent, `{feature: value}`, answered or not.
        body: The request's JSON, if `sent` was parsed from that.
        surprises: By kind and feature, the answered rows with a value unlike any in training.
        refused: The indices of a partial batch's invalid rows.
        rejected: The feature of each word, such as a category, that a row was refused for.
        blocks, alone: What was read: blocks that cover `sent` from its start, and by index the
            answered rows that were read one by one.
        alone_leaves, alone_predictions: One for each row in `alone`.
        blends: By index, what those of `alone` came to that were blended in bulk.
        blended_weight: For each node, its part of those rows, if there are any.
        short_cuts: For each block, the leaves of the answered rows that are not in `alone`.
        block_warnings: What those rows of a block were warned of, by the index of the first.
        block_ids: By index, the ids of the blocks' rows.
    """

    def __init__(
        self,
        served: Served,
        request_id: str,
        query: Query,
        sent: Sequence[Any],
        role: str,
        body: bytes = b"",
    ) -> None:
        self.body = body
        self.served = served
        self.role = role
        self.request_id = request_id
        self.query = query
        self.sent = sent
        self.surprises: dict[tuple[str, str], int] = {}
        self.refused: list[int] = []
        self.rejected: list[str | None] = []
        self.blocks: list[Block] = []
        self.short_cuts: list[Ends] = []
        self.block_warnings: dict[int, list[str]] = {}
        self.block_ids: dict[int, RowId] = {}
        self.alone: dict[int, Row] = {}
        self.alone_leaves: list[int] = []
        self.alone_predictions: list[Label] = []
        self.blends: dict[int, Mean] = {}
        self.blended_weight: Floats | None = None

    def count(self, surprise: tuple[str, str], n_rows: int) -> None:
        self.surprises[surprise] = self.surprises.get(surprise, 0) + n_rows

    def add_blend(self, blend: Blend, n_rows: int) -> None:
        if self.blended_weight is None:
            self.blended_weight = np.zeros(self.served.tree.n_nodes)
        self.blended_weight[blend.ends] += blend.parts * n_rows

    @property
    def n_answered(self) -> int:
        return len(self.sent) - len(self.refused)

    def leaves(self) -> list[int]:
        """The leaf of each answered row, in order."""
        return self._in_order(self.alone_leaves, np.asarray)

    def predictions(self) -> list[Label]:
        """The class or number of each answered row, in order."""
        return self._in_order(self.alone_predictions, lambda at: self.served.node_predictions[at])

    def row_ids(self, indices: Iterable[int]) -> list[RowId]:
        """The ids of some answered rows."""
        alone, of_block = self.alone, self.block_ids.get
        return [alone[index].row_id if index in alone else of_block(index) for index in indices]

    def indices(self) -> list[int]:
        """Where each answered row is in `sent`."""
        refused = set(self.refused)
        return [index for index in range(len(self.sent)) if index not in refused]

    def warnings(self) -> list[str]:
        """The first distinct warnings of the answered rows."""
        by_row = self.block_warnings | {at: row.warnings for at, row in self.alone.items()}
        distinct = dict.fromkeys(text for at in sorted(by_row) for text in by_row[at])
        return list(distinct)[:MOST_DETAILS]

    def _in_order(self, of_alone: list[T], of_leaves: Callable[[Ends], NDArray[Any]]) -> list[T]:
        if not self.short_cuts:
            return of_alone
        others = of_leaves(np.concatenate(self.short_cuts)).tolist()
        if not self.alone:
            return list(others)
        take_alone, take_other = iter(of_alone).__next__, iter(others).__next__
        return [take_alone() if row in self.alone else take_other() for row in self.indices()]


def repeats(rows: list[Row]) -> Iterable[tuple[Row, int]]:
    """Each row and how often it comes. A batch's equal rows may have been read as one object."""
    if len(rows) == 1:  # the usual request, for which a Counter is slow
        return [(rows[0], 1)]
    counts = Counter(map(id, rows))
    return zip({id(row): row for row in rows}.values(), counts.values(), strict=True)


class InvalidRowsError(ApiError):
    """The refusal of a whole request for its rows, with what was learned of them."""

    def __init__(self, refusal: ApiError, request: Answered) -> None:
        super().__init__(refusal.code, str(refusal), refusal.details, **refusal.about)
        self.request = request


Observer = Callable[[Answered], None]
"""Called once for each request that was answered in full, before the answer is sent.

It may raise an ApiError, which is then sent instead. It may run on the event loop, but must not
call `leave_loop`: the observers before it would be told twice.
"""
