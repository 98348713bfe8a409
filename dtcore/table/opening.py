"""Which reader opens which data."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dtcore.errors import DataError
from dtcore.table import frames
from dtcore.table.source import Source


def open_source(data: Any) -> Source:
    """Open a path, a pandas or Polars frame, or a dict of columns."""
    if isinstance(data, str | os.PathLike):
        from dtcore.table.csv_file import open_csv

        return open_csv(Path(data))
    if isinstance(data, Mapping):
        return frames.from_dict(data)
    # Whoever has a frame has imported its library already.
    if (pandas := sys.modules.get("pandas")) and isinstance(data, pandas.DataFrame):
        return frames.from_pandas(data)
    if (polars := sys.modules.get("polars")) and isinstance(data, polars.LazyFrame):
        return frames.from_polars(data.collect())
    if polars and isinstance(data, polars.DataFrame):
        return frames.from_polars(data)
    raise DataError(
        "Data must be a path, a pandas or Polars frame, or a dict of columns, "
        f"not {type(data).__name__}."
    )
