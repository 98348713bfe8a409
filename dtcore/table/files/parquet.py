"""Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import polars as pl

from dtcore.errors import DataError
from dtcore.options import Options
from dtcore.table.files.packing import Plain
from dtcore.table.files.parts import Part, TableFile

_CELLS_AT_ONCE = 2_000_000


def open_parquet(plain: Plain, options: Options) -> TableFile:
    with _reading(plain):
        frame = pl.scan_parquet(plain.path.resolve(), glob=False, hive_partitioning=False)
        names, n_rows = frame.collect_schema().names(), frame.select(pl.len()).collect().item()

    def parts() -> Iterator[Part]:
        step = 10_000 + _CELLS_AT_ONCE // max(len(names), 1)
        for start in range(0, max(n_rows, 1), step):
            with _reading(plain):
                cells = frame.slice(start, step).collect()
            yield Part(cells, np.arange(len(cells)) + start + 1)

    return TableFile(names, parts(), "row")


@contextmanager
def _reading(plain: Plain) -> Iterator[None]:
    try:
        yield
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        reason = str(error).partition("\n")[0]
        raise DataError(f"Cannot read {plain.title} as Parquet: {reason}. Save it again.") from None
