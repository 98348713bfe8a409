"""The observer that records each answered row, or else refuses the request."""

import logging
from collections.abc import Iterable, Iterator
from functools import lru_cache

import orjson

from dtcore.decisions.lines import write_answer, write_lines, write_terms
from dtcore.model.row_ids import with_ids
from dtserve.audit.files import LogFolder
from dtserve.audit.verbatim import rows_with_long_numbers
from dtserve.errors import ApiError, cut
from dtserve.loop import leave_loop, pause
from dtserve.observers import Answered
from dtserve.prediction import Columns

_OPTIONS = ("explain", "unseen", "partial", "key")

_log = logging.getLogger(__name__)


class Recorder:
    def __init__(self, folder: LogFolder, most_bytes: int) -> None:
        self._folder = folder
        self._most_bytes = most_bytes
        self._failing = False

    def problems(self) -> list[dict[str, str | None]]:
        """Found by trying, so that a worker with no traffic knows of a fault, and of its end."""
        leave_loop()
        try:
            self._folder.probe()
        except OSError as error:
            self._note(error)
            message = f"The decision log cannot be written: {error.strerror}."
            return [{"model": None, "file": None, "message": message}]
        return []

    def answered(self, request: Answered) -> None:
        if not request.n_answered:
            return
        try:
            self._folder.append(_chunks(request, self._most_bytes))
        except OSError as error:
            self._note(error)
            raise ApiError(
                "log_unavailable",
                f"The decision cannot be recorded ({error.strerror}), so none is given. "
                "Try again later.",
            ) from None
        self._failing = False

    def _note(self, error: OSError) -> None:
        if not self._failing:
            _log.error("Cannot write the decision log in %s: %s", self._folder.path, error)
        self._failing = True


def _chunks(request: Answered, most_bytes: int) -> Iterable[bytes]:
    served, query = request.served, request.query
    key = cut(query.key) if type(query.key) is str else query.key  # every line repeats it
    terms = _terms(
        served.name,
        served.version,
        served.sha256,
        request.role,
        query.explain,
        query.unseen,
        query.partial,
        key,
    )
    verbatim = rows_with_long_numbers(request.body)
    if query.features is None or served.blends:
        return _bounded(_parts(request, terms, verbatim), most_bytes)
    answer = served.logged_outcome(request.alone_leaves[0])
    if (row_id := request.alone[0].row_id) is not None:
        [answer] = with_ids([answer], [row_id])
    return [write_lines(request.request_id, terms, [(0, verbatim.get(0, query.features), answer)])]


def _bounded(chunks: Iterable[bytes], most_bytes: int) -> Iterator[bytes]:
    n_bytes = 0
    for chunk in chunks:
        if (n_bytes := n_bytes + len(chunk)) > most_bytes:
            raise ApiError(
                "answer_too_large",
                f"The decision log would grow by more than {most_bytes:,} bytes. "
                "Send fewer rows, or raise --max-answer-bytes.",
            )
        yield chunk
        pause()


@lru_cache(maxsize=64)
def _terms(name: str, version: int, sha256: str, role: str, *options: object) -> bytes:
    return write_terms(name, version, sha256, role, dict(zip(_OPTIONS, options, strict=True)))


def _parts(
    request: Answered, terms: bytes, verbatim: dict[int, orjson.Fragment]
) -> Iterator[bytes]:
    """Any request's lines, part by part, so that a large batch's need not be held at once."""
    sent, size = request.sent, request.served.rows_per_part
    indices, all_leaves = request.indices(), request.leaves()
    for start in range(0, len(indices), size):
        rows, leaves = indices[start : start + size], all_leaves[start : start + size]
        features = sent.rows(rows) if isinstance(sent, Columns) else map(sent.__getitem__, rows)
        if verbatim:
            features = map(verbatim.get, rows, features)
        answers = _answers(request, rows, leaves)
        yield write_lines(request.request_id, terms, zip(rows, features, answers, strict=True))


def _answers(request: Answered, rows: list[int], leaves: list[int]) -> list[bytes]:
    """Each row's answer without its path. Only a blended one is more than its leaf's."""
    served = request.served
    answers = list(map(served.logged_outcome, leaves))
    if served.tree.row_id is not None:
        answers = with_ids(answers, request.row_ids(rows))
    if served.blends:
        for place, index in enumerate(rows):
            if mean := request.blends.get(index):
                ids = request.row_ids([index])
                [answers[place]] = with_ids([write_answer(mean.outcome(served.tree))], ids)
            elif index in request.alone:
                answers[place] = write_answer(served.answer(request.alone[index], explain=False))
    return answers
