"""The files of SAS, SPSS and Stata, which ReadStat reads."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from dtcore.errors import DataError
from dtcore.options import Options
from dtcore.table.files.packing import Plain
from dtcore.table.files.parts import Part, TableFile

FORMATS = {
    ".dta": ("Stata", "read_dta"),
    ".sas7bdat": ("SAS", "read_sas7bdat"),
    ".sav": ("SPSS", "read_sav"),
    ".xpt": ("SAS transport", "read_xport"),
    ".zsav": ("SPSS", "read_sav"),
}
"""By extension, the format's name and its function in pyreadstat."""

_TRANSPORT_RECORD = 80  # bytes


def open_statistical(plain: Plain, options: Options, wanted: Sequence[str]) -> TableFile:
    kind, function = FORMATS[plain.suffix]
    try:
        import pyreadstat
    except ModuleNotFoundError:
        raise DataError(
            f"{plain.title} is a {kind} file. To read it, run: pip install 'dtserve[stats]'"
        ) from None
    read = getattr(pyreadstat, function)
    with plain.open() as file:
        # A transport file does not count its rows, so only its length shows a cut.
        if plain.suffix == ".xpt" and file.seek(0, 2) % _TRANSPORT_RECORD:
            raise DataError(f"Cannot read {plain.title} as {kind}: it is cut short. Copy it again.")
        file.seek(0)
        try:
            frame, about = read(file, encoding=options.encoding, output_format="polars")
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
            raise DataError(
                f"Cannot read {plain.title} as {kind}: {error}. Save it again or, if its text is "
                "at fault, give --encoding."
            ) from None
    types, labels = about.readstat_variable_types, about.variable_value_labels
    cells = pl.DataFrame(
        _column(column, types[column.name], labels.get(column.name, {})) for column in frame
    )
    return TableFile(cells.columns, iter([Part(cells, np.arange(len(cells)) + 1)]), "row")


def _column(values: pl.Series, stored: str, labels: Mapping[Any, str]) -> pl.Series:
    """The values as their program shows them: a code that has a label is that label."""
    if values.dtype.is_float():
        values = values.fill_nan(None)
    if labels and (shown := labels.keys() & set(distinct := values.drop_nulls().unique())):
        texts = {v: labels[v] if v in shown else str(v).removesuffix(".0") for v in distinct}
        return values.replace_strict(texts, return_dtype=pl.String)
    return values.cast(pl.Float32) if stored == "float" and values.dtype.is_float() else values
