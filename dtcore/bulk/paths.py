"""Each row's path as one line of text."""

import math
from typing import Any

import numpy as np
import polars as pl

from dtcore.model.answers import Answerer
from dtcore.model.features import label_text
from dtcore.model.rows import Row
from dtcore.route import Answers
from dtcore.table.rows import Rows

_WITHOUT_VALUE = {
    "learned": "as missing values did in training",
    "majority": "with the majority",
    "blend": "the heaviest of the blended branches",
}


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
        texts.append("; ".join(map(_step, path)))
    return pl.Series(texts, dtype=pl.String).gather(places)


def _step(step: dict[str, Any]) -> str:
    if step["via"] == "value":
        return _test(step)
    if step["via"] == "parent":
        return f"{_test(step)} (no branch for it)"
    lack = "missing" if step["value"] is None else "no branch for it"
    how = _WITHOUT_VALUE.get(step["via"]) or f"by surrogate {_test(step['surrogate'])}"
    return f"{_test(step)} ({lack}: {how})"


def _test(step: dict[str, Any]) -> str:
    if "threshold" in step:
        return f"{step['feature']} {step['op']} {str(step['threshold']).removesuffix('.0')}"
    if "categories" in step:
        return f"{step['feature']} in {{{', '.join(map(label_text, step['categories']))}}}"
    return f"{step['feature']} is {step['op']}"
