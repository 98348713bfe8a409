"""A tree's answers, judged against the targets of further rows."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from dtcore import scoring
from dtcore.bulk.answering import Answered, Run
from dtcore.errors import DataError, OptionError, counted, quote
from dtcore.model.features import Label, label_text
from dtcore.model.tree import Tree, with_nulls
from dtcore.table.labelled import Labelled, Labelling, check_classes, read_part, unknown_class_notes
from dtcore.table.source import Source
from dtcore.table.weights import ZeroExposure, check_total


class RunningScores:
    """One tree's scores over batches. It keeps sums, and nothing of a row."""

    def __init__(self, tree: Tree, decimals: int | None = None) -> None:
        """`decimals` rounds the probabilities that are ranked, of which blends can give many."""
        self.tree = tree
        self.sums: scoring.Sums | None = None
        self._decimals = decimals

    def add(self, answered: Answered, batch: Labelled) -> None:
        """Count the rows that have a target, an answer and some exposure, if any is needed."""
        kept = ~np.isnan(batch.y) & ~answered.rejected
        if batch.exposure is not None:
            kept &= batch.exposure > 0
        if not kept.any():
            return
        values, line = answered.answers.distinct()
        sums = scoring.sum_up(
            self.tree, (values, line[kept]), batch.y[kept], batch.weight[kept], by_class=True
        )
        if self._decimals is not None:
            for level, (probability, *sides) in sums.rankings.items():
                sums.rankings[level] = scoring.Ranking.of(probability.round(self._decimals), *sides)
        self.sums = sums if self.sums is None else self.sums + sums

    def report(self) -> dict[str, Any] | None:
        """The rows and their overall scores. None if no row was counted."""
        if self.sums is None:
            return None
        scores = self.sums.scores(self.tree.event)
        if self.tree.classes and self.tree.event is None:
            areas = (ranking.scores()["auc"] for ranking in self.sums.rankings.values())
            scores = {"auc": scoring.mean_of_defined(areas)} | scores
        return {"rows": self.sums.n_rows} | with_nulls(scores)


def array_columns(tree: Tree, weight: str | None) -> list[str]:
    """The columns of a 2-D array to evaluate, in their order."""
    names = [*(feature.name for feature in tree.features), tree.target.name, weight, tree.exposure]
    return [name for name in dict.fromkeys(names) if name is not None]


def read_batch(tree: Tree, weight: str | None, source: Source) -> Labelled:
    """Some rows for `evaluate`."""
    if weight in (tree.target.name, tree.exposure) and weight is not None:
        role = "target" if weight == tree.target.name else "exposure, which weighs the rows already"
        raise OptionError(f"--weight names {quote(weight)}, the {role}. Choose another column.")
    return read_part(
        source, Labelling(tree.features, tree.target, tree.loss, weight, tree.exposure)
    )


def evaluate(run: Run, batches: Iterable[Labelled], weight: str | None) -> dict[str, Any]:
    """Score the rows that have a target and an answer."""
    tree, running = run.tree, RunningScores(run.tree)
    n_without_target, left_out = 0, ZeroExposure()
    unknown: Counter[Label] = Counter()
    for batch in batches:
        answered = run.answer(batch.rows)
        running.add(answered, batch)
        strangers = batch.rows.unseen.get(tree.target.name, {})
        unknown.update(label for row, label in strangers.items() if not answered.rejected[row])
        n_without_target += int(np.isnan(batch.y).sum())
        left_out += batch.zero_exposure
    if running.sums is None:
        needs = " and an exposure above 0" if left_out.n_rows else ""
        needs += " and only known categories" if run.rejects and run.surprises.n_unseen else ""
        raise DataError(
            f"No row has a value in the target {quote(tree.target.name)}{needs}. Use other rows."
        )
    check_classes(tree.target, unknown, running.sums.n_rows)
    check_total(np.array(running.sums.weight), weight or tree.exposure)

    report: dict[str, Any] = {"task": tree.task.value} | (running.report() or {})
    if tree.classes:
        report |= _by_class(tree, running.sums, weighted=weight is not None)
        report["unknown_classes"] = {label_text(label): n for label, n in unknown.most_common()}
    if tree.exposure is not None:
        report |= {"exposure": tree.exposure} | left_out.counts()
    return report | {"rows_without_target": n_without_target} | run.counts()


def remarks(tree: Tree, report: dict[str, Any], weight: str | None) -> list[str]:
    """What to tell the user about the rows behind a report."""
    sentences = []
    if n_rows := report["rows_without_target"]:
        sentences.append(f"Left out {counted(n_rows, 'row')} without a target.")
    if n_rows := report.get("zero_exposure_rows"):
        sentences += ZeroExposure(n_rows, report["zero_exposure_nonzero_targets"]).notes()
    sentences += unknown_class_notes(report.get("unknown_classes", {}))
    if weight is None and (column := tree.provenance.options.get("weight")):
        sentences.append(
            f"Each row counts once. To weigh them as training did, add --weight {quote(column)}."
        )
    return sentences


def _by_class(tree: Tree, sums: scoring.Sums, *, weighted: bool) -> dict[str, Any]:
    """`confusion` has a row for each true class, and a last one if any is not the tree's."""
    confusion, n_rows = sums.totals["confusion"], sums.totals["class_rows"]
    actual, predicted = confusion.sum(axis=1), confusion.sum(axis=0)
    per_class = []
    for at, label in enumerate(tree.classes):
        scores = {
            "precision": _ratio(confusion[at, at], predicted[at]),
            "recall": _ratio(confusion[at, at], actual[at]),
            "f1": _ratio(2 * confusion[at, at], predicted[at] + actual[at]),
            "auc": sums.rankings[at].scores()["auc"],
        }
        per_class.append({"class": label, **with_nulls(scores), "rows": int(n_rows[at])})
    shown = confusion if n_rows[-1] else confusion[:-1]
    return {
        "event": tree.event_label,
        "classes": list(tree.classes),
        "per_class": per_class,
        "confusion": shown.astype(float if weighted else int).tolist(),
    }


def _ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else math.nan
