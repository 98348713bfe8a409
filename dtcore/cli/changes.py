"""The report of `dtcore.compare.Changes` in words, for `compare` and `replay --against`."""

from collections.abc import Mapping
from typing import Any

from dtcore.errors import counted
from dtcore.export.printable import printable
from dtcore.export.wording import number
from dtcore.model.features import Label, label_text


def changes_text(report: Mapping[str, Any]) -> str:
    """How many rows change, by how much, and the largest groups with both their rules."""
    n_rows, n_changed = report["rows"], report["changed"]
    if not n_changed:
        return f"No answer changes in {counted(n_rows, 'row')}."
    summary = (
        f"The answer changes for {n_changed:,} of {counted(n_rows, 'row')} "
        f"({_percent(report['changed_share'])})."
    )
    for move in report["moves"] if len(report["groups"]) > 1 else ():
        labels = f"{label_text(move['before'])} -> {label_text(move['after'])}"
        summary += f"\n  {printable(labels)}: {move['rows']:,}"
    if shift := report["shift"]:
        summary += (
            f"\nAnswers move by {number(shift['mean_absolute'])} on average and by "
            f"{number(shift['largest'])} at most. Their mean "
            f"{'falls' if shift['mean'] < 0 else 'rises'} by {number(abs(shift['mean']))}."
        )
    blocks = [summary, *map(_group, report["groups"])]
    if n_groups := report["omitted_groups"]:
        n_left = n_changed - sum(group["rows"] for group in report["groups"])
        blocks.append(f"And {counted(n_left, 'row')} in {counted(n_groups, 'more group')}.")
    return "\n\n".join(blocks)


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
