"""One tree's answers to logged rows."""

from typing import NamedTuple

from dtcore.decisions.lines import Decision
from dtcore.errors import DataError, quote
from dtcore.model.answers import Answerer, Json
from dtcore.model.rows import RowReader
from dtcore.model.tree import Tree


class Decider:
    """Answers logged rows as the service would with one tree."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self._reader, self._answerer = RowReader(tree), Answerer(tree)

    def answer(self, decision: Decision, *, explain: bool = False) -> Json:
        """Raises a DataError if the row would be refused."""
        reject_unseen = decision.options.get("unseen") != "missing"
        row = self._reader.read(decision.features, reject_unseen=reject_unseen)
        if row.problems:
            raise DataError(f"{quote(row.problems[0].feature)}: {row.problems[0].message}")
        return self._answerer.answer(row, explain=explain)


class Replayed(NamedTuple):
    """A decision that was reproduced, what reproduced it, and the answer that this gave."""

    decision: Decision
    decider: Decider
    answer: Json
