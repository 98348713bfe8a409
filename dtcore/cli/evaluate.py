"""`dtcore evaluate`."""

from typing import Any

import click

from dtcore.cli.common import aligned, json_option, note, say, say_json, store_option
from dtcore.cli.describe import score_table, score_text
from dtcore.cli.flags import option_flags, options_from
from dtcore.cli.predict import note_surprises, unseen_option
from dtcore.errors import counted, quote
from dtcore.export.wording import number
from dtcore.model.features import label_text
from dtcore.store import Store, resolve

_CLASS_SCORES = ("precision", "recall", "f1", "auc")
_WIDEST_CONFUSION = 30


@click.command()
@click.argument("model")
@click.argument("data")
@click.option("--weight", metavar="COL", help="The column of weights. Default: each row weighs 1.")
@unseen_option
@option_flags("file")
@store_option
@json_option
def evaluate(
    model: str, data: str, weight: str | None, unseen: str, store: str, as_json: bool, **given: Any
) -> None:
    """Score a tree on a table that holds its target.

    MODEL is a name (its live version), name@3, or a path ending in .json.
    """
    options = options_from(given)
    found = resolve(Store(store), model)

    from dtcore import evaluation
    from dtcore.bulk.answering import Run
    from dtcore.table.batches import read_parts

    run = Run(found.tree, unseen)
    batches = read_parts(
        data,
        evaluation.array_columns(found.tree, weight),
        lambda _, source: evaluation.read_batch(found.tree, weight, source),
        options,
        note,
    )
    report = evaluation.evaluate(run, batches, weight)

    note_surprises(run)
    for sentence in evaluation.remarks(found.tree, report, weight):
        note(sentence)
    if as_json:
        say_json({"model": found.name, "version": found.version} | report)
    elif found.tree.classes:
        say("\n\n".join([_scores(report), _per_class(report), _confusion(report)]))
    else:
        say(_scores(report))


def _scores(report: dict[str, Any]) -> str:
    about = counted(report["rows"], "row")
    if report.get("event") is not None:
        about += f", for the event {quote(report['event'])}"
    if "exposure" in report:
        about += f", per unit of {quote(report['exposure'])}"
    return f"Scores on {about}:\n{score_table(report)}"


def _per_class(report: dict[str, Any]) -> str:
    lines = [
        [
            label_text(each["class"]),
            *(score_text(each[n]) for n in _CLASS_SCORES),
            f"{each['rows']:,}",
        ]
        for each in report["per_class"]
    ]
    return aligned([["class", *_CLASS_SCORES, "rows"], *lines])


def _confusion(report: dict[str, Any]) -> str:
    labels = [label_text(label) for label in report["classes"]]
    if len(labels) > _WIDEST_CONFUSION:
        return "The confusion matrix is too wide to print; --json has it."
    lines = [
        [label, *map(number, counts)]
        for label, counts in zip([*labels, "(other)"], report["confusion"], strict=False)
    ]
    table = aligned([["", *labels], *lines], "  ")
    return f"Confusion matrix (true class down, prediction across):\n{table}"
