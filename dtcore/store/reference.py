"""What a command's MODEL argument means: `name`, `name@3`, or a path ending in `.json`."""

import re
from dataclasses import dataclass
from pathlib import Path

from dtcore.errors import quote
from dtcore.model import format
from dtcore.model.tree import Tree
from dtcore.store.errors import NotFoundError
from dtcore.store.reader import StoreReader


@dataclass(frozen=True)
class Resolved:
    """A tree and where it came from. `name` and `version` are None if that was a path."""

    tree: Tree
    file: str
    name: str | None = None
    version: int | None = None


def resolve(store: StoreReader, reference: str) -> Resolved:
    if reference.lower().endswith(".json"):
        return Resolved(format.read(reference), str(Path(reference).absolute()))
    name, number = name_and_version(reference)
    version = store.fetch(store.state(name), number)
    return Resolved(version.tree, store.file(name, version.number), name, version.number)


def name_and_version(reference: str) -> tuple[str, int | None]:
    name, at, number = reference.partition("@")
    if at and not re.fullmatch("[0-9]{1,15}", number):
        raise NotFoundError(
            f"{quote(reference)} names no version. Write NAME for the live one, or NAME@3."
        )
    return name, int(number) if at else None
