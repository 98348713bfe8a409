"""Making logged decisions again, each with the very file that made it."""

import math
from collections import Counter
from functools import lru_cache
from typing import Any

from dtcore.decisions.decider import Decider, Replayed
from dtcore.decisions.lines import ANSWER_KEYS, Decision, shortened
from dtcore.decisions.reading import Line
from dtcore.errors import DataError, DtcoreError, quote
from dtcore.model.answers import Json
from dtcore.store import StoreReader, UnreachableError

MOST_LISTED = 20

_MOST_LOADED = 64
_ROUNDING = 1e-12  # a blend is a sum, which another processor may add up in another order


class Replay:
    """Checks lines one by one, and keeps count."""

    def __init__(self, store: StoreReader) -> None:
        self._store = store
        self._load = lru_cache(_MOST_LOADED)(self._fetch)
        self._reproduced: Counter[tuple[str, int]] = Counter()
        self._failures: list[Json] = []
        self._torn: list[Json] = []
        self._n_failed = 0

    def check(self, line: Line) -> Replayed | None:
        decision, fault = line.decision, line.fault
        if line.torn:
            self._torn.append(line.place())
            return None
        if decision is not None:
            try:
                replayed = self._reproduce(decision)
            except DataError as error:
                fault = str(error)
            else:
                self._reproduced[decision.model, decision.version] += 1
                return replayed
        self._n_failed += 1
        if len(self._failures) < MOST_LISTED:
            self._failures.append(line.place() | {"id": decision and decision.id, "reason": fault})
        return None

    def report(self) -> Json:
        """The counts, the first failures and every torn line."""
        n_reproduced = self._reproduced.total()
        return {
            "decisions": n_reproduced + self._n_failed,
            "reproduced": n_reproduced,
            "failed": self._n_failed,
            "versions": [
                {"model": name, "version": version, "reproduced": count}
                for (name, version), count in sorted(self._reproduced.items())
            ],
            "failures": self._failures,
            "torn": self._torn,
        }

    def _reproduce(self, decision: Decision) -> Replayed:
        loaded = self._load(decision.model, decision.version)
        if isinstance(loaded, str):
            raise DataError(loaded)
        decider, sha256 = loaded
        if sha256 != decision.sha256:
            raise DataError(
                f"{self._store.file(decision.model, decision.version)} is not the file that "
                "decided: its SHA-256 differs. Restore that file, or name its store with --store."
            )
        answer, logged = decider.answer(decision), decision.answer
        given = shortened(answer) if "likeliest" in logged else answer
        if given != logged:
            for key in ANSWER_KEYS:
                if not _alike(logged.get(key), given.get(key)):
                    raise DataError(
                        f"The log has {key} {quote(logged.get(key))}, "
                        f"but the model gives {quote(given.get(key))}."
                    )
        return Replayed(decision, decider, answer)

    def _fetch(self, name: str, version: int) -> tuple[Decider, str] | str:
        """A version and its hash, or why it does not load. Unlike an error, that is cached."""
        try:
            found = self._store.fetch(self._store.state(name), version)
        except UnreachableError:
            raise
        except DtcoreError as error:
            return str(error)
        return Decider(found.tree), found.sha256


def _alike(logged: Any, given: Any) -> bool:
    if isinstance(logged, dict) and isinstance(given, dict):
        return logged.keys() == given.keys() and all(_alike(logged[k], given[k]) for k in given)
    if isinstance(logged, float) and isinstance(given, float):
        return math.isclose(logged, given, rel_tol=_ROUNDING)
    return bool(logged == given)
