"""What to tell whoever trained a tree that has one leaf, or that never predicts its event."""

import math
import shlex
from itertools import count
from typing import NamedTuple

import numpy as np

from dtcore.errors import counted, quote
from dtcore.export.verdicts import RARE, Verdicts, percent, predicts_event
from dtcore.model.features import label_text
from dtcore.model.nodes import ROOT, TIE, is_leaf
from dtcore.model.tree import Tree
from dtcore.options import flag

_MOST_CUTOFFS = 5
_MAY_BAR_A_SPLIT = ("min_samples_leaf", "min_weight_fraction_leaf", "min_impurity_decrease")


class Capture(NamedTuple):
    """The leaves that would predict the event from a cutoff up, by their training rows."""

    cutoff: float
    leaves: int
    share_of_rows: float
    share_of_events: float
    rate: float


def advice(tree: Tree) -> list[str]:
    """Paragraphs for the tree's trainer. There are none if the tree is of use as it is."""
    missed = None if predicts_event(tree) else tree.event
    if tree.n_leaves > 1:
        return [] if missed is None else [_never_predicted(tree, missed)]
    never = "" if missed is None else f" No leaf predicts {quote(tree.classes[missed])}."
    return [f"The tree is one leaf, so every row gets one answer.{never}\n{_cause(tree)}"]


def captures(tree: Tree, event: int) -> list[Capture]:
    """One for each cutoff that parts the leaves, from the highest down."""
    leaves = np.flatnonzero(is_leaf(tree.nodes) & (tree.stats.weight > 0))
    leaves = leaves[np.argsort(-tree.stats.value[leaves, event])]
    risks, counts = tree.stats.value[leaves, event], Verdicts(tree).counts[leaves]
    rows, events = counts.sum(axis=1).cumsum(), counts[:, event].cumsum()
    ends = np.flatnonzero(-np.diff(risks) > 4 * TIE).tolist() if events[-1] else []
    return [
        Capture(
            _round_cutoff(float(risks[at + 1]), float(risks[at])),
            at + 1,
            float(rows[at] / rows[-1]),
            float(events[at] / events[-1]),
            float(events[at] / rows[at]),
        )
        for at in ends
    ]


def _round_cutoff(below: float, least: float) -> float:
    """The probability of fewest digits that `least` reaches and `below` does not."""
    rounded = (math.floor((least + TIE / 2) * 10.0**n) / 10.0**n for n in count(1))
    return next(cutoff for cutoff in rounded if cutoff > below + 2 * TIE)


def _never_predicted(tree: Tree, event: int) -> str:
    label = tree.classes[event]
    has_cutoff = tree.cutoff is not None and tree.cutoff[0] == event
    why = "none reaches the cutoff" if has_cutoff else "it is nowhere the likeliest class"
    opening = f"No leaf predicts {quote(label)}: {why}."
    if not (found := captures(tree, event)):
        return f"{opening} Nor do the leaves differ in its probability, so no --cutoff parts them."
    # Here the share of events is furthest ahead of the share of rows, as in the KS statistic.
    best = max(range(len(found)), key=lambda i: found[i].share_of_events - found[i].share_of_rows)
    shown = np.unique(np.linspace(0, best, _MOST_CUTOFFS).round().astype(int))
    basis = "by the weight of their training rows" if Verdicts(tree).weighted else "in training"
    option = shlex.quote(f"{label_text(label)}={found[best].cutoff}")
    return "\n".join(
        [
            f"{opening} The probabilities still rank the rows.",
            f"What the riskiest leaves capture, {basis}:",
            *(f"  {_capture_text(found[at])}" for at in shown),
            f"To predict it from such a probability up, train with --cutoff {option}",
        ]
    )


def _capture_text(capture: Capture) -> str:
    return (
        f"{counted(capture.leaves, 'leaf', 'leaves')} with a probability from {capture.cutoff}: "
        f"{percent(capture.share_of_rows)} of rows, {percent(capture.share_of_events)} of events, "
        f"rate {percent(capture.rate)}"
    )


def _cause(tree: Tree) -> str:
    """Why a tree has no split, and what to try."""
    made, stats = tree.provenance, tree.stats
    if np.count_nonzero(stats.counts[ROOT]) == 1 if tree.classes else not stats.std[ROOT]:
        return "The target is the same in every training row. Check --target."
    if not tree.features:
        return "No column is left as a feature. See why each was left out."
    if limit := _binding_limit(tree):
        return f"{limit} allows no split. Loosen it, or leave it out."
    if made.options.get("ccp_alpha"):
        return f"No split was worth {_given(tree, 'ccp_alpha')}. Lower it, or leave it out."
    limits = " and ".join(_given(tree, name) for name in _MAY_BAR_A_SPLIT if name in made.options)
    by_errors = made.prune != "none" and made.method.get("risk") != "impurity"
    if made.algorithm != "auto" and by_errors and (rare := _rare_class(tree)):
        cause = (
            f"Pruning ({made.prune}) goes by misclassification, and {rare} is too rare for a split "
            "to lower that.\nTry --algorithm auto, which ranks risk; or --class-weight balanced; "
            "or --prune none --max-depth 3."
        )
    else:
        cause = f"{_no_signal(tree)} Try more rows or other features."
    return f"{limits} may have barred every split. If not: {cause}" if limits else cause


def _no_signal(tree: Tree) -> str:
    made = tree.provenance
    if made.algorithm == "auto":
        teacher = str(made.method.get("teacher", ""))
        if not teacher.startswith("none; "):
            return f"No split was worth a further leaf, even as taught by {teacher}."
        reason = teacher.removeprefix("none; ")
        return f"No split stands out from noise (there was no teacher: {reason})."
    if made.prune == "none":
        return "No split of any feature improves on it."
    return (
        f"No split survived pruning ({made.prune}), so the features show no signal; "
        "--prune none --max-depth 3 gives the splits that there are."
    )


def _binding_limit(tree: Tree) -> str | None:
    """A limit under which no table of this size and impurity could be split."""
    rows, options = tree.provenance.rows, tree.provenance.options

    def in_rows(limit: float) -> float:
        return limit * rows if isinstance(limit, float) else limit

    binds = {
        "max_depth": options.get("max_depth") == 0,
        "max_leaves": options.get("max_leaves") == 1,
        "min_samples_leaf": 2 * in_rows(options.get("min_samples_leaf", 0)) > rows,
        "min_samples_split": in_rows(options.get("min_samples_split", 0)) > rows,
        "min_impurity": options.get("min_impurity", 0) > tree.stats.impurity[ROOT],
    }
    return next((_given(tree, name) for name, bars in binds.items() if bars), None)


def _given(tree: Tree, option: str) -> str:
    return f"{flag(option)} {tree.provenance.options[option]}"


def _rare_class(tree: Tree) -> str | None:
    """In words, what there is besides a class that outweighs all others by far."""
    counts = tree.stats.counts[ROOT]
    if not tree.classes or (rest := 1 - counts.max() / counts.sum()) >= RARE:
        return None
    if len(counts) == 2:
        return f"class {quote(tree.classes[counts.argmin()])} ({percent(rest)})"
    return f"every class but {quote(tree.classes[counts.argmax()])} ({percent(rest)} together)"
