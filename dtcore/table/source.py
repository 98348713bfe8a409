"""Any data as named raw columns, which load only when asked for."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from dtcore.errors import DataError, listed, quote, suggest
from dtcore.model.features import fold
from dtcore.model.nodes import Floats
from dtcore.table.columns import Column

NUMBER_LIKE = re.compile(r"[^\w\s]{0,2}\d[\d.,\s]*([eE][+-]?\d+)?[^\w\s]?")
"""A cell that is more likely data than a column's name."""
NO_HEADER_HINT = " If the file has no header, give --no-header: the columns are then c1, c2, ..."


@dataclass(frozen=True)
class Source:
    """A table before any reading of its cells.

    Attributes:
        load: The column at an index of `names`.
        typed: It was built in code, so its columns are what they say and all are meant.
        notes: What opening it decided, for the user.
        plain_numbers: A short cut past `load`: by index, some of these columns that hold nothing
            but plainly written numbers and empty cells.
    """

    names: Sequence[str]
    n_rows: int
    load: Callable[[int], Column]
    typed: bool
    notes: Sequence[str] = ()
    plain_numbers: Callable[[list[int]], dict[int, Floats]] = lambda columns: {}

    def find(self, name: str) -> int | None:
        """The column that a name means: the one spelled so, or else by the spelling rule."""
        alike = self._by_folded_name.get(fold(name), [])
        found = [at for at in alike if self.names[at] == name] or alike
        if len(found) > 1:
            raise DataError(
                f"Columns {found[0] + 1} and {found[1] + 1} are both named {quote(name)}. "
                "Rename or remove one."
            )
        return found[0] if found else None

    def require(self, name: str, purpose: str) -> int:
        """Like `find`, for a column that must be there."""
        at = self.find(name)
        if at is None:
            hint = suggest(name, self.names) or f" The columns are {listed(self.names)}."
            raise DataError(
                f"There is no column {quote(name)} {purpose}.{hint}{self.header_hint()}"
            )
        return at

    def header_hint(self) -> str:
        """A sentence to append when a column is not found, if the names look like data."""
        if self.typed or not any(map(NUMBER_LIKE.fullmatch, self.names)):
            return ""
        return NO_HEADER_HINT

    @cached_property
    def _by_folded_name(self) -> dict[str, list[int]]:
        places = defaultdict(list)
        for at, name in enumerate(self.names):
            places[fold(name)].append(at)
        return places
