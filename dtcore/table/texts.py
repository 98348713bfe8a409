"""Series of strings: trimming them, and coding them as labels."""

import numpy as np
import polars as pl

from dtcore.table.columns import NO_LABEL, Labels, Positions


def trimmed(cells: pl.Series) -> pl.Series:
    """Cells as text without outer spaces, and null if nothing else is left."""
    text = pl.first().cast(pl.String).str.strip_chars()
    return cells.to_frame().select(pl.when(text != "").then(text)).to_series()


def code_texts(texts: pl.Series) -> Labels:
    """A series of strings as labels."""
    distinct = texts.unique().drop_nulls().sort()
    return Labels(distinct.to_list(), codes_among(texts, distinct))


def codes_among(texts: pl.Series, distinct: pl.Series) -> Positions:
    """Each text's place in `distinct`, and NO_LABEL for a null."""
    codes = texts.cast(pl.Enum(distinct)).to_physical()
    if codes.has_nulls():
        codes = codes.cast(pl.Int64).fill_null(NO_LABEL)
    return codes.to_numpy().astype(np.intp, copy=False)
