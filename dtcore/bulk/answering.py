"""A tree's answers to one batch of rows after another."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from dtcore.errors import OptionError, quote
from dtcore.model.answers import UNSEEN
from dtcore.model.features import Feature, Kind
from dtcore.model.nodes import Flags, Floats
from dtcore.model.tree import Tree
from dtcore.route import Answers
from dtcore.route.batches import BatchWalker
from dtcore.table.rows import Rows


class Answered(NamedTuple):
    """One batch. `answers` covers every row, but those that are `rejected` must not be used."""

    rows: Rows
    answers: Answers
    rejected: Flags


@dataclass
class Run:
    """Answers batches, and counts their rows.

    Attributes:
        unseen: "missing" or "reject": what becomes of a category that training never saw.
        n_unseen: The rows with any such category.
        unseen_by_feature: The same for each feature.
        out_of_range: The numeric features that the tree reads, and in which most of the first
            batch's values lie outside those of training, as they do in another unit.
    """

    tree: Tree
    unseen: str = "missing"
    n_rows: int = 0
    n_unseen: int = 0
    unseen_by_feature: Counter[str] = field(default_factory=Counter)
    out_of_range: list[Feature] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.unseen not in UNSEEN:
            raise OptionError(f"unseen must be one of {UNSEEN}, not {quote(self.unseen)}.")
        self.rejects = self.unseen == "reject"
        self._walker = BatchWalker(self.tree)

    def answer(self, rows: Rows) -> Answered:
        """Rows may have further columns after the tree's features, such as the target."""
        if not self.n_rows:
            read = np.flatnonzero(np.bincount(self.tree.nodes.feature)).tolist()
            features = self.tree.features
            self.out_of_range = [
                features[at] for at in read if _mostly_outside(features[at], rows.columns[at])
            ]
        has_unseen = np.zeros(rows.n_rows, bool)
        for feature in self.tree.features:
            if found := rows.unseen.get(feature.name):
                has_unseen[list(found)] = True
                self.unseen_by_feature[feature.name] += len(found)
        self.n_rows += rows.n_rows
        self.n_unseen += int(has_unseen.sum())
        answers = self._walker.answer(rows.columns, rows.n_rows)
        return Answered(rows, answers, has_unseen & self.rejects)

    def counts(self) -> dict[str, object]:
        """The counts of unseen categories, as the commands' JSON has them."""
        return {
            "unseen_rows": self.n_unseen,
            "unseen": dict(self.unseen_by_feature),
            "unanswered_rows": self.n_unseen * self.rejects,
        }


def _mostly_outside(feature: Feature, values: Floats) -> bool:
    if feature.kind is not Kind.NUMERIC or feature.low is None or feature.high is None:
        return False
    n_outside = np.count_nonzero((values < feature.low) | (values > feature.high))
    return bool(n_outside and n_outside > np.count_nonzero(~np.isnan(values)) / 2)
