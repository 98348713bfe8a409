"""Whether a version may go live or on trial, and what that would change for callers."""

from numbers import Real

from dtcore.errors import ModelError, OptionError, quote
from dtcore.store import policy
from dtcore.store.compatibility import cautions, differences
from dtcore.store.errors import RefusedError, StoreError, UnreachableError
from dtcore.store.fitness import shortfall
from dtcore.store.pointer import Candidate, Pointer
from dtcore.store.policy import State
from dtcore.store.reader import StoreReader, Version


def releasable(store: StoreReader, state: State, version: int) -> Version:
    try:
        return store.fetch(state, version)
    except ModelError as error:
        raise RefusedError(f"Version {version} cannot go live. {error}") from None


def vet(
    store: StoreReader,
    state: State,
    current: Pointer,
    target: Version,
    force: bool,
    candidate: Candidate | None,
) -> tuple[list[str], list[str]]:
    """A promotion's differences and warnings. Raises if it needs `force`."""
    found, warnings = compare_with_live(store, state, target, force=force)
    poor = None if target.number == current.live else shortfall(target.tree)
    if (found or poor) and not force:
        verdict = "would break today's callers" if found else "is held back"
        listed = "".join(f"\n  {reason}" for reason in filter(None, [*found, poor]))
        raise RefusedError(
            f"Version {target.number} of {quote(state.name)} {verdict}:{listed}\n"
            f"{'Once they are ready' if found else 'To go ahead anyway'}, run: "
            f"dtcore promote {state.name} {target.number} {_flag(candidate)}--force",
            found,
            poor,
        )
    return found, [*warnings, poor] if poor else warnings


def compare_with_live(
    store: StoreReader, state: State, target: Version, *, force: bool
) -> tuple[list[str], list[str]]:
    """Breaking changes and cautions, against what callers get today, unless that is broken.

    A file that cannot be read may well be whole and in use, so only `force` passes over it.
    """
    choices = policy.start_choices(state)
    if choices[:1] == (target.number,):
        return [], []
    try:
        served, _ = store.first_that_loads(state, choices)
    except StoreError as error:
        if isinstance(error, UnreachableError):
            raise
        unchecked = f"Version {target.number} cannot be compared with the live one. {error}"
        if not force:
            raise StoreError(f"{unchecked} Nothing was changed.") from None
        return [], [unchecked]
    if served is None:
        return [], []
    return differences(served.tree, target.tree), cautions(served.tree, target.tree)


def check_trial(name: str, current: Pointer, version: int) -> None:
    if current.serving is None:
        raise RefusedError(
            f"No version of {quote(name)} is live, so none can be on trial beside it. "
            "Promote one first."
        )
    if current.serving == version:
        raise RefusedError(
            f"Version {version} of {quote(name)} is live, so it cannot be on trial. "
            "Choose another version."
        )


def candidate_of(version: int, canary: float | None, shadow: bool) -> Candidate | None:
    if canary is None:
        return Candidate(version, "shadow", 0.0) if shadow else None
    if shadow:
        raise OptionError("A version is a canary or a shadow, not both. Choose one.")
    if isinstance(canary, bool) or not isinstance(canary, Real) or not 0 < canary <= 100:
        raise OptionError(
            f"A canary's share is a percentage above 0 and up to 100, not {quote(canary)}. "
            "To end a canary, use end-trial."
        )
    return Candidate(version, "canary", float(canary))


def _flag(candidate: Candidate | None) -> str:
    if candidate is None:
        return ""
    return f"--canary {candidate.percent:g} " if candidate.role == "canary" else "--shadow "
