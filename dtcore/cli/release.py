"""`dtcore versions`, `promote`, `rollback`, `end-trial`, `retire` and `default`."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import click

from dtcore.cli.common import aligned, json_option, note, note_option, say, say_json, store_option
from dtcore.cli.describe import score_source, score_text
from dtcore.errors import quote
from dtcore.store import Change, Store
from dtcore.store.reference import name_and_version
from dtcore.store.report import model_report, store_report

_expect_option = click.option(
    "--expect", metavar="N", type=click.INT, help="Change nothing unless version N is live."
)


def _change_options(command: Callable[..., None]) -> Callable[..., None]:
    """The flags of every command that changes a release."""
    return _expect_option(note_option(store_option(json_option(command))))


@click.command()
@click.argument("name", required=False)
@store_option
@json_option
def versions(name: str | None, store: str, as_json: bool) -> None:
    """List the models, or one model's versions and history."""
    opened = Store(store)
    report = store_report(opened) if name is None else model_report(opened, name)
    if as_json:
        say_json(report)
    elif name is not None:
        _say_model(report)
    elif report["models"]:
        _say_models(report["models"])
    else:
        note(f"There are no models in {opened.location}. Publish one with: dtcore train")


def _percentage(text: str) -> float:
    try:
        return float(text.removesuffix("%"))
    except ValueError:
        raise ValueError(f"{quote(text)} is not a percentage, such as 10 or 2.5.") from None


@click.command()
@click.argument("name")
@click.argument("version", type=click.INT, required=False)
@click.option(
    "--canary",
    metavar="PERCENT",
    type=_percentage,
    help="Only let it answer this share of requests, such as 10.",
)
@click.option("--shadow", is_flag=True, help="Only let it score each request, unseen by callers.")
@click.option("--force", is_flag=True, help="Even if it breaks callers or scores badly.")
@_change_options
def promote(name: str, version: int | None, store: str, as_json: bool, **how: Any) -> None:
    """Make a version live, or put it on trial beside the live one.

    NAME@VERSION will do as well.
    """
    if version is None:
        name, version = name_and_version(name)
    if version is None:
        raise click.UsageError(f"Name the version too, as in: dtcore promote {name} 2")
    _say_change(Store(store).promote(name, version, **how), as_json)


@click.command()
@click.argument("name")
@_change_options
def rollback(name: str, store: str, as_json: bool, **how: Any) -> None:
    """End a trial, or else return to the version that was live before."""
    _say_change(Store(store).rollback(name, **how), as_json)


@click.command("end-trial")
@click.argument("name")
@_change_options
def end_trial(name: str, store: str, as_json: bool, **how: Any) -> None:
    """End a canary or shadow, and never do more."""
    change = Store(store).end_trial(name, **how)
    _say_change(change, as_json)
    if not change.ended:
        note("No version was on trial.")


@click.command()
@click.argument("name")
@_change_options
def retire(name: str, store: str, as_json: bool, **how: Any) -> None:
    """Withdraw a model from every server, and keep its files."""
    _say_change(Store(store).retire(name, **how), as_json)
    note(f"To bring it back: dtcore promote {name} VERSION")


@click.command()
@click.argument("name", required=False)
@store_option
@json_option
def default(name: str | None, store: str, as_json: bool) -> None:
    """Show or set the model for requests that name none."""
    opened = Store(store)
    if name is not None:
        opened.set_default(name)
    name = name or opened.default()
    if as_json:
        say_json({"default": name})
    elif name:
        say(name)
    else:
        note(f"No model in {opened.location} is live. Publish one with: dtcore train")


def _say_change(change: Change, as_json: bool) -> None:
    if as_json:
        say_json(asdict(change))
    else:
        say(f"{change.model}: {_outcome(change)}")
    if change.differences:
        note("\n  ".join(["This may break today's callers:", *change.differences]))
    for warning in change.warnings:
        note(warning)


def _outcome(change: Change) -> str:
    displaced = f", in place of version {change.was}" if change.was else ""
    text = "stays live." if change.was == change.live else f"is live{displaced}."
    text = f"version {change.live} {text}" if change.live else "no version is live."
    if change.ended:
        text += f" The trial of version {change.ended.version} is over."
    if change.candidate:
        text += f" Version {change.candidate.version} is {change.candidate}."
    return text


def _say_models(models: list[dict[str, Any]]) -> None:
    rows = [
        [
            m["name"],
            m["live"] or ("retired" if "retired" in m else "-"),
            max(m["versions"], default="-"),
            len(m["versions"]),
        ]
        for m in models
    ]
    say(aligned([["model", "live", "latest", "versions"], *rows]))
    for model in models:
        if candidate := model["candidate"]:
            say(f"{model['name']}: version {candidate.version} is {candidate}.")
    _note_problems(models)


def _say_model(report: dict[str, Any]) -> None:
    candidate = report["candidate"]
    roles = {report["live"]: "live"}
    if candidate:
        roles[candidate.version] = _with_share(candidate.role, candidate.percent)
    rows = [[v["version"], roles.get(v["version"], ""), *_summary(v)] for v in report["versions"]]
    say(aligned([["version", "", "algorithm", "rows", "leaves", "scores"], *rows]))
    if report["history"]:
        events = [
            [
                f"{event['time']:%Y-%m-%d %H:%M:%S}",
                _with_share(event["action"], event.get("percent")),
                *(event.get(key, "") for key in ("version", "by", "note")),
            ]
            for event in report["history"]
        ]
        say("\n" + aligned([["time (UTC)", "action", "version", "by", "note"], *events]))
    if "retired" in report:
        say("\nThe model is retired. A promotion brings it back.")
    elif candidate:
        say(f"\nA rollback ends the trial of version {candidate.version}.")
    elif report["rollback_to"]:
        say(f"\nA rollback goes to version {report['rollback_to']}.")
    _note_problems([report, *report["versions"]])


def _with_share(word: str, percent: float | None) -> str:
    return f"{word} {percent:g}%" if percent else word


def _summary(version: dict[str, Any]) -> list[str]:
    if "problem" in version:
        return ["(broken)", "", "", ""]
    scores = ", ".join(f"{name} {score_text(score)}" for name, score in version["scores"].items())
    if scores:
        scores += f" (from {score_source(version['scoring'])})"
    return [version["algorithm"], f"{version['rows']:,}", f"{version['leaves']:,}", scores]


def _note_problems(entries: list[dict[str, Any]]) -> None:
    for entry in entries:
        if "problem" in entry:
            note(entry["problem"])
