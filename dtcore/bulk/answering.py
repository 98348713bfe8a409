"""A tree's answers to one batch of rows after another."""

from typing import NamedTuple

from dtcore.bulk.surprises import Surprises
from dtcore.errors import OptionError, quote
from dtcore.model.answers import UNSEEN
from dtcore.model.nodes import Flags
from dtcore.model.tree import Tree
from dtcore.route import Answers
from dtcore.route.batches import BatchWalker
from dtcore.table.rows import Rows


class Answered(NamedTuple):
    """One batch. `answers` covers every row, but those that are `rejected` must not be used."""

    rows: Rows
    answers: Answers
    rejected: Flags


class Run:
    """Answers batches, and counts their rows."""

    def __init__(self, tree: Tree, unseen: str = "missing") -> None:
        """`unseen`, "missing" or "reject", is the fate of a category that training never saw."""
        if unseen not in UNSEEN:
            raise OptionError(f"unseen must be one of {UNSEEN}, not {quote(unseen)}.")
        self.tree = tree
        self.rejects = unseen == "reject"
        self.n_rows = 0
        self.surprises = Surprises(tree)
        self._walker = BatchWalker(tree)

    def answer(self, rows: Rows) -> Answered:
        """Rows may have further columns after the tree's features, such as the target."""
        self.n_rows += rows.n_rows
        answers = self._walker.answer(rows.columns, rows.n_rows)
        return Answered(rows, answers, self.surprises.add(rows) & self.rejects)

    def counts(self) -> dict[str, object]:
        """The counts of unseen categories, as the commands' JSON has them."""
        return {
            "unseen_rows": self.surprises.n_unseen,
            "unseen": dict(self.surprises.unseen_by_feature),
            "unanswered_rows": self.surprises.n_unseen * self.rejects,
        }
