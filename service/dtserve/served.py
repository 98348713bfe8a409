"""One version of a model, ready to answer."""

from typing import Any, cast

from marshmallow import ValidationError

from dtcore.model.answers import UNSEEN, Answerer
from dtcore.model.nodes import BLEND
from dtcore.model.rows import Problem, Row, RowReader
from dtcore.store import Version
from dtserve.schemas import row_schema

_STEPS_FOR_ANY_ROW = 20


class Served:
    """A tree with its schemas. Nothing changes it, so a request that holds one sees no swap."""

    def __init__(self, name: str, stored: Version, *, strict: bool) -> None:
        self.name = name
        self.version = stored.number
        self.sha256 = stored.sha256
        self.tree = tree = stored.tree
        self.answer = Answerer(tree).answer
        # At worst, in cells read and nodes visited. A blended row may visit the whole tree.
        n_visited = tree.n_nodes if BLEND in tree.nodes.fallback else tree.depth
        self.steps_per_row = _STEPS_FOR_ANY_ROW + len(tree.features) + n_visited
        reader = RowReader(tree)
        self._schemas = {unseen: row_schema(reader, unseen, strict) for unseen in UNSEEN}

    def check(self, sent: Any, unseen: str) -> Row:
        """Pass one row through this version's schema."""
        try:
            row: Row = self._schemas[unseen].load({"features": sent})["features"]
        except ValidationError as error:
            return Row([], [], cast(dict[str, list[Problem]], error.messages)["features"], [])
        return row
