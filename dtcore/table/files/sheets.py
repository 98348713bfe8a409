"""Which sheet of a workbook holds the table, and that sheet's rows."""

from collections.abc import Sequence
from itertools import islice
from typing import Any, NamedTuple

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from dtcore.errors import DataError, listed, quote
from dtcore.table.files.layout import SAMPLE_ROWS, find_header, n_held
from dtcore.table.source import NUMBER_LIKE

_FAR = 100
"""A lone cell beyond so many empty rows or columns is no part of the table."""


class Sheet(NamedTuple):
    """`rows` has those that are not blank, by their number in the sheet. An empty cell is ''."""

    name: str
    rows: dict[int, list[Any]]
    notes: list[str]

    def sample(self) -> list[list[str]]:
        """The first rows as text."""
        return [list(map(str, row)) for row in islice(self.rows.values(), SAMPLE_ROWS)]


def choose_sheet(book: CalamineWorkbook, given: str | None, wanted: Sequence[str]) -> Sheet:
    """The sheet with that name or number, or else the first visible one of the highest merit."""
    names = book.sheet_names
    if given is not None:
        known = {str(number): name for number, name in enumerate(names, 1)}
        known |= {name.strip().casefold(): name for name in names}
        if (name := known.get(given.strip().casefold())) is None:
            raise DataError(f"There is no --sheet {quote(given)}. The sheets are {listed(names)}.")
        return _read(book, name)
    best, highest = None, (0, False, False)
    for about in book.sheets_metadata:
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible:
            sheet = _read(book, about.name)
            if (merit := _merit(sheet.sample(), wanted)) > highest:
                best, highest = sheet, merit
            if highest == (len(wanted), bool(wanted), True):
                break
    return best or _read(book, names[0])


def _merit(rows: list[list[str]], wanted: Sequence[str]) -> tuple[int, bool, bool]:
    """How many wanted names the header has, whether data is below them, and if it is a table.

    A sheet that explains the columns has their names too, but with only other names below.
    """
    if not rows:
        return 0, False, False
    header, *below = rows[find_header(rows, wanted) :]
    columns = (
        column for name, *column in zip(header, *below, strict=True) if n_held([name], wanted)
    )
    has_data = any(len(set(c)) < len(c) or any(map(NUMBER_LIKE.fullmatch, c)) for c in columns)
    return n_held(header, wanted), has_data, sum(_n_cells(row) > 1 for row in rows) > 1


def _read(book: CalamineWorkbook, name: str) -> Sheet:
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    except CalamineError as error:
        if "limit exceeded" not in str(error):  # it has no class of its own
            raise
        raise DataError(
            f"The sheet {quote(name)} spans over 100 million cells, which is the limit. Usually a "
            "stray cell lies far from the table: press Ctrl+End to find it, and delete it."
        ) from None
    first, _ = sheet.start or (0, 0)
    rows = {
        number: row
        for number, row in enumerate(sheet.to_python(), first + 1)
        if row.count("") < len(row) and any(type(cell) is not str or cell.strip() for cell in row)
    }
    notes = [f"Skipped a stray cell on row {number}, far from the table." for number in _trim(rows)]
    return Sheet(name, rows, notes)


def _trim(rows: dict[int, list[Any]]) -> list[int]:
    """Take out a lone cell far below the others or to their right. Returns the rows of such."""
    strays, numbers = [], list(rows)
    if len(rows) > 1 and numbers[-1] - numbers[-2] > _FAR and _n_cells(rows[numbers[-1]]) == 1:
        strays.append(rows.popitem()[0])
    if rows and len(rows[numbers[0]]) > _FAR:
        outer = [number for number, row in rows.items() if _n_cells(row[-_FAR:])]
        if len(outer) == 1 and _n_cells(rows[outer[0]][-_FAR:]) == 1:
            rows[outer[0]][-_FAR:] = [""] * _FAR
            strays += outer
    if strays:
        width = max(at for row in rows.values() for at, cell in enumerate(row, 1) if cell != "")
        for row in rows.values():
            del row[width:]
    return strays


def _n_cells(row: list[Any]) -> int:
    return len(row) - row.count("")
