"""The errors for rows that a version's schema refuses."""

from dtcore.errors import quote
from dtcore.model.answers import Json
from dtcore.model.rows import Problem
from dtserve.errors import MOST_DETAILS, ApiError, cut
from dtserve.loop import leave_loop
from dtserve.served import Served

_MOST_CHOICES_ON_LOOP = 200
_MOST_COMPARISONS = 100_000  # of spellings, for one request's suggestions: about a second


class Refusals:
    """Words the errors for one request's invalid rows."""

    def __init__(self, served: Served, batch: bool) -> None:
        self._served = served
        self._batch = batch
        self._n_rows = 0
        self._details: list[Json] = []
        self._n_comparisons = 0
        self._messages: dict[tuple[str | None, str], str] = {}

    def add(self, index: int, problems: list[Problem]) -> None:
        self._n_rows += 1
        room = MOST_DETAILS - len(self._details)
        self._details += (self._detail(index, problem) for problem in problems[:room])

    def together(self, n_sent: int) -> ApiError:
        """One error for all the rows that were added."""
        if not self._batch:
            return self._error("The row is", self._details)
        rows = f"{self._n_rows} of {n_sent} {'row' if n_sent == 1 else 'rows'}"
        return self._error(f"{rows} {'is' if self._n_rows == 1 else 'are'}", self._details)

    def alone(self, index: int, problems: list[Problem]) -> ApiError:
        details = [self._detail(index, problem) for problem in problems[:MOST_DETAILS]]
        return self._error("The row is", details)

    def _error(self, subject: str, details: list[Json]) -> ApiError:
        name, version = self._served.name, self._served.version
        message = f"{subject} invalid for model {quote(name)}, version {version}"
        return ApiError("invalid_features", message, details, model=name, version=version)

    def _detail(self, index: int, problem: Problem) -> Json:
        detail: Json = {"row": index} if self._batch else {}
        if problem.feature is not None:
            detail["feature"] = problem.feature if not problem.word else cut(problem.feature)
        return detail | {"message": self._message(problem)}

    def _message(self, problem: Problem) -> str:
        key = problem.feature, problem.word
        if problem.choices and key not in self._messages:
            self._n_comparisons += len(problem.choices)
            if self._n_comparisons > _MOST_CHOICES_ON_LOOP:
                leave_loop()
            if self._n_comparisons <= _MOST_COMPARISONS:
                self._messages[key] = problem.with_suggestion()
        return self._messages.get(key, problem.message) if problem.choices else problem.message
