"""Rows in, answers out: the one prediction function that every protocol is a view of."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import orjson

from dtcore.model.answers import Json
from dtcore.model.block_walk import LEFT_OVER, Detours, Ends
from dtcore.model.blocks import Sheet, Transposed, as_json
from dtcore.model.nodes import Flags
from dtcore.model.row_ids import RowId, read_ids, with_ids
from dtcore.model.rows import OUT_OF_RANGE, Row, far_warning
from dtserve.blender import Blender
from dtserve.errors import ApiError
from dtserve.loop import leave_loop, pause
from dtserve.observers import Answered, InvalidRowsError, repeats
from dtserve.refusals import Refusals
from dtserve.served import Served

_MOST_STEPS_ON_LOOP = 3_000  # a few milliseconds
_MOST_SHORT_CUT_STEPS_ON_LOOP = 100_000
_FEWEST_IN_A_BLOCK = 24  # fewer rows are answered sooner one by one
_NO_ROWS: Ends = np.empty(0, np.intp)


class Columns(Sequence[Any]):
    """Rows that were sent as columns of one length, in the order of the model's features.

    Attributes:
        ids: The name and the cells of the model's id column, if that was sent.
    """

    def __init__(
        self, names: list[str], cells: Sheet, ids: tuple[str, list[Any]] | None = None
    ) -> None:
        self._names = names
        self.cells = cells
        self.ids = ids

    def __len__(self) -> int:
        return len(self.cells[0])

    def __getitem__(self, index: Any) -> Any:
        return self.rows([range(len(self))[index]])[0]

    def within(self, span: slice) -> Transposed:
        cells = self.cells
        columns = [each[span] for each in cells] if isinstance(cells, list) else cells[:, span]
        return Transposed(columns, self.ids[1][span] if self.ids else None, [])

    def rows(self, indices: Sequence[int]) -> list[Json]:
        """Some of the rows, as /predict would take them."""
        columns = [
            [cells[i] for i in indices] if isinstance(cells, list) else as_json(cells[indices])
            for cells in self.cells
        ]
        names = self._names
        if self.ids:
            names = [*names, self.ids[0]]
            columns.append([self.ids[1][i] for i in indices])
        return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


class Part(NamedTuple):
    """The answers to a run of rows, which are counted from its start.

    Attributes:
        alone: By row, the answers (or errors, in a partial batch) that were made one by one.
        rows, leaves: The other rows, which took the short cut, and where they ended.
        shown, detours: For the paths of those, each feature's values, and the steps that a
            surrogate or a fallback decided.
        warnings: Those of every row that took the short cut.
        ids: Those of all the part's rows, if they came with any.
        far: Some places in `rows`, and all the warnings that those rows have instead.
    """

    alone: dict[int, Json]
    rows: Ends = _NO_ROWS
    leaves: Ends = _NO_ROWS
    shown: Sheet = []  # noqa: RUF012
    detours: Sequence[Detours] = ()
    warnings: Sequence[str] = ()
    ids: Sequence[RowId] = ()
    far: Sequence[tuple[Ends, list[str]]] = ()

    def merge(self, short_cut: list[Any], alone: list[Any]) -> list[Any]:
        """One item for each of `rows` and one for each of `alone`, in the order of the request."""
        if not alone or (not short_cut and len(alone) == 1):
            return short_cut or alone
        items = short_cut + alone
        return [items[index] for index in np.argsort([*self.rows.tolist(), *self.alone]).tolist()]

    def texts(self, served: Served, explain: bool) -> list[bytes]:
        """Each row's answer as JSON."""
        short_cut = []
        if len(self.rows) and explain:
            short_cut = served.templates.explained(self.leaves, self.rows, self.shown, self.detours)
        elif len(self.rows):
            short_cut = served.templates.outcomes(self.leaves)
        if self.ids:
            short_cut = with_ids(short_cut, [self.ids[row] for row in self.rows.tolist()])
        if self.warnings or self.far:
            endings = np.full(len(short_cut), _ending(self.warnings), object)
            for places, warnings in self.far:
                endings[places] = _ending(warnings)
            short_cut = [text[:-1] + end for text, end in zip(short_cut, endings, strict=True)]
        return self.merge(short_cut, list(map(orjson.dumps, self.alone.values())))


def _ending(warnings: Sequence[str]) -> bytes:
    return b',"warnings":%b}' % orjson.dumps(warnings) if warnings else b"}"


