"""`dtcore replay`."""

from collections.abc import Iterator
from pathlib import Path

import click
import orjson

from dtcore.cli.changes import changes_text
from dtcore.cli.common import aligned, json_option, note, say, say_json, store_option
from dtcore.decisions.against import Against
from dtcore.decisions.decider import Replayed
from dtcore.decisions.reading import Line, read_log
from dtcore.decisions.replay import Replay
from dtcore.errors import DataError, counted, quote
from dtcore.export.printable import printable
from dtcore.export.steps import step_text
from dtcore.model.answers import Json
from dtcore.model.features import label_text
from dtcore.store import Store, resolve


@click.command()
@click.argument("log", type=click.Path(path_type=Path))
@click.option("--against", metavar="MODEL", help="Show what this model would have changed.")
@click.option("--id", "wanted", metavar="ID", help="Show those with this id, request_id or row_id.")
@store_option
@json_option
def replay(log: Path, against: str | None, wanted: str | None, store: str, as_json: bool) -> None:
    """Make logged decisions again. Exits 1 if one comes out otherwise.

    LOG is the folder given to dtserve --decision-log, or one of its files.
    """
    models = Store(store)
    other = None if against is None else Against(resolve(models, against))
    checks, found = Replay(models), []
    for line in read_log(log) if wanted is None else _with_id(log, wanted):
        replayed = checks.check(line)
        if replayed and other:
            other.add(replayed)
        if wanted is not None:
            found.append(_found(line, replayed))
    report = checks.report()
    if wanted is not None:
        report["found"] = found
    if other:
        report["against"] = other.report()
    for place in report["torn"]:
        note(
            f"{_place(place)} is unfinished and was passed over. A worker was killed, or is still "
            "writing; it had not answered that request."
        )
    if as_json:
        say_json(report)
    else:
        comparisons = (_comparison(each, str(against)) for each in report.get("against", ()))
        say("\n\n".join([*map(_decision, found), _summary(report), *comparisons]))
    click.get_current_context().exit(1 if report["failed"] else 0)


def _with_id(log: Path, wanted: str) -> Iterator[Line]:
    found = False
    for line in read_log(log):
        if line.decision is None:
            note(f"{_place(line.place())} was passed over. {line.fault}")
        elif wanted in line.decision.names():
            found = True
            yield line
    if not found:
        raise DataError(f"No decision in {log} has the id, request_id or row_id {quote(wanted)}.")


def _found(line: Line, replayed: Replayed | None) -> Json:
    """The line's own keys and, if it was reproduced, its path."""
    assert line.decision
    logged = line.decision._asdict()
    answer: Json = logged.pop("answer")
    if replayed:
        answer = replayed.decider.answer(line.decision, explain=True) | answer
    return line.place() | logged | answer | {"reproduced": replayed is not None}


def _decision(found: Json) -> str:
    facts = [
        ("time", found["time"]),
        ("request", f"{found['request_id']}, row {found['row']}"),
        *([("row_id", found["row_id"])] if "row_id" in found else []),
        ("model", f"{found['model']}, version {found['version']} ({found['role']})"),
        ("logged in", _place(found)),
        *((key, _json(found.get(key))) for key in ("options", "features")),
        ("prediction", f"{label_text(found.get('prediction', ''))} (leaf {found.get('leaf')})"),
        *((key, _json(found[key])) for key in ("probabilities", "std") if key in found),
    ]
    for number, step in enumerate(found.get("path", ())):
        value = "" if step["value"] is None else f"  [{label_text(step['value'])}]"
        facts.append(("" if number else "path", step_text(step) + value))
    return f"Decision {printable(found['id'])}\n{aligned(facts, '  ')}"


def _summary(report: Json) -> str:
    lines = [f"Reproduced {report['reproduced']:,} of {counted(report['decisions'], 'decision')}."]
    lines += (
        f"  {each['model']}@{each['version']}: {each['reproduced']:,}"
        for each in report["versions"]
    )
    if report["failed"]:
        lines.append(f"Not reproduced: {report['failed']:,}.")
        lines += (f"  {_place(each)}: {each['reason']}" for each in report["failures"])
        if n_more := report["failed"] - len(report["failures"]):
            lines.append(f"  And {n_more:,} more.")
    return "\n".join(map(printable, lines))


def _comparison(report: Json, against: str) -> str:
    lines = [f"From {report['model']}@{report['version']} to {against}:"]
    if report["refused"]:
        rows = counted(report["refused"], "row")
        lines.append(f"{rows} would be refused. The first: {report['first_refusal']}")
    if report["rows"]:
        lines.append(changes_text(report))
    return "\n".join(lines)


def _place(place: Json) -> str:
    return f"{place['file']}, line {place['line']}"


def _json(value: object) -> str:
    return orjson.dumps(value).decode()
