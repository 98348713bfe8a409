"""Each row's path as one line of text."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dtcore.export.steps import step_text
from dtcore.model.answers import Answerer
from dtcore.model.block_walk import LEFT_OVER, BlockWalk, Detours
from dtcore.model.blocks import Block
from dtcore.model.nodes import Floats, parents
from dtcore.model.rows import Row
from dtcore.model.tree import Tree
from dtcore.model.walk import NO_SPLIT
from dtcore.route import Answers
from dtcore.table.columns import Positions
from dtcore.table.rows import Rows


def path_texts(answers: Answers, rows: Rows) -> tuple[pl.Series, Positions]:
    """The steps that the service would give, in words and without the row's own numbers.

    Returns the texts, of which many rows share one, and each row's place among them.
    """
    tree = answers.tree
    traits = pl.DataFrame(
        {str(at): each for at, each in enumerate([answers.leaf, *_traits(tree, rows.values)])}
    )
    alike = traits.with_row_index().select(pl.first("index").over(traits.columns))
    firsts, places = np.unique(alike.to_series().to_numpy(), return_inverse=True)

    answerer, texts = Answerer(tree), []
    for values in rows.values[:, firsts].T.tolist():
        shown = [
            None if math.isnan(value) else feature.decode(value) if feature.nominal else value
            for feature, value in zip(tree.features, values, strict=True)
        ]
        path = answerer.answer(Row(values, shown, [], []))["path"]
        texts.append("; ".join(map(step_text, path)))
    return pl.Series(texts, dtype=pl.String), places


def _traits(tree: Tree, values: Floats) -> Iterator[NDArray[Any]]:
    """All that the words of a row's path depend on besides its leaf."""
    nodes, detours = tree.nodes, list[Detours]()
    is_left = BlockWalk(tree).ends(Block.of(values), detours) == LEFT_OVER
    own_split = nodes.split_start[parents(nodes)]
    for row, _, child, split in detours:
        is_missing = np.isnan(values[nodes.feature[own_split[child]], row])
        how = np.full(len(is_left), -1)  # for the rows without this detour
        how[row] = 2 * (split - NO_SPLIT) + is_missing
        yield how
    if is_left.any():
        for at in np.unique(nodes.feature).tolist():
            trait = values[at] if tree.features[at].nominal else np.isnan(values[at])
            yield np.where(is_left, trait, -1)
