"""A file's rows to predict, a part at a time."""

from collections.abc import Iterator, Sequence
from os import PathLike
from typing import TYPE_CHECKING, NamedTuple

from dtcore.model.features import Feature
from dtcore.options import Options
from dtcore.table.opening import open_source
from dtcore.table.rows import Rows, encode_rows

if TYPE_CHECKING:
    import polars as pl


class Batch(NamedTuple):
    """Some rows: all the input's columns as they were, and the features read from them."""

    cells: "pl.DataFrame"
    rows: Rows


def read_batches(
    path: str | PathLike[str], features: Sequence[Feature], options: Options
) -> Iterator[Batch]:
    """Every row of a file, in order. A file without rows gives one empty batch."""
    import polars as pl

    source = open_source(path)
    cells = {name: source.load(at).cells for at, name in enumerate(source.names)}  # type: ignore[attr-defined]
    yield Batch(pl.DataFrame(cells), encode_rows(source, features))
