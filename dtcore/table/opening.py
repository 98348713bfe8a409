"""Which reader opens which data."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dtcore.errors import DataError
from dtcore.options import Options
from dtcore.table import frames
from dtcore.table.source import Source


def open_whole(data: Any, options: Options, wanted: Sequence[str] = ()) -> Source:
    """Open a path, a pandas or Polars frame, or a dict of columns, to learn its columns from.

    `wanted` names the columns that the caller needs, which shows where in a file the table is.
    """
    if not isinstance(data, str | os.PathLike):
        return _open_frame(data)
    from dtcore.table.files import open_file

    with open_file(Path(data), options, wanted) as file:
        return file.whole(options.date_format)


def open_parts(data: Any, options: Options, wanted: Sequence[str] = ()) -> Iterator[Source]:
    """Open the same kinds of data, to read with a model's features. There is at least one part."""
    if not isinstance(data, str | os.PathLike):
        yield _open_frame(data)
        return
    from dtcore.table.files import open_file

    with open_file(Path(data), options, wanted) as file:
        yield from (source for _, source in file.stream(options.date_format))


def open_named(data: Any, names: Sequence[str], options: Options) -> Iterable[Source]:
    """`open_parts`, which also takes a 2-D array whose columns have these names."""
    if isinstance(data, np.ndarray):
        return [frames.from_matrix(data, names)]
    return open_parts(data, options, names)


def _open_frame(data: Any) -> Source:
    if isinstance(data, Mapping):
        return frames.from_dict(data)
    if isinstance(data, list | tuple) and data and all(isinstance(row, Mapping) for row in data):
        return frames.from_records(data)
    # Whoever has a frame has imported its library already.
    if (pandas := sys.modules.get("pandas")) and isinstance(data, pandas.DataFrame):
        return frames.from_pandas(data)
    if (polars := sys.modules.get("polars")) and isinstance(data, polars.LazyFrame):
        return frames.from_polars(data.collect())
    if polars and isinstance(data, polars.DataFrame):
        return frames.from_polars(data)
    raise DataError(
        "Data must be a path, a pandas or Polars frame, a dict of columns or a list of rows as "
        f"dicts, not {type(data).__name__}."
    )
