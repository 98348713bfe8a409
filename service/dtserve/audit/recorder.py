"""The observer that records each answered row, or else refuses the request."""

import logging
from collections.abc import Iterable, Iterator
from functools import lru_cache

import orjson

from dtcore.decisions.lines import write_lines, write_terms
from dtcore.model.row_ids import with_ids
from dtserve.audit.files import LogFolder
from dtserve.errors import ApiError, cut
from dtserve.observers import Answered
from dtserve.prediction import Columns

_OPTIONS = ("explain", "unseen", "partial", "key")

_log = logging.getLogger(__name__)


class Recorder:
    def __init__(self, folder: str) -> None:
        self._folder = LogFolder(folder)
        self._failing = False

    def answered(self, request: Answered) -> None:
        if not request.n_answered:
            return
        try:
            self._folder.append(_chunks(request))
        except OSError as error:
            if not self._failing:
                _log.error("Cannot write the decision log in %s: %s", self._folder.path, error)
            self._failing = True
            raise ApiError(
                "log_unavailable",
                f"The decision cannot be recorded ({error.strerror}), so none is given. "
                "Try again later.",
            ) from None
        self._failing = False


def _chunks(request: Answered) -> Iterable[bytes]:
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
    if query.features is None or served.blends:
        return _parts(request, terms)
    answer = served.templates.outcome(request.alone_leaves[0])
    if (row_id := request.alone[0].row_id) is not None:
        [answer] = with_ids([answer], [row_id])
    return [write_lines(request.request_id, terms, [(0, query.features, answer)])]


@lru_cache(maxsize=64)
def _terms(name: str, version: int, sha256: str, role: str, *options: object) -> bytes:
    return write_terms(name, version, sha256, role, dict(zip(_OPTIONS, options, strict=True)))


def _parts(request: Answered, terms: bytes) -> Iterator[bytes]:
    """Any request's lines, part by part, so that a large batch's need not be held at once."""
    sent, size = request.sent, request.served.rows_per_part
    indices, all_leaves = request.indices(), request.leaves()
    for start in range(0, len(indices), size):
        rows, leaves = indices[start : start + size], all_leaves[start : start + size]
        features = sent.rows(rows) if isinstance(sent, Columns) else map(sent.__getitem__, rows)
        answers = _answers(request, rows, leaves)
        yield write_lines(request.request_id, terms, zip(rows, features, answers, strict=True))


def _answers(request: Answered, rows: list[int], leaves: list[int]) -> list[bytes]:
    """Each row's answer without its path. Only a blended one is more than its leaf's."""
    served = request.served
    answers = list(map(served.templates.outcome, leaves))
    if served.tree.row_id is not None:
        answers = with_ids(answers, request.row_ids(rows))
    if served.blends:
        for place, index in enumerate(rows):
            if index in request.alone:
                answers[place] = orjson.dumps(served.answer(request.alone[index], explain=False))
    return answers
