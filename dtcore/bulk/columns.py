"""The columns that `predict` adds to its input's."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import polars as pl

from dtcore.bulk.answering import Answered
from dtcore.bulk.paths import path_texts
from dtcore.errors import quote
from dtcore.model.answers import Answerer
from dtcore.model.features import label_text
from dtcore.model.nodes import Flags, Indices
from dtcore.model.rows import Row
from dtcore.route import Answers
from dtcore.table.columns import Positions
from dtcore.table.rows import Rows

_MOST_CLASS_COLUMNS = 10


class Added(NamedTuple):
    """The columns, and for each row the one that is written for all with the same cells."""

    columns: pl.DataFrame
    twins: Positions


def added_columns(answered: Answered, *, explain: bool) -> Added:
    """`prediction`, `probability` or `std`, `leaf`, `note`, any `path`, `probability_<class>`."""
    answers = answered.answers
    if labels := answers.tree.classes:
        classes = answers.classes()
        outcome = {
            "prediction": pl.Series(labels).gather(classes),
            "probability": pl.Series(answers.probabilities_of(classes)),
        }
    else:
        outcome = {"prediction": pl.Series(answers.predictions()), "std": _std(answered)}
    added = pl.DataFrame(outcome | {"leaf": pl.Series(answers.leaf), "note": _notes(answered)})
    groups: Indices | Positions = answers.leaf
    if explain:
        texts, groups = path_texts(answers, answered.rows)
        added = added.with_columns(path=texts.gather(groups))
    added = added.hstack(_class_probabilities(answers))
    if answered.rejected.any():
        added = added.with_columns(pl.when(pl.Series(~answered.rejected)).then(pl.exclude("note")))
    is_usual = added["note"].is_null().to_numpy(writable=True)
    is_usual[answers.blended] = False
    return Added(added, _twins(groups, is_usual))


def renaming(given: Collection[str], added: Collection[str]) -> dict[str, str]:
    """New names for the input's columns that bear one of ours.

    Ours keep theirs, or whoever reads `prediction` would get that of an earlier run.
    """
    renamed = {}
    for name in filter(added.__contains__, given):
        renamed[name] = name
        while renamed[name] in given:
            renamed[name] = f"input_{renamed[name]}"
    return renamed


def _twins(groups: Indices | Positions, is_usual: Flags) -> Positions:
    """One usual row of each group stands for the others. Any other row stands for itself."""
    twins, usual_groups = np.arange(len(groups)), groups[is_usual]
    by_group = np.empty(usual_groups.max(initial=0) + 1, np.intp)
    by_group[usual_groups] = twins[is_usual]
    twins[is_usual] = by_group.take(usual_groups)
    return twins


def _class_probabilities(answers: Answers) -> list[pl.Series]:
    """A column for each class or, if there are many, for the event alone."""
    tree, columns = answers.tree, []
    for level, label in enumerate(tree.classes):
        if len(tree.classes) <= _MOST_CLASS_COLUMNS or level == tree.event:
            probabilities = tree.stats.value[:, level].take(answers.leaf)
            probabilities[answers.blended] = answers.blended_value[:, level]
            columns.append(pl.Series(f"probability_{label_text(label)}", probabilities))
    return columns


def _std(answered: Answered) -> pl.Series:
    answers = answered.answers
    spreads, answerer = answers.tree.stats.std.take(answers.leaf), Answerer(answers.tree)
    for row in answers.blended:  # rare: only a tree that was written by hand blends numbers
        values = [column[row] for column in answered.rows.columns]
        spreads[row] = answerer.answer(Row(values, [], [], []), explain=False)["std"]
    return pl.Series(spreads)


def _notes(answered: Answered) -> pl.Series:
    clauses = defaultdict(list)
    for name, labels in answered.rows.unseen.items():
        worded = {label: f"{quote(label)} in {quote(name)}" for label in set(labels.values())}
        for row, label in labels.items():
            clauses[row].append(worded[label])
    fate = "not answered" if answered.rejected.any() else "read as missing"
    notes = [f"Unseen category {', '.join(each)}: {fate}" for each in clauses.values()]
    places = np.full(answered.rows.n_rows, len(notes))
    places[_without_values(answered.rows)] += 1
    places[list(clauses)] = np.arange(len(notes))
    return pl.Series([*notes, None, "Every feature is missing"], dtype=pl.String).gather(places)


def _without_values(rows: Rows) -> Positions:
    found = np.arange(rows.n_rows)
    for column in rows.columns:
        if not len(found := found[np.isnan(column[found])]):
            break
    return found