def predict(request: Answered) -> Iterator[Part]:
    """Answer the rows part by part, so that a large batch's answers need not be held as objects.

    In a partial batch an invalid row gives its error. Otherwise the iterator raises at the end,
    so nothing may be sent or observed until it is exhausted.
    """
    served, query, n_sent = request.served, request.query, len(request.sent)
    most_steps = _MOST_STEPS_ON_LOOP if query.explain else _MOST_SHORT_CUT_STEPS_ON_LOOP
    if n_sent * served.steps_per_row > most_steps:
        leave_loop()
    n_steps = 0  # of the rows that are answered alone
    batch = query.features is None
    partial = batch and query.partial
    refusals = None
    blender = Blender(request) if served.blends and n_sent > 1 else None
    for start in range(0, n_sent, served.rows_per_part):
        if batch:
            pause()
        part, left_over = _take_short_cut(request, start)
        rows = {}
        for offset, sent in left_over:
            if (n_steps := n_steps + served.steps_per_row) > _MOST_STEPS_ON_LOOP:
                leave_loop()
            row = (blender or served).check(sent, query.unseen)
            if row.problems:
                refusals = refusals or Refusals(served, batch)
                request.rejected += (each.feature for each in row.problems if each.choices)
                if partial:
                    request.refused.append(start + offset)
                    part.alone[offset] = refusals.alone(start + offset, row.problems).body()
                else:
                    refusals.add(start + offset, row.problems)
            elif partial or refusals is None:
                rows[start + offset] = row
        if partial or refusals is None:
            if rows:
                _answer_alone(request, rows, blender, part.alone, start)
            yield part
    if refusals and not partial:
        raise InvalidRowsError(refusals.together(n_sent), request)


def _answer_alone(
    request: Answered,
    rows: dict[int, Row],
    blender: Blender | None,
    answers: dict[int, Json],
    start: int,
) -> None:
    """Add the answers of rows that were read one by one, by their offset from `start`."""
    served, explain = request.served, request.query.explain
    blended = blender.answers(rows) if blender else {}
    warned = []
    for index, row in rows.items():
        if (answer := blended.get(index)) is None:
            if blender:
                pause()
            answer = served.answer(row, explain=explain)
        request.alone[index], answers[index - start] = row, answer
        request.alone_leaves.append(answer["leaf"])
        request.alone_predictions.append(answer["prediction"])
        if row.warnings:
            answer["warnings"] = row.warnings
            warned.append(row)
    if warned:
        for row, n_rows in repeats(warned):
            for surprise in served.surprises(row):
                request.count(surprise, n_rows)


def _take_short_cut(request: Answered, start: int) -> tuple[Part, Iterator[tuple[int, Any]]]:
    """The part that begins at `start`, and by offset the rows that it has yet to answer."""
    served, sent = request.served, request.sent
    span = slice(start, start + served.rows_per_part)
    if isinstance(sent, list):
        rows = sent[span]
        if len(rows) < _FEWEST_IN_A_BLOCK or not served.tree.features:
            return Part({}), enumerate(rows)
        columns, id_cells, warnings = served.transpose(rows)
    else:
        assert isinstance(sent, Columns)
        if len(indices := range(len(sent))[span]) < _FEWEST_IN_A_BLOCK:
            return Part({}), enumerate(sent.rows(list(indices)))
        columns, id_cells, warnings = sent.within(span)
    block = served.check_block(columns)
    ids: list[RowId] = []
    if id_cells:
        ids, valid = read_ids(id_cells)
        request.block_ids.update(enumerate(ids, start))
        if not valid.all():
            block = block._replace(plain=block.plain & valid, complete=False)
    request.blocks.append(block)
    detours: list[Detours] = []
    ends = served.block_walk.ends(block, detours if request.query.explain else None)
    if warnings and ends.max() != LEFT_OVER:
        request.block_warnings[start + int((ends != LEFT_OVER).argmax())] = warnings
    if block.far is None and ends.min() != LEFT_OVER:
        request.short_cuts.append(ends)
        return Part({}, np.arange(len(ends)), ends, block.shown, detours, warnings, ids), iter(())
    done, left = np.flatnonzero(ends != LEFT_OVER), np.flatnonzero(ends == LEFT_OVER)
    places = (start + left).tolist()
    others = (
        sent.rows(places) if places and isinstance(sent, Columns) else [sent[i] for i in places]
    )
    request.short_cuts.append(leaves := ends[done])
    far = () if block.far is None else _warn(request, block.far[:, done], start + done, warnings)
    part = Part({}, done, leaves, block.shown, detours, warnings, ids, far)
    return part, zip(left.tolist(), others, strict=True)


def _warn(
    request: Answered, far: Flags, indices: Ends, others: list[str]
) -> list[tuple[Ends, list[str]]]:
    """Count the far values of some rows, and group the rows by the features that have them."""
    features, groups = request.served.tree.features, []
    patterns = np.ascontiguousarray(far.T).view(f"V{len(features)}").ravel()
    _, firsts, group = np.unique(patterns, return_index=True, return_inverse=True)
    for number, first in enumerate(firsts.tolist()):
        if concerned := [features[at] for at in np.flatnonzero(far[:, first]).tolist()]:
            places, warnings = np.flatnonzero(group == number), [*map(far_warning, concerned)]
            groups.append((places, warnings + others))
            request.block_warnings[int(indices[first])] = warnings + others
            for feature in concerned:
                request.count((OUT_OF_RANGE, feature.name), len(places))
    return groups


def check_row_count(n_rows: int, limit: int) -> None:
    if n_rows > limit:
        raise ApiError(
            "too_many_rows",
            f"The batch has {n_rows:,} rows, and the limit is {limit:,}. "
            "Send it in parts, or raise --max-rows.",
        )


def check_answer_size(n_bytes: int, limit: int) -> None:
    if n_bytes > limit:
        raise ApiError(
            "answer_too_large",
            f"The answer would be larger than {limit:,} bytes. Send fewer rows, "
            "ask for no paths ('explain': false), or raise --max-answer-bytes.",
        )
