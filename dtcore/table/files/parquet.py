"""Parquet files, and folders of them as Spark, Hive and Arrow write them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl

from dtcore.errors import DataError, quote
from dtcore.options import Options
from dtcore.table.files.packing import Plain
from dtcore.table.files.parts import Part, TableFile

_CELLS_AT_ONCE = 2_000_000
_LOGS = {"_delta_log": "Delta", ".hoodie": "Hudi"}


def open_parquet(plain: Plain, options: Options, wanted: Sequence[str]) -> TableFile:
    with _reading(plain.title), plain.open() as file:
        frame = pl.scan_parquet(file)
    return _open(frame, plain.title)


def open_parquet_folder(folder: Path) -> TableFile:
    """The parts in the order of their paths. A folder named `region=north` gives a column."""
    title, folder = repr(str(folder)), folder.resolve()
    for log, kind in _LOGS.items():
        if (folder / log).exists():
            raise DataError(
                f"{title} is a {kind} table, whose parts may hold deleted rows. "
                "Write its rows as plain Parquet."
            )
    files = sorted(
        path
        for path in folder.rglob("*")
        if path.is_file() and not any(map(_is_hidden, path.relative_to(folder).parts))
    )
    if not files:
        raise DataError(f"The folder {title} holds no Parquet files. Name the table's file.")
    for path in files:
        with _reading(title), path.open("rb") as file:
            signature = file.read(4)
        if signature != b"PAR1":
            raise DataError(
                f"A folder is read as the parts of one Parquet table, but {title} holds "
                f"{quote(path.name)}, which is not Parquet. Name the table's file."
            )
    # As text, so that the code 007 keeps its zeros.
    keys = {name.partition("=")[0]: pl.String() for name in files[0].parent.parts if "=" in name}
    with _reading(title):
        frame = pl.scan_parquet(
            files, glob=False, hive_partitioning=bool(keys), hive_schema=keys or None
        )
    return _open(frame, title)


def _is_hidden(name: str) -> bool:
    """Spark's rule, which covers `_SUCCESS` and checksums."""
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def _open(frame: pl.LazyFrame, title: str) -> TableFile:
    with _reading(title):
        names, n_rows = frame.collect_schema().names(), frame.select(pl.len()).collect().item()

    def parts() -> Iterator[Part]:
        step = 10_000 + _CELLS_AT_ONCE // max(len(names), 1)
        for start in range(0, max(n_rows, 1), step):
            with _reading(title):
                cells = frame.slice(start, step).collect()
            yield Part(cells, np.arange(len(cells)) + start + 1)

    return TableFile(names, parts(), "row", n_rows=n_rows)


@contextmanager
def _reading(title: str) -> Iterator[None]:
    try:
        yield
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        reason = str(error).partition("\n")[0]
        raise DataError(f"Cannot read {title} as Parquet: {reason}. Save it again.") from None
