"""Excel and OpenDocument workbooks. A formula is read as the value that was saved with it."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from dtcore.errors import DataError, counted, listed, quote
from dtcore.model.rows import EXACT
from dtcore.options import Options
from dtcore.table.files.layout import SAMPLE_ROWS, data_rows, find_header, numbered_names
from dtcore.table.files.packing import Plain
from dtcore.table.files.parts import Part, TableFile
from dtcore.table.files.values import as_series, as_text, type_of

_Rows = dict[int, list[Any]]
"""The rows that are not blank, by their number in the sheet. An empty cell is ''."""


def open_workbook(plain: Plain, options: Options) -> TableFile:
    try:
        with plain.path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        sheet, rows = _choose_sheet(book, options.sheet)
    except CalamineError as error:
        raise DataError(
            f"Cannot read {plain.title} as a workbook: {error}. Save it again, without a password."
        ) from None
    if not rows:
        raise DataError(f"The sheet {quote(sheet)} is empty. Choose another with --sheet.")
    notes = []
    if options.sheet is None and len(book.sheet_names) > 1:
        others = listed([name for name in book.sheet_names if name != sheet])
        notes.append(f"Read the sheet {quote(sheet)}. --sheet chooses another: {others}.")

    places = list(rows)
    names = numbered_names(len(rows[places[0]]))
    if not options.no_header:
        sample = list(islice(rows.values(), SAMPLE_ROWS))
        at = find_header([list(map(str, row)) for row in sample])
        if at:
            notes.append(f"The header is on row {places[at]}; what is above was skipped.")
        names = ["" if cell == "" else as_text(_value(cell)) for cell in sample[at]]
        places = places[at + 1 :]
    if places and (n_blank := places[-1] - places[0] + 1 - len(places)):
        notes.append(f"Skipped {counted(n_blank, 'blank row')} among the others.")
    columns = zip(*map(rows.get, places), strict=True) if places else [()] * len(names)
    cells = pl.DataFrame([_column(str(at), column) for at, column in enumerate(columns)])
    parts = data_rows(iter([Part(cells, np.array(places, np.intp))]), names, "row", notes)
    return TableFile(names, parts, "row", notes=notes)


def _choose_sheet(book: CalamineWorkbook, wanted: str | None) -> tuple[str, _Rows]:
    """The sheet with that name or number, or else the first visible one with a table."""
    names = book.sheet_names
    if wanted is not None:
        known = {str(number): name for number, name in enumerate(names, 1)}
        known |= {name.strip().casefold(): name for name in names}
        if (name := known.get(wanted.strip().casefold())) is None:
            raise DataError(f"There is no --sheet {quote(wanted)}. The sheets are {listed(names)}.")
        return name, _rows(book, name)
    for sheet in book.sheets_metadata:
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible:
            rows = _rows(book, sheet.name)
            wide_rows = (row for row in rows.values() if len(row) - row.count("") > 1)
            if len(list(islice(wide_rows, 2))) == 2:
                return sheet.name, rows
    return names[0], _rows(book, names[0])


def _rows(book: CalamineWorkbook, name: str) -> _Rows:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    first, _ = sheet.start or (0, 0)
    return {
        number: row
        for number, row in enumerate(sheet.to_python(), first + 1)
        if type(row[0]) is not str or any(type(cell) is not str or cell.strip() for cell in row)
    }


def _column(name: str, cells: Sequence[Any]) -> pl.Series:
    types = set(map(type, cells))
    if types == {float}:  # the usual column, which needs no look at each cell
        numbers = np.array(cells)
        is_whole = ((numbers == np.floor(numbers)) & (abs(numbers) < EXACT)).all()
        return pl.Series(name, numbers.astype(np.int64) if is_whole else numbers)
    if types == {str}:
        return pl.Series(name, [cell or None for cell in cells], pl.String)
    values = list(map(_value, cells))
    return as_series(name, values, set(map(type_of, values)))


def _value(cell: Any) -> Any:
    """A workbook keeps every number as a float, and an empty cell as text."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < EXACT:
        return int(cell)
    return None if cell == "" else cell
