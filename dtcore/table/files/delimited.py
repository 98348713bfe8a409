"""Delimited text, a block at a time.

Polars splits each block. It is fast, but pads short rows and cannot say on which line it failed,
so a block that it does not account for exactly is split again by the standard library's parser,
which also finds the line for every message.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import polars as pl

from dtcore.errors import DataError, counted, quote
from dtcore.options import Options
from dtcore.table.files.dialects import SPACES, Dialect
from dtcore.table.files.layout import data_rows, numbered_names
from dtcore.table.files.packing import Plain
from dtcore.table.files.parts import Part, TableFile
from dtcore.table.files.records import lines_of, pads_quotes, read_records
from dtcore.table.files.sniffing import sniff
from dtcore.table.files.text import BLOCK, choose_encoding, open_text, read_lines, refuse_nul

_SAMPLE_CHARACTERS = 1 << 20
_COLUMNS_PER_BLOCK, _MOST_BLOCKS = 1000, 4


class _Shape(NamedTuple):
    """How the rows are split, and the line on which the data starts."""

    dialect: Dialect
    width: int
    first_line: int
    schema: pl.Schema


def open_delimited(plain: Plain, options: Options, wanted: Sequence[str]) -> TableFile:
    notes: list[str] = []
    encoding = choose_encoding(plain, options.encoding, notes)
    with open_text(plain, encoding) as file:
        start = read_lines(file, _SAMPLE_CHARACTERS)
    refuse_nul(start, 1)
    sample = sniff(start, options.separator, () if options.no_header else wanted)
    records, separator = sample.records, sample.dialect.separator
    if not records:
        list(read_records(lines_of(start), separator, 1))  # says so if the quotes are at fault
        raise DataError(f"{plain.title} is empty. It needs a header row, and then the data.")
    if options.no_header:
        names, first_line = numbered_names(len(records[0].cells)), records[0].line
    else:
        header = records[sample.header]
        names, first_line = sample.names, header.next_line
        if sample.header:
            notes.append(f"The header is on line {header.line}; what is above was skipped.")
    schema = pl.Schema(dict.fromkeys(numbered_names(len(names)), pl.String()), check_dtypes=False)
    parts = _parts(plain, encoding, _Shape(sample.dialect, len(names), first_line, schema))
    rows = data_rows(parts, names, () if options.no_header else wanted, "line", notes)
    return TableFile(names, rows, "line", separator in (",", SPACES), notes)


def _parts(plain: Plain, encoding: str, shape: _Shape) -> Iterator[Part]:
    line = shape.first_line
    # Each block costs some Python for every column, so a wide table takes larger ones.
    size = BLOCK * min(1 + shape.width // _COLUMNS_PER_BLOCK, _MOST_BLOCKS)
    with open_text(plain, encoding) as file:
        for _ in range(1, line):
            file.readline()
        while block := shape.dialect.standard(read_lines(file, size)):
            refuse_nul(block, line)
            part, line = _split_quickly(block, shape, line) or _split_carefully(
                block, file, shape, line
            )
            yield part
    if line == shape.first_line:
        yield Part(shape.schema.to_frame(), np.empty(0, np.intp))


def _split_quickly(block: str, shape: _Shape, line: int) -> tuple[Part, int] | None:
    """The rows and the next line; None unless each row is plainly written on one full line."""
    separator, quoted = shape.dialect.separator, '"' in block
    if shape.width == 1 or pads_quotes(block, separator):
        return None
    # Polars overlooks a separator too many at the very end, which would offset a short row.
    data = (block if block.endswith("\n") else block + "\n").encode()
    try:
        cells = pl.read_csv(data, has_header=False, separator=separator, schema=shape.schema)
    except pl.exceptions.PolarsError:
        return None
    codes = np.frombuffer(data, np.uint8)
    n_lines = np.count_nonzero(codes == ord("\n"))
    n_inside = np.count_nonzero(codes == ord(separator)) - len(cells) * (shape.width - 1)
    if quoted:
        if np.count_nonzero(codes == ord('"')) % 2:
            return None
        inside = cells.select(pl.all().str.count_matches(separator, literal=True).sum())
        n_inside -= sum(inside.row(0))
    if n_inside or n_lines != len(cells):
        return None
    lines = data if separator == "," and not quoted else None
    return Part(cells, np.arange(line, line + len(cells)), lines), line + len(cells)


def _split_carefully(block: str, rest: Iterable[str], shape: _Shape, line: int) -> tuple[Part, int]:
    """The rows that start in the block, and the next line. The last row may run into the rest."""
    lines = list(lines_of(block))
    separator, end, rows, places = shape.dialect.separator, line + len(lines), [], []
    for record in read_records(chain(lines, rest), separator, line):
        cells = record.cells or [""]
        if len(cells) == shape.width:
            rows.append(cells)
            places.append(record.line)
        elif "".join(cells).strip():
            raise DataError(
                f"The table has {counted(shape.width, 'column')}, but line "
                f"{record.line} has {len(cells)}: {quote(separator.join(cells))}. Every row "
                f"needs all its cells, a cell that holds {quote(separator)} needs double "
                "quotes around it, and no remarks may stand among or below the rows."
            )
        if record.next_line >= end:
            break
    frame = pl.DataFrame(list(zip(*rows, strict=True)) or None, shape.schema, orient="col")
    return Part(
        frame.select(pl.all().replace("", None)), np.array(places, np.intp)
    ), record.next_line
