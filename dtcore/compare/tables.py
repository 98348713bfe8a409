"""A file through two trees, a batch at a time."""

from collections.abc import Callable
from typing import Any

from dtcore.bulk.answering import Run
from dtcore.compare.changes import Changes, Decisions
from dtcore.compare.scores import RunningScores
from dtcore.evaluation import targets
from dtcore.model.tree import Tree
from dtcore.options import Options
from dtcore.store.compatibility import differences, harmless_differences
from dtcore.table.batches import read_parts
from dtcore.table.rows import Rows, encode_rows
from dtcore.table.source import Source


class Side:
    """One of the two trees. It reads the file by its own features, as it would alone."""

    def __init__(self, tree: Tree, other: Tree) -> None:
        self.run = Run(tree)
        self._tree = tree
        self._scores = RunningScores(tree)
        # The target's cells may be the other tree's classes, and no numbers at all.
        self._may_misfit = bool(other.classes) and not tree.classes

    def read(self, source: Source) -> Rows:
        """The features and, if the file has it in a form that suits this tree, the target."""
        tree = self._tree
        at = source.find(tree.target.name)
        if at is None or (self._may_misfit and len(source.load(at).numbers(None).strays)):
            return encode_rows(source, tree.features)
        return encode_rows(source, [*tree.features, tree.target])

    def decide(self, rows: Rows) -> Decisions:
        tree, answers = self._tree, self.run.answer(rows).answers
        if len(rows.columns) > len(tree.features):
            self._scores.add(answers, targets(tree, rows))
        return Decisions(answers.leaf, answers.classes() if tree.classes else answers.predictions())

    def report(self) -> dict[str, Any]:
        tree, scores = self._tree, self._scores.report()
        about = {"task": tree.task.value, "leaves": tree.n_leaves, "depth": tree.depth}
        return about | {"scores": scores} | self.run.counts()


def compare_file(
    before: Side, after: Side, path: str, options: Options, note: Callable[[str], object]
) -> dict[str, Any]:
    """The report of `Changes`, each side's own, and how their callers' contracts differ."""
    trees = before.run.tree, after.run.tree
    changes = Changes(*trees)
    for old, new in read_parts(
        path, lambda _, source: (before.read(source), after.read(source)), options, note
    ):
        changes.add(before.decide(old), after.decide(new))
    return (
        {"before": before.report(), "after": after.report()}
        | changes.report()
        | {"differences": differences(*trees), "harmless_differences": harmless_differences(*trees)}
    )
