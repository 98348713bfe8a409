"""`dtcore versions`, `promote` and `rollback`."""

from dataclasses import asdict
from typing import Any

import click

from dtcore.cli.common import aligned, json_option, note, say, say_json, store_option
from dtcore.store import Change, Store
from dtcore.store.report import model_report, store_report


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


@click.command()
@click.argument("name")
@click.argument("version", type=click.INT)
@click.option("--force", is_flag=True, help="Even if it would break today's callers.")
@store_option
@json_option
def promote(name: str, version: int, force: bool, store: str, as_json: bool) -> None:
    """Make a version live."""
    _say_change(Store(store).promote(name, version, force=force), as_json)


@click.command()
@click.argument("name")
@store_option
@json_option
def rollback(name: str, store: str, as_json: bool) -> None:
    """Return to the version that was live before."""
    _say_change(Store(store).rollback(name), as_json)


def _say_change(change: Change, as_json: bool) -> None:
    if as_json:
        say_json(asdict(change))
    elif change.was == change.live:
        say(f"{change.model}: version {change.live} stays live.")
    else:
        displaced = f", in place of version {change.was}" if change.was else ""
        say(f"{change.model}: version {change.live} is live{displaced}.")
    if change.differences:
        note("\n  ".join(["This may break today's callers:", *change.differences]))


def _say_models(models: list[dict[str, Any]]) -> None:
    rows = [
        [m["name"], m["live"] or "-", max(m["versions"], default="-"), len(m["versions"])]
        for m in models
    ]
    say(aligned([["model", "live", "latest", "versions"], *rows]))
    _note_problems(models)


def _say_model(report: dict[str, Any]) -> None:
    rows = [[v["version"], "live" if v["live"] else "", *_summary(v)] for v in report["versions"]]
    say(aligned([["version", "", "algorithm", "rows", "leaves", "scores"], *rows]))
    if report["history"]:
        events = [
            [f"{event['time']:%Y-%m-%d %H:%M:%S}", event["action"], event["version"]]
            for event in report["history"]
        ]
        say("\n" + aligned([["time (UTC)", "action", "version"], *events]))
    if report["rollback_to"]:
        say(f"\nA rollback goes to version {report['rollback_to']}.")
    _note_problems([report, *report["versions"]])


def _summary(version: dict[str, Any]) -> list[str]:
    if "problem" in version:
        return ["(broken)", "", "", ""]
    scores = ", ".join(f"{name} {score:.4g}" for name, score in version["scores"].items())
    return [version["algorithm"], f"{version['rows']:,}", f"{version['leaves']:,}", scores]


def _note_problems(entries: list[dict[str, Any]]) -> None:
    for entry in entries:
        if "problem" in entry:
            note(entry["problem"])
