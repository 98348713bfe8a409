"""Why a row got its answer, and what would change it. NumPy only, so the service can use it."""

from collections.abc import Container, Mapping
from functools import lru_cache
from typing import Any

from dtcore.errors import quote
from dtcore.explain.contributions import Shapley
from dtcore.explain.counterfactuals import Counterfactuals
from dtcore.explain.goal import Goal, read_goal
from dtcore.explain.layout import lay_out
from dtcore.explain.reasons import reasons
from dtcore.model.answers import Answerer, Json, json_value, own_answer, read_row
from dtcore.model.rows import Row, RowReader
from dtcore.model.tree import Tree

_CUT_SHORT = "The search for counterfactuals stopped at its limit, so there may be more."


class Explainer:
    """Explains rows from one tree. It takes time and memory in proportion to the nodes."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self.reader, self.answerer = RowReader(tree), Answerer(tree)
        layout = lay_out(tree.nodes)
        self._shapley = Shapley(tree, layout)
        self._counterfactuals = Counterfactuals(tree, layout, self.reader, self.answerer)

    def explain(
        self, row: Row, sent: Container[str], desired: object = None, fixed: object = None
    ) -> Json:
        """What an explanation adds to the answer for a row that has no problems.

        Args:
            sent: The keys that the row came with, ignored ones included.

        Raises:
            OptionError: `desired` or `fixed` does not suit the tree.
        """
        tree, answer = self._tree, self.answerer.answer(row)
        column = tree.classes.index(answer["prediction"]) if tree.classes else 0
        goal = read_goal(tree, column, desired, fixed, sent)
        baseline, credit = self._shapley.values(row.values, column)
        contributions = {f.name: part for f, part in zip(tree.features, credit, strict=True)}
        found, finished = self._counterfactuals.find(row, goal) if goal else ([], True)
        explanation = {
            "reasons": reasons(tree, row, answer["path"], contributions),
            "baseline": baseline,
            "contributions": contributions,
            "counterfactuals": found,
        }
        if goal and not found and not self._counterfactuals.is_attainable(goal):
            explanation["note"] = _unattainable(tree, goal)
        return explanation if finished else explanation | {"warnings": [*row.warnings, _CUT_SHORT]}


def _unattainable(tree: Tree, goal: Goal) -> str:
    if goal.event is not None or not tree.classes:
        return "No leaf's answer is in the desired range, so no change reaches it."
    label = quote(tree.classes[int(goal.low)])
    fact = f"Every leaf predicts {label}" if goal.outside else f"No leaf predicts {label}"
    note = f"{fact}, so no change alters that."
    if tree.event is None or tree.n_leaves == 1:
        return note
    return (
        f"{note} To see what moves the probability of {quote(tree.classes[tree.event])}, "
        "give 'desired' a 'min' or a 'max' for it."
    )


def explain(
    tree: Tree, row: Mapping[str, Any], *, desired: object, fixed: object, unseen: str
) -> Json:
    """One row's answer and explanation as the service gives them. The row is as for `decide`."""
    explainer = _prepare(tree)
    read = read_row(explainer.reader, row, unseen)
    if isinstance(desired, Mapping):
        desired = {key: json_value(bound) for key, bound in desired.items()}
    explanation = explainer.explain(read, row, json_value(desired), fixed)
    return own_answer(explainer.answerer, read) | explanation


_prepare = lru_cache(maxsize=4)(Explainer)
