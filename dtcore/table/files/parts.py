"""What every format's reader gives, and the sources that are made of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np
import polars as pl

from dtcore.model.nodes import Floats
from dtcore.table.cells import Style, TextColumn
from dtcore.table.columns import Column, Mark, Positions
from dtcore.table.files.capacity import check_capacity
from dtcore.table.frames import from_series
from dtcore.table.numerals import shown_mark
from dtcore.table.source import Source
from dtcore.table.texts import trimmed

_HEAD_ROWS = 5_000
_SAMPLE_ROWS = 200
_SAMPLE_CELLS = 20_000


class Part(NamedTuple):
    """Some rows as the file holds them, and the number by which the user finds each.

    Attributes:
        lines: These rows as UTF-8, if they are plain CSV: one to a line, with commas and no
            quotes. Copying them is much quicker than writing the cells again.
    """

    cells: pl.DataFrame
    places: Positions
    lines: bytes | None = None


@dataclass(frozen=True)
class TableFile:
    """An open file.

    Attributes:
        names: As written, so maybe empty or repeated. The parts' columns are in this order.
        parts: At least one, and all with the same types.
        unit: What the parts' places count.
        commas_group: As in `Style`.
        notes: What reading decided. It may grow until the last part is read.
        n_rows: As far as the file tells before it is read.
    """

    names: Sequence[str]
    parts: Iterator[Part]
    unit: str = "line"
    commas_group: bool = True
    notes: list[str] = field(default_factory=list)
    n_rows: int = 0

    def whole(self, date_format: str | None) -> Source:
        """All rows for training, where each whole column shows how it is spelled."""
        cells, places, n_read = [], [], 0
        for part in self.parts:
            n_read += len(part.places)
            check_capacity(max(n_read, self.n_rows), len(self.names))
            cells.append(part.cells)
            places.append(part.places)
        part = Part(_numbered(pl.concat(cells)), np.concatenate(places))
        return self._source(part, self._style(part, date_format), None)

    def stream(self, date_format: str | None) -> Iterator[tuple[Part, Source]]:
        """Each part, and its source. The file's first rows settle the spelling for them all."""
        head, style, names = None, Style(), _distinct(self.names)
        for cells, places, lines in self.parts:
            part = Part(_numbered(cells), places)
            if head is None or head.is_empty():
                head, style = part.cells.head(_HEAD_ROWS), self._style(part, date_format)
            yield Part(_named(cells, names), places, lines), self._source(part, style, head)

    def _style(self, part: Part, date_format: str | None) -> Style:
        n_rows = min(_SAMPLE_ROWS, 1 + _SAMPLE_CELLS // max(part.cells.width, 1))
        texts = part.cells.head(n_rows).select(pl.col(pl.String))
        mark = shown_mark(trimmed(texts.unpivot().to_series(1))) if texts.width else None
        return Style(mark, self.commas_group, date_format)

    def _source(self, part: Part, style: Style, head: pl.DataFrame | None) -> Source:
        names = [name.strip() for name in self.names]

        def place(row: int) -> str:
            return f"{self.unit} {part.places[row]}"

        def load(at: int) -> Column:
            cells = part.cells.to_series(at)
            if cells.dtype not in (pl.String, pl.Categorical, pl.Enum):
                return from_series(names[at], cells).placed(place)
            return TextColumn(
                names[at],
                None,
                cells.cast(pl.String),
                style,
                head=None if head is None else head.to_series(at),
                nominal=cells.dtype != pl.String,
                place=place,
            )

        plain_numbers = partial(_plain_numbers, part.cells, style.mark)
        return Source(names, len(part.places), load, False, self.notes, plain_numbers)


def _numbered(cells: pl.DataFrame) -> pl.DataFrame:
    """Without the user's names. Polars reads ^a$ as a pattern, and `unpivot` needs "value"."""
    return _named(cells, list(map(str, range(cells.width))))


def _named(cells: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    named = cells.clone()
    named.columns = names  # far quicker than `rename`
    return named


def _plain_numbers(cells: pl.DataFrame, mark: Mark | None, columns: list[int]) -> dict[int, Floats]:
    """All in one call, which spreads them over the CPUs and spares each its Python."""
    types, names = cells.dtypes, cells.columns
    if not (columns := [at for at in columns if type(types[at]) is pl.String]):
        return {}
    texts = cells[[names[at] for at in columns]]
    # Whole numbers read alike under either mark.
    numbers = texts.cast(pl.Float64 if mark == "." else pl.Int64, strict=False)
    values = numbers.to_numpy().astype(np.float64, copy=False).T
    all_read = np.isnan(values).sum(axis=1) == texts.null_count().row(0)
    return dict(compress(zip(columns, values, strict=True), all_read))


def _distinct(names: Sequence[str]) -> list[str]:
    """The names, with the column's number after any that an earlier column has."""
    taken, distinct = set(names), dict[str, None]()
    for number, name in enumerate(names, 1):
        if name in distinct:
            while name in taken:
                name = f"{name}_{number}"
        distinct[name] = None
        taken.add(name)
    return list(distinct)
