"""Each row's path as one line of text."""

import math

import numpy as np
import polars as pl

from dtcore.export.steps import step_text
from dtcore.model.answers import Answerer
from dtcore.model.rows import Row
from dtcore.route import Answers
from dtcore.table.rows import Rows


def path_texts(answers: Answers, rows: Rows) -> pl.Series:
    """The steps that the service would give, in words and without the row's own numbers.

    Rows that share their leaf, their categories and their gaps share those words too, so only
    the first of them is walked.
    """
    tree = answers.tree
    traits = {"leaf": answers.leaf} | {
        str(at): rows.columns[at] if tree.features[at].nominal else np.isnan(rows.columns[at])
        for at in np.unique(tree.nodes.feature).tolist()
    }
    alike = pl.DataFrame(traits).with_row_index().select(pl.first("index").over(list(traits)))
    firsts, places = np.unique(alike.to_series().to_numpy(), return_inverse=True)

    answerer, texts = Answerer(tree), []
    for values in np.array([column[firsts] for column in rows.columns]).T.tolist():
        shown = [
            None if math.isnan(value) else feature.decode(value) if feature.nominal else value
            for feature, value in zip(tree.features, values, strict=True)
        ]
        path = answerer.answer(Row(values, shown, [], []))["path"]
        texts.append("; ".join(map(step_text, path)))
    return pl.Series(texts, dtype=pl.String).gather(places)
