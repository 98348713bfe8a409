"""Which version answers: pure functions of one look at the store, for commands and servers alike.

Each gives versions in order of preference. The first that loads is the one.
"""

from dataclasses import dataclass

from dtcore.store.pointer import Pointer


@dataclass(frozen=True)
class State:
    """One look at a model's folder.

    Attributes:
        versions: The numbers that have a file, whole or broken, in rising order.
        pointer: None if there is none. A pointer that cannot be read gives no State at all.
        lost: There is no pointer, but the store has written one here: it was deleted, or has
            not been copied yet.
    """

    name: str
    versions: tuple[int, ...]
    pointer: Pointer | None
    lost: bool = False

    @property
    def retired(self) -> bool:
        return self.pointer is not None and self.pointer.retired


def live_choices(state: State) -> tuple[int, ...]:
    """The live version: the pointer's or, in a folder filled by hand, the highest that loads."""
    if state.pointer:
        return () if state.pointer.live is None else (state.pointer.live,)
    return () if state.lost else state.versions[::-1]


def awaits_first(state: State) -> bool:
    """Whether nothing has ever been live, given that a folder filled by hand has been adopted."""
    return not (state.lost or state.retired or (state.pointer and state.pointer.live))


def start_choices(state: State) -> tuple[int, ...]:
    """What a server may begin to serve: the live version, or else the one live before it."""
    return live_choices(state) + (state.pointer.previous[:1] if state.pointer else ())


def swap_choices(state: State, serving: int, *, had_pointer: bool) -> tuple[int, ...]:
    """What a running server may change to. If none loads, it keeps `serving`.

    A file that vanishes changes nothing: a lost pointer must not release a version that was never
    promoted, and a lost version must not bring back an older one.
    """
    if state.pointer:
        return live_choices(state)
    return () if had_pointer else tuple(v for v in live_choices(state) if v > serving)


def next_version(state: State) -> int:
    """A number that no file has, and that no release in the history had."""
    released = [event.version or 0 for event in state.pointer.history] if state.pointer else []
    return max([0, *state.versions, *released]) + 1
