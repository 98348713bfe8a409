"""One version of a model, ready to answer."""

from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any, cast

import numpy as np
from marshmallow import ValidationError
from numpy.typing import NDArray

from dtcore.decisions.lines import write_answer
from dtcore.model.answers import MOST_BLENDED, UNSEEN, Answerer
from dtcore.model.block_blend import BlockBlend
from dtcore.model.block_walk import BlockWalk
from dtcore.model.blocks import Block, BlockReader, Sheet
from dtcore.model.nodes import BLEND
from dtcore.model.rows import Problem, Row, RowReader
from dtcore.model.templates import Templates
from dtcore.store import Version
from dtserve.schemas import block_schema, row_schema

_MOST_CACHED_LEAVES = 16_384
_STEPS_FOR_ANY_ROW = 20
_STEPS_IN_A_PART = 50_000
_LEVELS_IN_A_STEP = 50  # listing so many categories is as much work as another step


class Served:
    """A tree with its schemas. Nothing changes it, so a request that holds one sees no swap."""

    def __init__(self, name: str, stored: Version, *, strict: bool) -> None:
        self.name = name
        self.version = stored.number
        self.sha256 = stored.sha256
        self.tree = tree = stored.tree
        self._answerer = Answerer(tree)
        self.answer = self._answerer.answer
        self.ends = self._answerer.ends
        self.blends = blends = BLEND in tree.nodes.fallback
        # At worst, in cells read and nodes visited. A blended row may visit the whole tree.
        n_visited = tree.n_nodes if blends else tree.depth
        self.steps_per_row = _STEPS_FOR_ANY_ROW + len(tree.features) + n_visited
        # Few enough that their answers take little memory, and no call keeps the GIL for long.
        longest_step = 1 + int(np.diff(tree.nodes.level_start).max(initial=0)) // _LEVELS_IN_A_STEP
        n_written = tree.depth * longest_step * (MOST_BLENDED if blends else 1) + len(tree.classes)
        self.rows_per_part = _STEPS_IN_A_PART // max(len(tree.features) + n_written, 1) + 1
        reader = RowReader(tree)
        self.surprises, self.possible_surprises = reader.surprises, reader.possible_surprises
        self.match_names, self.extras = reader.match_names, reader.extras
        self._schemas = {unseen: row_schema(reader, unseen, strict) for unseen in UNSEEN}
        block_reader = BlockReader(reader, strict=strict)
        self.transpose = block_reader.transpose
        self._block_schema = block_schema(block_reader)

    def check(self, sent: Any, unseen: str) -> Row:
        """Pass one row through this version's schema."""
        try:
            row: Row = self._schemas[unseen].load({"features": sent})["features"]
        except ValidationError as error:
            return Row([], [], cast(dict[str, list[Problem]], error.messages)["features"], [])
        return row

    def check_block(self, columns: Sheet) -> Block:
        """Pass many rows through it. Those that are not plain must still go through `check`."""
        block: Block = self._block_schema.load({"columns": columns})["columns"]
        return block

    # Only batches and the decision log need the rest.

    @cached_property
    def block_walk(self) -> BlockWalk:
        return BlockWalk(self.tree)

    @cached_property
    def block_blend(self) -> BlockBlend:
        return BlockBlend(self.tree, self.block_walk)

    @cached_property
    def templates(self) -> Templates:
        return Templates(self.tree, self._answerer)

    @cached_property
    def logged_outcome(self) -> Callable[[int], bytes]:
        """A leaf's answer, as the decision log has it."""
        outcome = self._answerer.outcome
        return lru_cache(_MOST_CACHED_LEAVES)(lambda leaf: write_answer(outcome(leaf)))

    @cached_property
    def node_predictions(self) -> NDArray[Any]:
        """For each node, the class or number that it predicts."""
        tree = self.tree
        if not tree.classes:
            return tree.stats.value[:, 0]
        return tree.class_array.take(self.node_classes)

    @cached_property
    def node_classes(self) -> NDArray[Any]:
        """For each node of a classifier, the index of its class."""
        return self.tree.choose_classes(self.tree.stats.value)
