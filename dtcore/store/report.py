"""What is in a store, for people. A broken part is reported as a `problem` and hides no other."""

from typing import Any

from dtcore.errors import DtcoreError
from dtcore.store.errors import BrokenPointerError
from dtcore.store.policy import State
from dtcore.store.reader import StoreReader


def store_report(store: StoreReader) -> dict[str, Any]:
    """Each model's versions, which is live, and which is on trial."""
    return {"models": [_overview(store, name) for name in store.names()]}


def model_report(store: StoreReader, name: str) -> dict[str, Any]:
    """One model's versions, each loaded and checked, and its history."""
    overview = _overview(store, name)
    try:
        state = store.state(name)
    except BrokenPointerError:
        state = State(name, tuple(overview["versions"]), None)
    pointer = state.pointer
    return overview | {
        "versions": [_details(store, state, v, overview["live"]) for v in state.versions],
        "rollback_to": pointer.rollback_target if pointer else None,
        "history": [event.written() for event in pointer.history] if pointer else [],
    }


def _overview(store: StoreReader, name: str) -> dict[str, Any]:
    overview: dict[str, Any] = {"name": name, "live": None, "candidate": None, "versions": []}
    try:
        overview["versions"] = store.versions(name)
        pointer = store.state(name).pointer
        overview["live"] = live = pointer.serving if pointer else store.live(name)
        if pointer and pointer.retired:
            overview["retired"] = True
        overview["candidate"] = pointer and pointer.candidate
    except DtcoreError as error:
        return overview | {"problem": str(error)}
    if live is not None and live not in overview["versions"]:
        overview["problem"] = f"The live version's file, {store.file(name, live)}, is missing."
    return overview


def _details(store: StoreReader, state: State, number: int, live: int | None) -> dict[str, Any]:
    details = {"version": number, "live": number == live, "file": store.file(state.name, number)}
    try:
        version = store.fetch(state, number)
    except DtcoreError as error:
        return details | {"problem": str(error)}
    tree = version.tree
    return details | {
        "sha256": version.sha256,
        "task": tree.task,
        "algorithm": tree.provenance.algorithm,
        "rows": tree.provenance.rows,
        "leaves": tree.n_leaves,
        "scores": tree.provenance.scores,
        "scoring": tree.provenance.scoring,
    }
