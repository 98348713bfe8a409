"""CSV and TSV files, a block at a time.

Polars splits each block. It is fast, but pads short rows and cannot say on which line it failed,
so a block that it does not account for exactly is split again by the standard library's parser,
which also finds the line for every message.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import polars as pl

from dtcore.errors import DataError, counted, quote
from dtcore.options import Options
from dtcore.table.files.layout import SAMPLE_ROWS, data_rows, find_header, numbered_names
from dtcore.table.files.packing import Plain
from dtcore.table.files.parts import Part, TableFile
from dtcore.table.files.text import BLOCK, choose_encoding, open_text, read_lines, refuse_nul

_SEPARATORS = "\t;|,"  # on a tie the comma loses, for it is the one that cells often hold
_SAMPLE_CHARACTERS = 1 << 20
_LONGEST_CELL = 2**31 - 1
_COLUMNS_PER_BLOCK, _MOST_BLOCKS = 1000, 4


class _Record(NamedTuple):
    """A row's cells, the line on which it starts, and the line after its end."""

    cells: list[str]
    line: int
    next_line: int


class _Shape(NamedTuple):
    """How the rows are split, and the line on which the data starts."""

    separator: str
    width: int
    first_line: int
    schema: pl.Schema


def open_delimited(plain: Plain, options: Options) -> TableFile:
    csv.field_size_limit(_LONGEST_CELL)
    notes: list[str] = []
    encoding = choose_encoding(plain, options.encoding, notes)
    with open_text(plain, encoding) as file:
        start = read_lines(file, _SAMPLE_CHARACTERS)
    refuse_nul(start, 1)
    samples = {each: _sample(start, each) for each in _SEPARATORS if each in start or each == ","}
    separator = max(samples, key=lambda each: _fit(each, samples[each]))
    sample = samples[separator]
    if not sample:
        list(_records(_lines(start), separator, 1))  # says so if the quotes are at fault
        raise DataError(f"{plain.title} is empty. It needs a header row, and then the data.")
    if options.no_header:
        names, first_line = numbered_names(len(sample[0].cells)), sample[0].line
    else:
        at = find_header([record.cells for record in sample])
        names, first_line = _names(*sample[at : at + 2]), sample[at].next_line
        if at:
            notes.append(f"The header is on line {sample[at].line}; what is above was skipped.")
    schema = pl.Schema(dict.fromkeys(numbered_names(len(names)), pl.String()), check_dtypes=False)
    parts = _parts(plain, encoding, _Shape(separator, len(names), first_line, schema))
    return TableFile(names, data_rows(parts, names, "line", notes), "line", separator == ",", notes)


def _sample(start: str, separator: str) -> list[_Record]:
    """The first rows that are not blank, up to any that cannot be split."""
    records = _records(_lines(start), separator, 1)
    sample = []
    with suppress(DataError):
        for record in islice((r for r in records if "".join(r.cells).strip()), SAMPLE_ROWS):
            sample.append(record)
    return sample


def _lines(text: str) -> Iterator[str]:
    """One at a time, where StringIO would first copy the whole text at four bytes a character."""
    start = 0
    while start < len(text):
        end = text.find("\n", start) + 1 or len(text)
        yield text[start:end]
        start = end


def _fit(separator: str, sample: list[_Record]) -> tuple[int, bool]:
    """How many of the first lines a separator splits into rows of equally many cells."""
    n_lines = Counter[int]()
    for record in sample:
        if len(record.cells) > 1:
            n_lines[len(record.cells)] += record.next_line - record.line
    if not n_lines:
        return 0, separator == ","
    [(width, n_alike)] = n_lines.most_common(1)
    return n_alike, len(sample[0].cells) == width


def _names(header: _Record, first: _Record | None = None) -> list[str]:
    """The header's cells. Either it or the rows may have a separator at the end."""
    names = header.cells
    if first is None or abs(len(first.cells) - len(names)) != 1:
        return names
    longer = max(names, first.cells, key=len)
    return names if longer[-1].strip() else [*names, ""][: len(first.cells)]


def _parts(plain: Plain, encoding: str, shape: _Shape) -> Iterator[Part]:
    line = shape.first_line
    # Each block costs some Python for every column, so a wide table takes larger ones.
    size = BLOCK * min(1 + shape.width // _COLUMNS_PER_BLOCK, _MOST_BLOCKS)
    with open_text(plain, encoding) as file:
        for _ in range(1, line):
            file.readline()
        while block := read_lines(file, size):
            refuse_nul(block, line)
            part, line = _split_quickly(block, shape, line) or _split_carefully(
                block, file, shape, line
            )
            yield part
    if line == shape.first_line:
        yield Part(shape.schema.to_frame(), np.empty(0, np.intp))


def _split_quickly(block: str, shape: _Shape, line: int) -> tuple[Part, int] | None:
    """The rows and the next line; None unless each row is plainly written on one full line."""
    separator, quoted = shape.separator, '"' in block
    if shape.width == 1 or _pads_quotes(block, separator):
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
    lines = list(_lines(block))
    end, rows, places = line + len(lines), [], []
    for record in _records(chain(lines, rest), shape.separator, line):
        cells = record.cells or [""]
        if len(cells) == shape.width:
            rows.append(cells)
            places.append(record.line)
        elif "".join(cells).strip():
            raise DataError(
                f"The table has {counted(shape.width, 'column')}, but line "
                f"{record.line} has {len(cells)}: {quote(shape.separator.join(cells))}. Every row "
                f"needs all its cells, a cell that holds {quote(shape.separator)} needs double "
                "quotes around it, and no remarks may stand among or below the rows."
            )
        if record.next_line >= end:
            break
    frame = pl.DataFrame(list(zip(*rows, strict=True)) or None, shape.schema, orient="col")
    return Part(
        frame.select(pl.all().replace("", None)), np.array(places, np.intp)
    ), record.next_line


def _pads_quotes(text: str, separator: str) -> bool:
    """Whether spaces come before some cell's opening quote."""
    is_possible = '"' in text and ' "' in text  # each far quicker than the next
    return is_possible and re.search(f'(?:^|[{separator}\n]) +"', text) is not None


def _records(lines: Iterable[str], separator: str, first_line: int) -> Iterator[_Record]:
    taken: list[str] = []

    def take() -> Iterator[str]:
        for text in lines:
            taken.append(text)
            yield text

    line = first_line
    try:
        for cells in csv.reader(take(), delimiter=separator, skipinitialspace=True, strict=True):
            row = "".join(taken)
            # Leading spaces are kept, as Polars keeps them, unless they would hide a quote.
            has_spaces = row.startswith(" ") or f"{separator} " in row
            if has_spaces and not _pads_quotes(row, separator):
                cells = next(csv.reader(taken, delimiter=separator))
            yield _Record(cells, line, line + len(taken))
            line += len(taken)
            taken.clear()
    except csv.Error:
        raise DataError(
            f"The quotes in the row that starts on line {line} do not pair up. A quoted cell ends "
            'at its closing quote, and a quote inside it is written twice ("").'
        ) from None
