"""What `train` and `show` say about a tree."""

import math
from collections.abc import Mapping
from typing import Any

from dtcore.cli.common import aligned
from dtcore.errors import counted
from dtcore.export.verdicts import Verdicts, roles
from dtcore.export.wording import category, number
from dtcore.model.features import Feature
from dtcore.model.nodes import ROOT
from dtcore.model.tree import Tree
from dtcore.options import flag

SCORES = ("auc", "gini", "ks", "d2", "accuracy", "log_loss", "brier", "r2", "rmse", "mae")
_MOST_CATEGORIES = 5
_MOST_FEATURES = 60
_LONGEST_LABEL = 30
_MEANINGS = {"auc": "chance: 0.5", "d2": "the share of deviance explained"}


def facts(tree: Tree) -> dict[str, Any]:
    """The members that the commands' JSON shares."""
    made = tree.provenance
    return {
        "task": tree.task.value,
        "target": tree.target.name,
        "classes": list(tree.classes),
        **roles(tree),
        "algorithm": made.algorithm,
        "prune": made.prune,
        "criterion": made.criterion,
        "options": made.options,
        "method": made.method,
        "class_weighted": "class_weight" in made.options,
        "rows": made.rows,
        "leaves": tree.n_leaves,
        "nodes": tree.n_nodes,
        "depth": tree.depth,
        "features": [feature.summary() for feature in tree.features],
        "ignored": made.ignored,
        "importances": tree.importances,
        "surrogate_only": _surrogate_only(tree),
        "scores": made.scores,
        "scoring": made.scoring,
    }


def headline(tree: Tree) -> str:
    """The task, and how the tree was made."""
    made, target = tree.provenance, tree.target
    unit = "" if tree.exposure is None else f" per unit of {tree.exposure}"
    size = f"{counted(tree.n_leaves, 'leaf', 'leaves')}, depth {tree.depth}"
    lines = [
        ["Task", f"{tree.task} of {target.name} ({_values(target)}{unit})"],
        *_roles(tree),
        ["Tree", f"{size}, from {made.rows:,} rows"],
        ["Method", f"{made.algorithm}, criterion {made.criterion}, pruning {made.prune}"],
    ]
    if made.method:
        found = (f"{name.replace('_', ' ')}: {_plain(v)}" for name, v in made.method.items())
        lines.append(["", ", ".join(found)])
    if made.options:
        flags = (flag(k) + ("" if v is True else f" {_plain(v)}") for k, v in made.options.items())
        lines.append(["Options", " ".join(flags)])
    if "class_weight" in made.options:
        lines.append(["Note", "The probabilities are class-weighted; the scores are not."])
    return aligned(lines)


def columns(tree: Tree) -> str:
    """The features, and the columns that were left out."""
    surrogate_only, shown = set(_surrogate_only(tree)), list(tree.features)
    if len(shown) > _MOST_FEATURES:
        shown = sorted(shown, key=lambda f: -tree.importances[f.name])[:_MOST_FEATURES]
    rows = [["feature", "kind", "missing", "importance", "values"]]
    for feature in shown:
        share = tree.importances[feature.name]
        use = (
            "surrogate only" if feature.name in surrogate_only else f"{share:.3f}" if share else "-"
        )
        missing = f"{feature.n_missing:,}" if feature.n_missing else "-"
        rows.append([feature.name, feature.kind.value, missing, use, _values(feature)])
    text = aligned(rows)
    if rest := len(tree.features) - len(shown):
        text += f"\n... and {rest:,} less important; --json lists all"
    if ignored := tree.provenance.ignored:
        text += "\n\n" + aligned(
            [["left out", "why"], *([c["name"], c["reason"]] for c in ignored)]
        )
    return text


def scores(tree: Tree) -> str:
    """The scores beside what guessing would get, and how they were measured."""
    found = tree.provenance.scores
    if not found:
        return "Not scored."
    return f"Scores from {score_source(tree.provenance.scoring)}:\n{score_table(found)}"


