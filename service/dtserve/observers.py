"""What those who watch predictions, such as the metrics, are told about each request."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dtcore.model.block_walk import Ends
from dtcore.model.blocks import Block, widen
from dtcore.model.features import Label
from dtcore.model.nodes import Flags, Floats
from dtcore.model.rows import Row
from dtserve.errors import MOST_DETAILS, ApiError
from dtserve.schemas import Query
from dtserve.served import Served


class Answered:
    """A request's rows and, once `predict` has gone through them, what became of them.

    Attributes:
        role: "live", "canary", or "pinned" if the request named a version.
        sent: Every row as it was sent, `{feature: value}`, answered or not.
        leaves, predictions: One for each answered row, in order. A prediction is a class or number.
        unexpected_nulls: By feature, the answered rows that lack what training never lacked.
        refused: The indices of a partial batch's invalid rows.
        rejected: The feature of each word, such as a category, that a row was refused for.
        blocks, alone: What was read: blocks that cover `sent` from its start, and by index the
            answered rows that were read one by one.
        short_cuts: For each block, the leaves of the answered rows that are not in `alone`.
    """

    def __init__(
        self, served: Served, request_id: str, query: Query, sent: Sequence[Any], role: str
    ) -> None:
        self.served = served
        self.role = role
        self.request_id = request_id
        self.query = query
        self.sent = sent
        self.leaves: list[int] = []
        self.predictions: list[Label] = []
        self.unexpected_nulls: dict[str, int] = {}
        self.refused: list[int] = []
        self.rejected: list[str | None] = []
        self.blocks: list[Block] = []
        self.short_cuts: list[Ends] = []
        self.alone: dict[int, Row] = {}

    def indices(self) -> list[int]:
        """Where each answered row is in `sent`."""
        refused = set(self.refused)
        return [index for index in range(len(self.sent)) if index not in refused]

    def warnings(self) -> list[str]:
        """The first distinct warnings of the answered rows."""
        distinct = dict.fromkeys(text for row in self.alone.values() for text in row.warnings)
        return list(distinct)[:MOST_DETAILS]

    def values(self) -> Floats:
        """(n_answered, n_features): what the walk read. NaN is missing, or an unseen category."""
        values, start = np.empty((len(self.sent), len(self.served.tree.features))), 0
        for block in self.blocks:
            rows = values[start : start + len(block.plain)]
            rows[:] = block.values.T
            rows[:, block.narrow] = widen(rows[:, block.narrow].astype(np.float32))
            start += len(rows)
        for index, row in self.alone.items():
            values[index] = row.values
        return np.delete(values, self.refused, axis=0)

    def unseen(self) -> Flags:
        """(n_answered, n_features): whether a cell is a category that training never saw."""
        flags = np.zeros((len(self.sent), len(self.served.tree.features)), np.bool_)
        for index, row in self.alone.items():
            if row.warnings:
                flags[index] = np.isnan(row.values) & [cell is not None for cell in row.shown]
        return np.delete(flags, self.refused, axis=0)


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
