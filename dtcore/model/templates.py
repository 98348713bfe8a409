"""The JSON of plain rows' answers. All but the values in the path is written once for each leaf."""

from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import orjson

from dtcore.model.answers import Answerer
from dtcore.model.block_walk import Ends
from dtcore.model.blocks import Sheet
from dtcore.model.nodes import ROOT, Indices, Nodes, parents
from dtcore.model.tree import Tree

_MOST_CACHED_STEPS = 100_000  # about 20 MB
_GAP = orjson.Fragment(b"\0")  # no JSON holds this byte
_ONE_TO_A_LINE = orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY


class _Template(NamedTuple):
    """A leaf's answer and its path as formats for `%`, and the features that fill them in."""

    answer: bytes
    path: bytes
    features: bytes  # of an int32 array, since bytes are joined much faster than arrays


class Templates:
    """Writes what `Answerer.answer` would give. A leaf's template is made on first use."""

    def __init__(self, tree: Tree, answerer: Answerer) -> None:
        cached = lru_cache(_MOST_CACHED_STEPS // (tree.depth + len(tree.classes) + 1) + 1)
        self.outcome = cached(lambda leaf: orjson.dumps(answerer.outcome(leaf)))
        self._template = cached(partial(_template, tree.nodes, parents(tree.nodes), answerer))

    def outcomes(self, leaves: Ends) -> list[bytes]:
        """Each row's answer without its path."""
        return list(map(self.outcome, leaves.tolist()))

    def explained(
        self, leaves: Ends, rows: Ends, shown: Sheet, *, path_only: bool = False
    ) -> list[bytes]:
        """The answer, or its path, of each of a block's `rows`, which end in `leaves`."""
        if not len(leaves):
            return []
        answers, paths, features = zip(*map(self._template, leaves.tolist()), strict=True)
        tested = np.frombuffer(b"".join(features), np.int32)
        n_steps = np.fromiter(map(len, features), np.intp, len(features)) // tested.itemsize
        values = _texts(shown, tested, np.repeat(rows, n_steps))
        stops = n_steps.cumsum().tolist()
        return [
            form % values[start:stop]
            for form, start, stop in zip(
                paths if path_only else answers, [0, *stops], stops, strict=False
            )
        ]


def _template(nodes: Nodes, parent: Indices, answerer: Answerer, leaf: int) -> _Template:
    steps, features, node = [], [], leaf
    while node != ROOT:
        above = int(parent[node])
        step = answerer.plain_step(above, node - int(nodes.child_start[above]))
        steps.append(step | {"value": _GAP})
        features.append(nodes.feature[nodes.split_start[above]])
        node = above
    path = steps[::-1]
    answer = answerer.outcome(leaf) | {"path": path}
    return _Template(_format(answer), _format(path), np.array(features[::-1], np.int32).tobytes())


def _format(content: object) -> bytes:
    return orjson.dumps(content).replace(b"%", b"%%").replace(b"\0", b"%b")


def _texts(shown: Sheet, features: Indices, rows: Ends) -> tuple[bytes, ...]:
    """The JSON of the cell at each feature and row."""
    texts = np.empty(len(rows), object)
    for feature in np.flatnonzero(np.bincount(features)).tolist():
        places, cells = np.flatnonzero(features == feature), shown[feature]
        at = rows[places]
        picked = [cells[row] for row in at.tolist()] if isinstance(cells, list) else cells[at]
        lines = orjson.dumps(picked, option=_ONE_TO_A_LINE)
        texts[places] = lines.removeprefix(b"[\n  ").removesuffix(b"\n]").split(b",\n  ")
    return tuple(texts.tolist())
