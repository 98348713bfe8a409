"""The report of `dtcore.compare.Changes` in words, for `compare` and `replay --against`."""

from collections.abc import Mapping
from typing import Any

from dtcore.errors import counted, quote
from dtcore.export.printable import printable
from dtcore.export.wording import number
from dtcore.model.features import Label, label_text
from dtcore.model.nodes import TIE


def changes_text(report: Mapping[str, Any]) -> str:
    """How many rows change, by how much, and the largest groups with both their rules."""
    n_rows, n_changed = report["rows"], report["changed"]
    risk = ""
    if (shift := report["probability_shift"]) and shift["largest"]:
        risk = _shift_text(f"Probabilities of {quote(shift['event'])}", shift)
    if not n_changed:
        unchanged = "predicted class" if risk else "answer"
        return f"No {unchanged} changes in {counted(n_rows, 'row')}.{risk}"
    summary = (
        f"The answer changes for {n_changed:,} of {counted(n_rows, 'row')} "
        f"({_percent(report['changed_share'])})."
    )
    for move in report["moves"] if len(report["groups"]) > 1 else ():
        labels = f"{label_text(move['before'])} -> {label_text(move['after'])}"
        summary += f"\n  {printable(labels)}: {move['rows']:,}"
    if shift := report["shift"]:
        summary += _shift_text("Answers", shift)
    blocks = [summary + risk, *map(_group, report["groups"])]
    if n_groups := report["omitted_groups"]:
        n_left = n_changed - sum(group["rows"] for group in report["groups"])
        blocks.append(f"And {counted(n_left, 'row')} in {counted(n_groups, 'more group')}.")
    return "\n\n".join(blocks)


def _shift_text(subject: str, shift: Mapping[str, float]) -> str:
    """A further line. Moves that cancel out leave only rounding in the mean."""
    mean, typical = shift["mean"], shift["mean_absolute"]
    trend = f"{'falls' if mean < 0 else 'rises'} by {number(abs(mean))}"
    return (
        f"\n{subject} move by {number(typical)} on average and by {number(shift['largest'])} "
        f"at most. Their mean {trend if abs(mean) > TIE * typical else 'stays the same'}."
    )


def _group(group: Mapping[str, Any]) -> str:
    old, new = group["before"]["prediction"], group["after"]["prediction"]
    # Numbers that round alike are given in full, or they would not seem to change.
    move = map(label_text if _short(old) == _short(new) else _short, (old, new))
    lines = [f"{counted(group['rows'], 'row')} ({_percent(group['share'])}): {' -> '.join(move)}"]
    for side in ("before", "after"):
        first, *others = group[side]["rule"] or ["always"]
        lines += [f"  {side:<6}  {first}", *(f"{'and':>8}  {other}" for other in others)]
        lines[-1] += f"  [node {group[side]['leaf']}]"
    return "\n".join(map(printable, lines))


def _short(prediction: Label) -> str:
    return number(prediction) if isinstance(prediction, float) else label_text(prediction)


def _percent(share: float) -> str:
    """Never 0% for some rows, nor 100% for less than all."""
    if share < 0.001:
        return "under 0.1%"
    return "over 99.9%" if 0.999 < share < 1 else f"{share:.1%}"
