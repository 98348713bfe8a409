"""Predictions beside their input, written as they come."""

from collections.abc import Callable, Iterable
from functools import partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO, NamedTuple

import numpy as np
import orjson
import polars as pl

from dtcore.errors import DataError, OptionError, quote
from dtcore.table.columns import Positions

# A spreadsheet runs a cell that starts with one of these, unless it is a number or only signs.
_FORMULA = r"^\s*[=+\-@]"
_HARMLESS = r"^(?:[+-]+|[+-](?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?%?)$"


class Part(NamedTuple):
    """Some rows: the input's cells, and the columns that are added.

    Attributes:
        lines: The same cells as the input wrote them, if that was plain CSV.
        twins: As in `dtcore.bulk.columns.Added`.
    """

    cells: pl.DataFrame
    added: pl.DataFrame
    lines: bytes | None
    twins: Positions


Writer = Callable[[Iterable[Part], BinaryIO], None]


def write_csv(parts: Iterable[Part], stream: BinaryIO, separator: str = ",") -> None:
    for at, part in enumerate(parts):
        if at == 0:
            names = _flat(part.cells.clear()).hstack(part.added.clear())
            stream.write(_csv(names, separator, header=True))
        if separator != "," or (text := _lengthened(part)) is None:
            text = _csv(_flat(part.cells).hstack(_inert(part.added)), separator)
        stream.write(text)


def write_json_lines(parts: Iterable[Part], stream: BinaryIO) -> None:
    for cells, added, *_ in parts:
        flat = cells.with_columns(pl.col(pl.Binary).bin.encode("hex"))
        stream.write(flat.hstack(added).write_ndjson().encode())


def write_parquet(parts: Iterable[Part], stream: BinaryIO) -> None:
    """Polars cannot add to a Parquet file, so the parts wait on disk and are then joined."""
    with TemporaryDirectory() as folder:
        files = []
        for at, (cells, added, *_) in enumerate(parts):
            files.append(Path(folder, f"{at}.parquet"))
            cells.hstack(added).write_parquet(files[-1], compression="lz4")
        waiting = [pl.scan_parquet(file, glob=False) for file in files]
        try:
            pl.concat(waiting, how="diagonal_relaxed").sink_parquet(stream)
        except pl.exceptions.PolarsError as error:
            raise DataError(f"Cannot write these rows as Parquet: {error}. Try CSV.") from None


_WRITERS: dict[str, Writer] = {
    ".csv": write_csv,
    ".tsv": partial(write_csv, separator="\t"),
    ".parquet": write_parquet,
    ".jsonl": write_json_lines,
    ".ndjson": write_json_lines,
}


def writer_for(output: Path) -> Writer:
    """The format that a file's extension asks for."""
    if (writer := _WRITERS.get(output.suffix.lower())) is None:
        raise OptionError(
            f"--output takes its format from the extension, and {quote(output.name)} has none of "
            f"{', '.join(_WRITERS)}."
        )
    return writer


def _csv(cells: pl.DataFrame, separator: str, *, header: bool = False) -> bytes:
    text = BytesIO()  # not straight into the stream: Polars would hide the system's error
    cells.write_csv(text, include_header=header, separator=separator)
    return text.getvalue()


def _lengthened(part: Part) -> bytes | None:
    """The input's own lines with the added cells after each, unless those hold a line break."""
    if part.lines is None:
        return None
    is_written = part.twins == np.arange(len(part.twins))
    ends = _csv(_inert(part.added.filter(is_written)), ",").split(b"\n")[:-1]
    if len(ends) != np.count_nonzero(is_written):
        return None
    place_of_end = is_written.cumsum() - 1
    by_row = np.array(ends, object).take(place_of_end.take(part.twins))
    return part.lines.replace(b"%", b"%%").replace(b"\n", b",%b\n") % tuple(by_row.tolist())


def _inert(added: pl.DataFrame) -> pl.DataFrame:
    """With an apostrophe before whatever a spreadsheet would take for a formula."""
    text = pl.col(pl.String)
    runs = text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)
    return added.with_columns(pl.when(runs).then("'" + text).otherwise(text).name.keep())


def _flat(cells: pl.DataFrame) -> pl.DataFrame:
    compound = [at for at, dtype in enumerate(cells.dtypes) if _is_compound(dtype)]
    return (
        cells.with_columns(_as_json(cells.to_series(at)) for at in compound) if compound else cells
    )


def _is_compound(dtype: pl.DataType) -> bool:
    return dtype.is_nested() or type(dtype) in (pl.Binary, pl.Duration)


def _as_json(column: pl.Series) -> pl.Series:
    """Cells that CSV has no form for, such as lists."""
    texts = [
        None if cell is None else orjson.dumps(cell, default=str).decode()
        for cell in column.to_list()
    ]
    return pl.Series(column.name, texts, pl.String)
