"""Each file format, from the file to the numbers that training takes."""

import gzip
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pandas as pd
import polars as pl
from scipy.io.arff import loadarff

from benchmarks.features.case import Case, Pair
from benchmarks.features.inputs import frame, mixed
from dtcore.options import Options
from dtcore.table import read_training

Write = Callable[[pl.DataFrame, Path], object]


def _write_gzip(table: pl.DataFrame, path: Path) -> None:
    path.write_bytes(gzip.compress(table.write_csv().encode(), 1))


def _write_arff(table: pl.DataFrame, path: Path) -> None:
    lines = ["@relation table"]
    for column in table:
        kind = "numeric" if column.dtype.is_numeric() else "{" + ",".join(column.unique()) + "}"
        lines.append(f"@attribute {column.name} {kind}")
    path.write_text("\n".join([*lines, "@data", table.write_csv(include_header=False)]))


def _reading(
    suffix: str, largest: int, write: Write, other: str, read: Callable[[Path], object]
) -> Case:
    def prepare(n_rows: int, _: ExitStack) -> Pair:
        write(frame(mixed(n_rows)), path := Path(f"table.{suffix}"))
        return Pair(partial(read_training, path, "y", Options()), partial(read, path))

    return Case(f"read {suffix}", largest, "rows", other, prepare)


_read_excel = partial(pd.read_excel, engine="calamine")

CASES = [
    _reading("csv", 500_000, pl.DataFrame.write_csv, "(Polars, parsing only)", pl.read_csv),
    _reading("csv.gz", 500_000, _write_gzip, "(Polars, parsing only)", pl.read_csv),
    _reading(
        "parquet", 500_000, pl.DataFrame.write_parquet, "(Polars, parsing only)", pl.read_parquet
    ),
    _reading("jsonl", 200_000, pl.DataFrame.write_ndjson, "(Polars, parsing only)", pl.read_ndjson),
    _reading("arff", 100_000, _write_arff, "SciPy", loadarff),
    _reading("xlsx", 10_000, pl.DataFrame.write_excel, "pandas + calamine", _read_excel),
]
