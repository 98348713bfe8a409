"""Standard CSV as rows of cells, with the lines that each stands on."""

import csv
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dtcore.errors import DataError

_LONGEST_CELL = 2**31 - 1


class Record(NamedTuple):
    """A row's cells, the line on which it starts, the line after its end, and its text."""

    cells: list[str]
    line: int
    next_line: int
    text: str


def lines_of(text: str) -> Iterator[str]:
    """One at a time, where StringIO would first copy the whole text at four bytes a character."""
    start = 0
    while start < len(text):
        end = text.find("\n", start) + 1 or len(text)
        yield text[start:end]
        start = end


def pads_quotes(text: str, separator: str) -> bool:
    """Whether spaces come before some cell's opening quote."""
    is_possible = '"' in text and ' "' in text  # each far quicker than the next
    return is_possible and re.search(f'(?:^|[{re.escape(separator)}\n]) +"', text) is not None


def read_records(lines: Iterable[str], separator: str, first_line: int) -> Iterator[Record]:
    """The rows of these lines. The first of them has this number."""
    csv.field_size_limit(_LONGEST_CELL)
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
            if has_spaces and not pads_quotes(row, separator):
                cells = next(csv.reader(taken, delimiter=separator))
            yield Record(cells, line, line + len(taken), row)
            line += len(taken)
            taken.clear()
    except csv.Error:
        raise DataError(
            f"The quotes in the row that starts on line {line} do not pair up. A quoted cell ends "
            'at its closing quote, and a quote inside it is written twice ("").'
        ) from None
