"""Excel and OpenDocument workbooks. A formula is read as the value that was saved with it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, PasswordError

from dtcore.errors import DataError, counted, listed, quote
from dtcore.model.rows import EXACT
from dtcore.options import Options
from dtcore.table.files.layout import data_rows, find_header, numbered_names
from dtcore.table.files.packing import Plain
from dtcore.table.files.parts import Part, TableFile
from dtcore.table.files.sheets import choose_sheet
from dtcore.table.files.values import as_series, as_text, type_of


def open_workbook(plain: Plain, options: Options, wanted: Sequence[str]) -> TableFile:
    wanted = () if options.no_header else wanted
    try:
        with plain.open() as file:
            book = CalamineWorkbook.from_filelike(file)
        sheet = choose_sheet(book, options.sheet, wanted)
    except CalamineError as error:
        cure = "Save it again" + (", without a password" * isinstance(error, PasswordError))
        raise DataError(f"Cannot read {plain.title} as a workbook: {error}. {cure}.") from None
    if not (rows := sheet.rows):
        raise DataError(f"The sheet {quote(sheet.name)} is empty. Choose another with --sheet.")
    notes = list(sheet.notes)
    if options.sheet is None and len(book.sheet_names) > 1:
        others = listed([name for name in book.sheet_names if name != sheet.name])
        notes.append(f"Read the sheet {quote(sheet.name)}. --sheet chooses another: {others}.")

    places = list(rows)
    names = numbered_names(len(rows[places[0]]))
    if not options.no_header:
        if at := find_header(sheet.sample(), wanted):
            notes.append(f"The header is on row {places[at]}; what is above was skipped.")
        names = ["" if cell == "" else as_text(_value(cell)) for cell in rows[places[at]]]
        places = places[at + 1 :]
    if places and (n_blank := places[-1] - places[0] + 1 - len(places)):
        notes.append(f"Skipped {counted(n_blank, 'blank row')} among the others.")
    columns = zip(*map(rows.get, places), strict=True) if places else [()] * len(names)
    cells = pl.DataFrame([_column(str(at), column) for at, column in enumerate(columns)])
    parts = data_rows(iter([Part(cells, np.array(places, np.intp))]), names, wanted, "row", notes)
    return TableFile(names, parts, "row", notes=notes)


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
