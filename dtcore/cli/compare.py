"""`dtcore compare`."""

from typing import Any

import click

from dtcore.cli.changes import changes_text
from dtcore.cli.common import aligned, json_option, note, say, say_json, store_option
from dtcore.cli.describe import SCORES, score_text
from dtcore.cli.flags import option_flags, options_from
from dtcore.cli.predict import note_surprises
from dtcore.errors import quote
from dtcore.store import Store, resolve

_HEADINGS = {
    "differences": "Differences that may break today's callers:",
    "harmless_differences": "Differences that do not stop a promotion:",
}


@click.command()
@click.argument("before", metavar="MODEL")
@click.argument("after", metavar="MODEL")
@click.argument("data")
@option_flags("file")
@store_option
@json_option
def compare(before: str, after: str, data: str, store: str, as_json: bool, **given: Any) -> None:
    """Show which rows change their answer from one tree to another.

    MODEL is a name (its live version), name@3, or a path ending in .json. DATA needs the features
    of both. If it has the target too, both are scored.
    """
    options = options_from(given)
    models = [resolve(Store(store), reference) for reference in (before, after)]
    titles = [
        f"{model.name}@{model.version}" if model.name else reference
        for model, reference in zip(models, (before, after), strict=True)
    ]

    from dtcore.compare.tables import Side, compare_file

    old, new = Side(models[0].tree, models[1].tree), Side(models[1].tree, models[0].tree)
    report = compare_file(old, new, data, options, note)

    for key, model, title, side in zip(
        ("before", "after"), models, titles, (old, new), strict=True
    ):
        report[key] = {"model": model.name, "version": model.version} | report[key]
        note_surprises(side.run, f"{title}: ")
        if report[key]["scores"] is None:
            needs = f"target {quote(model.tree.target.name)}"
            if model.tree.exposure is not None:
                needs += f" and exposure {quote(model.tree.exposure)}"
            note(f"{title}: no scores, as no row has its {needs}.")
    if as_json:
        say_json(report)
    else:
        table = _side_by_side(titles, [report["before"], report["after"]])
        say("\n\n".join([table, *_contract(report), changes_text(report)]))


def _side_by_side(titles: list[str], sides: list[dict[str, Any]]) -> str:
    lines = [["", "before", "after"], ["model", *titles]]
    lines += ([key, *(f"{side[key]:,}" for side in sides)] for key in ("leaves", "depth"))
    scores = [side["scores"] or {} for side in sides]
    if any(scores):
        lines.append(["rows scored", *(f"{each.get('rows', 0):,}" for each in scores)])
    lines += (
        [name, *(score_text(each.get(name)) for each in scores)]
        for name in SCORES
        if any(name in each for each in scores)
    )
    return aligned(lines)


def _contract(report: dict[str, Any]) -> list[str]:
    blocks = [
        "\n  ".join([heading, *report[key]]) for key, heading in _HEADINGS.items() if report[key]
    ]
    return blocks or ["Both take the same input, and give the same kind of answer."]
