"""The JSON of plain rows' answers. All but the values in the path is written once for each leaf."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from dtcore.model.answers import Answerer, Blend, Json
from dtcore.model.block_walk import Detours, Ends
from dtcore.model.blocks import Sheet
from dtcore.model.nodes import ROOT, Indices, Nodes, is_leaf, parents
from dtcore.model.rows import Row
from dtcore.model.tree import Tree
from dtcore.model.walk import NO_SPLIT

_MOST_CACHED_STEPS = 100_000  # about 20 MB
_GAP = orjson.Fragment(b"\0")  # no JSON holds this byte
_USUAL_VIA = b',"via":"value"'
_BLEND_VIA = b',"via":"blend"'
_STRIKE = b"\0"
"""Ends a detour's own `via`, and marks the template's, which follows, for removal."""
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
        self._feature = tree.nodes.feature
        step_to = partial(_step_to, tree.nodes, parents(tree.nodes), answerer)
        self._template = cached(partial(_template, tree.nodes, step_to, answerer))
        self._via = lru_cache(_MOST_CACHED_STEPS // 4)(lambda *step: _via(step_to(*step)))
        self._open_path = cached(partial(_open_path, self._template))
        self._last_step, self._is_leaf = answerer.last_step, is_leaf(tree.nodes)

    def blended(self, blend: Blend, row: Row) -> Json:
        """The explanation of a blend by `BlockBlend`, with its paths as fragments of JSON."""
        cells = [
            orjson.dumps(shown) + (_USUAL_VIA if value == value else _BLEND_VIA)
            for shown, value in zip(row.shown, row.values, strict=True)
        ]
        paths = []
        for end in blend.ends.take(blend.listed).tolist():
            form, pick = self._open_path(end)
            path = form % pick(cells)
            if not self._is_leaf[end]:
                path = b"%b,%b]" % (path[:-1], orjson.dumps(self._last_step(end, row)))
            paths.append(orjson.Fragment(path))
        return blend.explanation(paths)

    def outcomes(self, leaves: Ends) -> list[bytes]:
        """Each row's answer without its path."""
        return list(map(self.outcome, leaves.tolist()))

    def explained(
        self,
        leaves: Ends,
        rows: Ends,
        shown: Sheet,
        detours: Sequence[Detours],
        *,
        path_only: bool = False,
    ) -> list[bytes]:
        """The answer, or its path, of each of a block's `rows`, which end in `leaves`."""
        if not len(leaves):
            return []
        answers, paths, features = zip(*map(self._template, leaves.tolist()), strict=True)
        tested = np.frombuffer(b"".join(features), np.int32)
        n_steps = np.fromiter(map(len, features), np.intp, len(features)) // tested.itemsize
        row_of_step = np.repeat(rows, n_steps)
        texts = _texts(shown, tested, row_of_step)
        if detours:
            self._add_vias(texts, row_of_step, shown, detours)
        values, stops = tuple(texts.tolist()), n_steps.cumsum().tolist()
        filled = [
            form % values[start:stop]
            for form, start, stop in zip(
                paths if path_only else answers, [0, *stops], stops, strict=False
            )
        ]
        return [text.replace(_STRIKE + _USUAL_VIA, b"") for text in filled] if detours else filled

    def _add_vias(
        self, texts: NDArray[Any], row_of_step: Ends, shown: Sheet, detours: Sequence[Detours]
    ) -> None:
        """Say after the value of each step that was a detour how it was decided."""
        joined = Detours(*np.concatenate(detours, axis=1))
        is_written = np.isin(joined.row, row_of_step, kind="table")
        row, place, child, split = (field[is_written] for field in joined)
        vias = np.array(list(map(self._via, child.tolist(), split.tolist())), object)
        has_value = split != NO_SPLIT
        vias[has_value] %= _texts(shown, self._feature[split[has_value]], row[has_value])
        texts[row_of_step.searchsorted(row) + place] += vias


def _step_to(
    nodes: Nodes, parent: Indices, answerer: Answerer, child: int, split: int | None = None
) -> Json:
    """The step that leads to a node, by its parent's own split unless another is given."""
    node = int(parent[child])
    decider = int(nodes.split_start[node]) if split is None else split
    return answerer.blank_step(node, child - int(nodes.child_start[node]), decider)


def _via(step: Json) -> bytes:
    """What follows a step's value. With a surrogate it is a format for that one's value."""
    rest = {"via": step["via"]}
    if "surrogate" in step:
        rest["surrogate"] = step["surrogate"] | {"value": _GAP}
    return b"," + _format(rest)[1:-1] + _STRIKE


def _template(
    nodes: Nodes, step_to: Callable[[int], Json], answerer: Answerer, leaf: int
) -> _Template:
    steps, features, node = [], [], leaf
    while node != ROOT:
        step = step_to(node)
        steps.append(step | {"value": _GAP})
        node = step["node"]
        features.append(nodes.feature[nodes.split_start[node]])
    path = steps[::-1]
    answer = answerer.outcome(leaf) | {"path": path}
    return _Template(_format(answer), _format(path), np.array(features[::-1], np.int32).tobytes())


def _open_path(template: Callable[[int], _Template], end: int) -> tuple[bytes, Callable[..., Any]]:
    """A path whose gaps take each value with its `via`, and what picks those from a row's."""
    _, path, features = template(end)
    pick = itemgetter(*np.frombuffer(features, np.int32).tolist())
    return path.replace(b"%b" + _USUAL_VIA, b"%b"), pick


def _format(content: object) -> bytes:
    return orjson.dumps(content).replace(b"%", b"%%").replace(b"\0", b"%b")


def _texts(shown: Sheet, features: Indices, rows: Ends) -> NDArray[Any]:
    """The JSON of the cell at each feature and row."""
    texts = np.empty(len(rows), object)
    for feature in np.flatnonzero(np.bincount(features)).tolist():
        places, cells = np.flatnonzero(features == feature), shown[feature]
        at = rows[places]
        picked = [cells[row] for row in at.tolist()] if isinstance(cells, list) else cells[at]
        lines = orjson.dumps(picked, option=_ONE_TO_A_LINE)
        texts[places] = lines.removeprefix(b"[\n  ").removesuffix(b"\n]").split(b",\n  ")
    return texts
