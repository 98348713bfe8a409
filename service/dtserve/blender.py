"""Blends in bulk, for the rows of a batch that had to be read one by one."""

import marshal
import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dtcore.model.answers import Blend, Json
from dtcore.model.block_blend import Spread
from dtcore.model.rows import Row
from dtserve.loop import pause
from dtserve.observers import Answered

_WITHOUT_REFERENCES = 2  # a version of marshal's format
_MOST_KEPT_STEPS = 500_000
_FEWEST_NODES_IN_BULK = 500  # fewer are visited sooner one by one


class _Blended(NamedTuple):
    blend: Blend
    outcome: Json


class Blender:
    """Reads and answers one request's rows through a tree that blends.

    Rows that lack most values cost the most, and are often alike, so a repeat is not worked again.
    """

    def __init__(self, request: Answered) -> None:
        self._request = request
        self._served = request.served
        self._rows: dict[bytes, Row] = {}
        self._blended: dict[tuple[float, ...], _Blended | None] = {}

    def check(self, sent: Any, unseen: str) -> Row:
        # Unlike JSON, this tells an infinity from a null; and unlike a tuple, 1 from true.
        text = marshal.dumps(sent, _WITHOUT_REFERENCES)
        if (row := self._rows.get(text)) is None:
            row = self._rows[text] = self._served.check(sent, unseen)
        return row

    def answers(self, rows: dict[int, Row]) -> dict[int, Json]:
        """By their index in the request, the answers of the rows that could be blended in bulk."""
        served, request = self._served, self._request
        if len(rows) * served.tree.n_nodes < _FEWEST_NODES_IN_BULK:
            return {}
        if max(len(self._rows), len(self._blended)) * served.steps_per_row > _MOST_KEPT_STEPS:
            self._rows, self._blended = {}, {}
        # A missing value is always the same NaN object, so that these keys can be equal.
        keys = {index: tuple(row.values) for index, row in rows.items()}
        repeats = Counter(keys.values())
        self._blend([key for key in repeats if key not in self._blended and math.nan in key])
        for key, n_rows in repeats.items():
            if blended := self._blended.get(key):
                request.add_blend(blended.blend, n_rows)
        answers, made = {}, dict[int, Json]()
        for index, row in rows.items():
            if blended := self._blended.get(keys[index]):
                if id(row) not in made:
                    made[id(row)] = self._answer(blended, row)
                answers[index], request.blends[index] = made[id(row)], blended.blend.mean
        return answers

    def _blend(self, rows: Sequence[tuple[float, ...]]) -> None:
        spreads = self._served.block_blend.spreads(np.array(rows))
        for key, spread in zip(rows, spreads, strict=True):
            pause()
            self._blended[key] = None if spread is None else self._add_up(spread)

    def _add_up(self, spread: Spread) -> _Blended:
        blend = Blend.of(self._served.tree, *spread)
        return _Blended(blend, blend.mean.outcome(self._served.tree))

    def _answer(self, blended: _Blended, row: Row) -> Json:
        answer = blended.outcome.copy()
        if self._request.query.explain:
            answer |= self._served.templates.blended(blended.blend, row)
        return answer if row.row_id is None else answer | {"row_id": row.row_id}