def score_table(found: Mapping[str, Any]) -> str:
    """Each of `SCORES` that is there, with what it means or what guessing would get."""
    guesses = {"accuracy": "the commonest class", "rmse": "the mean"}
    remarks = _MEANINGS | {
        name: f"always guessing {guess}: {score_text(found[f'baseline_{name}'])}"
        for name, guess in guesses.items()
        if f"baseline_{name}" in found
    }
    shown = [name for name in SCORES if name in found]
    return aligned([[name, score_text(found[name]), remarks.get(name, "")] for name in shown], "  ")


def score_text(score: float | None) -> str:
    """A dash stands for a score that is not defined."""
    return number(score) if score is not None and math.isfinite(score) else "-"


def score_source(scoring: dict[str, Any]) -> str:
    """How scores were measured, to follow the word "from"."""
    if "folds" in scoring:
        return f"{scoring['folds']}-fold cross-validation{_grouping(scoring)}"
    if scoring.keys() >= {"time", "from", "rows"}:
        latest = f"the latest {counted(scoring['rows'], 'row')}"
        start = f"{scoring['time']} >= {scoring['from']}"
        return f"{latest}, where {start}, by a tree trained on the earlier ones{_overlap(scoring)}"
    if (use := scoring.get("method")) in ("training", "pruning"):
        return f"the {use} rows, which flatter the tree"
    return "the test rows"


def _grouping(scoring: dict[str, Any]) -> str:
    if "groups" not in scoring:
        return ""
    kind = "identical rows" if scoring.get("group") is None else scoring["group"]
    return f", with each of {counted(scoring['groups'], 'group')} of {kind} in one fold"


def _overlap(scoring: dict[str, Any]) -> str:
    if not (n_rows := scoring.get("rows_of_earlier_groups")):
        return ""
    shared = scoring.get("group") or "values"
    return f"; it had seen the {shared} of {counted(n_rows, 'row')}, which may flatter it"


def _roles(tree: Tree) -> list[list[str]]:
    """What the answers are about, and what identifies a row."""
    lines = []
    if tree.event is not None:
        lines.append(["Event", Verdicts(tree).evidence(ROOT)[0]])
    if tree.exposure is not None:
        lines.append(["Exposure", f"{tree.exposure}; each prediction is per unit of it"])
    if tree.provenance.criterion == "quantile":
        lines.append(["Quantile", f"{tree.loss.quantile:g}"])
    if tree.row_id is not None:
        lines.append(["Id", f"{tree.row_id}; answers repeat it as row_id"])
    return lines


def _surrogate_only(tree: Tree) -> list[str]:
    """The features that no node tests itself, but that stand in for a missing value."""
    nodes = tree.nodes
    own = nodes.split_start[:-1][nodes.split_start[:-1] < nodes.split_start[1:]]
    only = set(nodes.feature.tolist()) - set(nodes.feature[own].tolist())
    return [tree.features[at].name for at in sorted(only)]


def _values(feature: Feature) -> str:
    if feature.open:
        return "any"
    if feature.nominal:
        labels = ", ".join(_cut(category(c)) for c in feature.categories[:_MOST_CATEGORIES])
        rest = len(feature.categories) - _MOST_CATEGORIES
        return f"{labels} and {rest:,} more" if rest > 0 else labels
    if feature.low is None or feature.high is None:
        return "none"
    return f"{_plain(feature.decode(feature.low))} to {_plain(feature.decode(feature.high))}"


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 3]}..."


def _plain(value: Any) -> str:
    if isinstance(value, dict):
        return ",".join(f"{key}={_plain(each)}" for key, each in value.items())
    if isinstance(value, list | tuple):
        return ",".join(map(_plain, value))
    return f"{value:.6g}" if isinstance(value, float) else str(value)
