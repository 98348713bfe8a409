"""A file through two trees, a batch at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dtcore.bulk.answering import Run
from dtcore.compare.changes import Changes, Decisions
from dtcore.evaluation import RunningScores
from dtcore.model.loss import Loss
from dtcore.model.tree import Tree
from dtcore.options import Options
from dtcore.store.compatibility import differences, harmless_differences
from dtcore.table.batches import read_parts
from dtcore.table.labelled import Labelled, Labelling, read_part
from dtcore.table.rows import Rows, encode_rows
from dtcore.table.source import Source

_DECIMALS = 6
"""Of the probabilities that AUC ranks. Blends could otherwise give each row one of its own."""


class Side:
    """One of the two trees. It reads the file by its own features, as it would alone."""

    def __init__(self, tree: Tree, other: Tree) -> None:
        self.run = Run(tree)
        self._tree = tree
        self._scores = RunningScores(tree, _DECIMALS)
        # The target's cells may be the other tree's classes, and no numbers at all.
        self._may_misfit = bool(other.classes) and not tree.classes

    def read(self, source: Source) -> Rows | Labelled:
        """The features and, if the file has it in a form that suits this tree, the target."""
        tree = self._tree
        at = source.find(tree.target.name)
        if (
            at is None
            or (tree.exposure is not None and source.find(tree.exposure) is None)
            or (self._may_misfit and len(source.load(at).numbers(None).strays))
        ):
            return encode_rows(source, tree.features)
        # The file may suit the other tree's loss only. That costs this one its D², and no more.
        return read_part(source, Labelling(tree.features, tree.target, Loss(), None, tree.exposure))

    def decide(self, batch: Rows | Labelled) -> Decisions:
        answered = self.run.answer(batch if isinstance(batch, Rows) else batch.rows)
        if isinstance(batch, Labelled):
            self._scores.add(answered, batch)
        tree, answers = self._tree, answered.answers
        values, risk = answers.classes() if tree.classes else answers.predictions(), None
        if tree.event is not None:
            risk = answers.probabilities_of(np.full(len(values), tree.event))
        return Decisions(answers.leaf, values, risk)

    def report(self) -> dict[str, Any]:
        tree, scores = self._tree, self._scores.report()
        if scores is not None:
            scores = {name: each for name, each in scores.items() if "baseline" not in name}
        about = {"task": tree.task.value, "leaves": tree.n_leaves, "depth": tree.depth}
        return about | {"scores": scores} | self.run.counts()


def compare_file(
    before: Side, after: Side, path: str, options: Options, note: Callable[[str], object]
) -> dict[str, Any]:
    """The report of `Changes`, each side's own, and how their callers' contracts differ."""
    trees = before.run.tree, after.run.tree
    changes = Changes(*trees)
    names = [feature.name for tree in trees for feature in tree.features]
    for old, new in read_parts(
        path, names, lambda _, source: (before.read(source), after.read(source)), options, note
    ):
        changes.add(before.decide(old), after.decide(new))
    return (
        {"before": before.report(), "after": after.report()}
        | changes.report()
        | {"differences": differences(*trees), "harmless_differences": harmless_differences(*trees)}
    )
