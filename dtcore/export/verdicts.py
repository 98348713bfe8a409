"""What each node answers and on what evidence, worded once for text, pictures and the web page."""

import math
from functools import cached_property

import numpy as np

from dtcore.errors import counted
from dtcore.export.wording import number, prediction
from dtcore.model.features import Label, label_text
from dtcore.model.nodes import ROOT, Floats, is_leaf
from dtcore.model.tree import Tree

RARE = 0.25
"""A class with a smaller share of the rows is seldom the likeliest, even in a risky leaf."""

_VISIBLE = 0.01  # of a mean, or of the target's spread if that is less
_ROUNDING = 1e-6  # of a count of rows


def percent(share: float) -> str:
    """To a tenth of a point, and further if that leaves under two digits to 0% or 100%."""
    margin = 100 * min(share, 1 - share)
    decimals = 1 - math.floor(math.log10(margin)) if 1e-8 < margin < 1 else 1
    return f"{share:.{decimals}%}"


def predicts_event(tree: Tree) -> bool:
    """Whether the event is the answer of any leaf."""
    values = tree.stats.value[is_leaf(tree.nodes)]
    return tree.event is not None and tree.event in tree.choose_classes(values)


def roles(tree: Tree) -> dict[str, Label | None]:
    """The event, the exposure and the id column, as JSON names them."""
    return {"event": tree.event_label, "exposure": tree.exposure, "row_id": tree.row_id}


class Verdicts:
    """The words for one tree's nodes.

    Attributes:
        counts: (n_nodes, n_classes) training rows of each class or, if `weighted`, their weight.
    """

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        rows = _rows_by_class(tree) if tree.classes else None
        self.weighted = rows is None if tree.classes else "weight" in tree.provenance.options
        self.counts = tree.stats.counts if rows is None else rows

    @cached_property
    def by_rate(self) -> bool:
        """Whether leaves differ by the event's rate far more than by their class."""
        if (event := self._tree.event) is None:
            return False
        is_rare = self.counts[ROOT, event] < RARE * self.counts[ROOT].sum()
        return bool(is_rare) or not predicts_event(self._tree)

    def answer(self, node: int) -> str:
        """The class or the number."""
        tree, predicted = self._tree, prediction(self._tree, node)
        if tree.classes:
            return label_text(predicted)
        unit = "" if tree.exposure is None else f" per unit of {tree.exposure}"
        return number(float(predicted)) + unit

    def evidence(self, node: int) -> list[str]:
        """Such as ["92%, 140 rows"], or ["bad 3.1% (12 of 387)", "estimate 3.4%"]."""
        tree, stats = self._tree, self._tree.stats
        value, rows = stats.value[node], counted(float(stats.samples[node]), "row")
        if tree.event is not None:
            return self._event_rate(node, tree.event)
        if tree.classes:
            chosen = tree.choose_classes(value[None])[0]
            return [f"{value[chosen]:.0%}, {rows}" if tree.nodes.share[node] else "no rows"]
        if tree.provenance.criterion == "quantile":
            return [f"{tree.loss.quantile:g} quantile, {rows}"]
        mean = float(value[0] if tree.means is None else tree.means[node])
        is_near = abs(mean - value[0]) <= _VISIBLE * min(abs(mean), stats.std[ROOT])
        shown = f"observed {'mean' if tree.exposure is None else 'rate'} {number(mean)}"
        observed = [] if is_near or number(mean) == number(value[0]) else [shown]
        if tree.exposure is None or tree.loss.quantile is not None:  # a median gives no total
            return [f"± {number(stats.std[node])}, {rows}", *observed]
        exposure = float(stats.weight[node])
        total = f"{'weighted ' * self.weighted}total {number(mean * exposure)}"
        return [total, f"exposure {number(exposure)}, {rows}", *observed]

    def line(self, node: int) -> str:
        """Such as "repaid (92%, 140 rows)", or "good; bad 3.1% (12 of 387)"."""
        answer, evidence = self.answer(node), ", ".join(self.evidence(node))
        return f"{answer} ({evidence})" if self._tree.event is None else f"{answer}; {evidence}"

    def key(self) -> str:
        """What the figures are, to end the sentence "Each card gives"."""
        tree = self._tree
        if tree.event is not None:
            event = self._event_name(tree.event)
            return f"the rate of {event} in training, and any other estimate"
        if tree.classes:
            return "the answer's probability and its training rows"
        if tree.provenance.criterion == "quantile":
            return f"the {tree.loss.quantile:g} quantile and its training rows"
        if tree.exposure is None or tree.loss.quantile is not None:
            return "the answer, its standard deviation and its training rows"
        return "the rate, and its training rows with their total and their exposure"

    def _event_name(self, event: int) -> str:
        """A bare 1 or true would say nothing, and run into the figures after it."""
        tree, text = self._tree, label_text(self._tree.classes[event])
        is_word = isinstance(tree.classes[event], str) and not text.isdigit()
        return text if is_word else f"{tree.target.name}={text}"

    def _event_rate(self, node: int, event: int) -> list[str]:
        tree = self._tree
        name, estimate = self._event_name(event), percent(tree.stats.value[node, event])
        events, total = float(self.counts[node, event]), float(self.counts[node].sum())
        if not total:
            return [f"{name} {estimate} (no rows)"]
        rate = percent(events / total)
        if self.weighted:
            rows = counted(float(tree.stats.samples[node]), "row")
            parts = [f"{name} {rate} ({_amount(events)} of {_amount(total)} by weight)", rows]
        else:
            parts = [f"{name} {rate} ({_amount(events)} of {_amount(total)})"]
        kind = "class-weighted " * ("class_weight" in tree.provenance.options)
        return parts if estimate == rate else [*parts, f"{kind}estimate {estimate}"]


def _amount(count: float) -> str:
    """Rows or weight. A row that ID3 or C4.5 divided among branches counts in part."""
    return f"{count:,.1f}".removesuffix(".0") if count >= 1 else f"{count:.2g}"


def _rows_by_class(tree: Tree) -> Floats | None:
    """Each node's training rows of each class, or None if weights hide them."""
    stats, options = tree.stats, tree.provenance.options
    if "weight" in options:
        return None
    if "class_weight" not in options:
        return stats.counts if _close(stats.weight, stats.samples) else None
    # Class weights multiply each class's rows by one factor, which the nodes' rows give away.
    rows_per_weight, _, rank, _ = np.linalg.lstsq(stats.counts, stats.samples)
    rows: Floats = stats.counts * rows_per_weight
    is_exact = _close(rows.sum(axis=1), stats.samples) and _close(rows[ROOT], rows[ROOT].round())
    return rows if is_exact and rank == np.count_nonzero(stats.counts[ROOT]) else None


def _close(first: Floats, second: Floats) -> bool:
    return bool(np.allclose(first, second, rtol=1e-9, atol=_ROUNDING))
