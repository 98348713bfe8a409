"""What another tree would have made of logged decisions."""

from dtcore.compare import Changes, Decisions
from dtcore.decisions.decider import Decider, Replayed
from dtcore.errors import DataError
from dtcore.model.answers import Json
from dtcore.model.features import fold
from dtcore.model.tree import Tree
from dtcore.store import Resolved

_BATCH = 4096


class Against:
    """Compares each logged version with one other tree.

    A log may hold many models. Those of the tree's own name count or, if there are none, those
    with its target.
    """

    def __init__(self, other: Resolved) -> None:
        self._name, self._decider = other.name, Decider(other.tree)
        self._target = fold(other.tree.target.name)
        self._pairs: dict[tuple[str, int], _Pair | None] = {}

    def add(self, replayed: Replayed) -> None:
        decision, tree = replayed.decision, replayed.decider.tree
        key = decision.model, decision.version
        if key not in self._pairs:
            related = decision.model == self._name or fold(tree.target.name) == self._target
            self._pairs[key] = _Pair(tree, self._decider) if related else None
        if pair := self._pairs[key]:
            pair.add(replayed)

    def report(self) -> list[Json]:
        """For each logged version, the report of its `Changes` and the rows that are refused."""
        has_own = any(name == self._name for name, _ in self._pairs)
        reports = [
            {"model": name, "version": version} | pair.report()
            for (name, version), pair in sorted(self._pairs.items())
            if pair and (name == self._name or not has_own)
        ]
        if self._pairs and not reports:
            names = ", ".join(sorted({name for name, _ in self._pairs}))
            raise DataError(
                f"The log's decisions are by {names}, and the other model predicts something "
                "else. Give --against a version of one of those."
            )
        return reports


class _Pair:
    """One logged version and the other tree."""

    def __init__(self, before: Tree, after: Decider) -> None:
        self._before, self._after = before, after
        self._changes = Changes(before, after.tree)
        self._waiting: list[tuple[Json, Json]] = []
        self._n_refused = 0
        self._first_refusal: str | None = None

    def add(self, replayed: Replayed) -> None:
        decision = replayed.decision
        try:
            self._waiting.append((replayed.answer, self._after.answer(decision)))
        except DataError as error:
            self._n_refused += 1
            self._first_refusal = self._first_refusal or str(error)
        if len(self._waiting) == _BATCH:
            self._count()

    def report(self) -> Json:
        self._count()
        refusals = {"refused": self._n_refused, "first_refusal": self._first_refusal}
        return self._changes.report() | refusals

    def _count(self) -> None:
        if self._waiting:
            old, new = zip(*self._waiting, strict=True)
            self._changes.add(
                Decisions.from_json(self._before, old), Decisions.from_json(self._after.tree, new)
            )
            self._waiting.clear()
