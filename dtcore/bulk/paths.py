"""Each row's path as one line of text."""

import math

import numpy as np
import polars as pl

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
    firsts, first_of_row = _alike(answers, rows)
    distinct = Rows(len(firsts), [column[firsts] for column in rows.columns], {}).values
    _, worded, places = np.unique(_wordings(tree, distinct), return_index=True, return_inverse=True)

    answerer, texts = Answerer(tree), []
    for values in distinct[:, worded].T.tolist():
        shown = [
            None if math.isnan(value) else feature.decode(value) if feature.nominal else value
            for feature, value in zip(tree.features, values, strict=True)
        ]
        path = answerer.answer(Row(values, shown, [], []))["path"]
        texts.append("; ".join(map(step_text, path)))
    return pl.Series(texts, dtype=pl.String), places[first_of_row]


def _alike(answers: Answers, rows: Rows) -> tuple[Positions, Positions]:
    """The first of all rows with the same leaf, categories and gaps, and each row's among those."""
    tree = answers.tree
    traits = {"leaf": answers.leaf} | {
        str(at): rows.columns[at] if tree.features[at].nominal else np.isnan(rows.columns[at])
        for at in np.unique(tree.nodes.feature).tolist()
    }
    alike = pl.DataFrame(traits).with_row_index().select(pl.first("index").over(list(traits)))
    return np.unique(alike.to_series().to_numpy(), return_inverse=True)


def _wordings(tree: Tree, values: Floats) -> Positions:
    """A number for each row, which rows share if they have the same leaf and the same detours."""
    nodes, detours = tree.nodes, list[Detours]()
    wording = BlockWalk(tree).ends(Block.of(values), detours)
    left = np.flatnonzero(wording == LEFT_OVER)
    wording[left] = tree.n_nodes + np.arange(len(left))
    unused, own_split = tree.n_nodes + len(left), nodes.split_start[parents(nodes)]
    for row, _, child, split in detours:
        is_missing = np.isnan(values[nodes.feature[own_split[child]], row])
        sizes = unused, len(nodes.feature) - NO_SPLIT, 2
        key = np.ravel_multi_index((wording[row], split - NO_SPLIT, is_missing), sizes)
        _, kind = np.unique(key, return_inverse=True)
        wording[row], unused = unused + kind, unused + len(row)
    return wording
