"""A text file's dialect and header, from its first rows."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice

from dtcore.errors import DataError
from dtcore.table.files.dialects import SPACES, Dialect, dialects
from dtcore.table.files.layout import SAMPLE_ROWS, find_header, n_held
from dtcore.table.files.records import Record, lines_of, read_records

_SEPARATORS = "\t;|,"  # on a tie the comma loses, for it is the one that cells often hold
_ALIGNED_NUMBERS = re.compile(r"[\d.] {2,}[-+.]?\d")


class Sample:
    """The first rows that are not blank, up to any that the dialect cannot split."""

    def __init__(self, start: str, dialect: Dialect, wanted: Sequence[str]) -> None:
        self.dialect, self._wanted = dialect, wanted
        self.records: list[Record] = []
        records = read_records(map(dialect.standard, lines_of(start)), dialect.separator, 1)
        with suppress(DataError):
            for record in islice((r for r in records if "".join(r.cells).strip()), SAMPLE_ROWS):
                self.records.append(record)

    @cached_property
    def header(self) -> int:
        """The header's place among the records."""
        return find_header([record.cells for record in self.records], self._wanted)

    @cached_property
    def names(self) -> list[str]:
        """The header's cells. Either it or the rows may have a separator at the end."""
        names, *rows = (record.cells for record in self.records[self.header :])
        if not rows or abs(len(rows[0]) - len(names)) != 1:
            return names
        if self._has_row_names():
            return ["", *names]
        longer = max(names, rows[0], key=len)
        return names if longer[-1].strip() else [*names, ""][: len(rows[0])]

    def fit(self) -> tuple[int, bool]:
        """How many of the lines are split into rows of equally many cells, and if the first is."""
        n_lines = Counter[int]()
        for record in self.records:
            if len(record.cells) > 1:
                n_lines[len(record.cells)] += record.next_line - record.line
        if not n_lines:
            return 0, self.dialect.separator == ","
        [(width, n_alike)] = n_lines.most_common(1)
        return n_alike, len(self.records[0].cells) == width

    def is_table(self) -> bool:
        """Whether the header has several names, and most rows have a whole cell for each."""
        if not self.records or len(self.records[self.header].cells) < 2:
            return False
        rows = [record.cells for record in self.records[self.header :]]
        if self.dialect.separator == "\t" and _ALIGNED_NUMBERS.search(rows[-1][0]):
            return False
        return 2 * sum(len(row) == len(self.names) for row in rows[1:]) >= len(rows) - 1

    def n_held(self) -> int:
        """How many of the wanted names the header has."""
        return n_held(self.names, self._wanted) if self.records else 0

    def _has_row_names(self) -> bool:
        """Whether each row starts with a name of its own that the header lacks, as R writes it.

        Between commas it must be quoted, since a decimal comma makes a cell too many as well.
        """
        header, *rows = self.records[self.header :]
        return (
            {len(row.cells) for row in rows} == {len(header.cells) + 1}
            and len({row.cells[0] for row in rows}) == len(rows)
            and any(row.cells[-1].strip() for row in rows)
            and (self.dialect.separator != "," or all(r.text[0] == '"' for r in [header, *rows]))
        )


def sniff(start: str, separator: str | None, wanted: Sequence[str]) -> Sample:
    """The start of a file in the dialect that suits it best, with any separator that is given."""

    def best(separators: Sequence[str]) -> Sample:
        possible = (dialect for each in separators for dialect in dialects(each, start))
        return max((Sample(start, dialect, wanted) for dialect in possible), key=Sample.fit)

    if separator is not None:
        return best([separator])
    usual = best([each for each in _SEPARATORS if each in start or each == ","])
    merit = usual.n_held(), usual.is_table()
    if merit == (len(wanted), True):
        return usual
    # Any text has spaces, so they separate only where that is plainly the better reading.
    spaced = best([SPACES])
    return spaced if spaced.is_table() and (spaced.n_held(), True) > merit else usual
