"""A file of any format as `parts`, which training joins and prediction takes one at a time."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from dtcore.options import Options
from dtcore.table.files.arff import open_arff
from dtcore.table.files.delimited import open_delimited
from dtcore.table.files.json_lines import open_json_lines
from dtcore.table.files.packing import Plain, unpacked
from dtcore.table.files.parquet import open_parquet, open_parquet_folder
from dtcore.table.files.parts import TableFile
from dtcore.table.files.statistical import FORMATS, open_statistical
from dtcore.table.files.workbook import open_workbook

_Reader = Callable[[Plain, Options, Sequence[str]], TableFile]

_BY_SIGNATURE: dict[bytes, _Reader] = {
    b"PAR1": open_parquet,
    b"PK\x03\x04": open_workbook,
    b"\xd0\xcf\x11\xe0": open_workbook,
}
_BY_SUFFIX: dict[str, _Reader] = {
    ".arff": open_arff,
    ".json": open_json_lines,
    ".jsonl": open_json_lines,
    ".ndjson": open_json_lines,
    ".parquet": open_parquet,
    ".xlsx": open_workbook,
    **dict.fromkeys(FORMATS, open_statistical),
}


@contextmanager
def open_file(path: Path, options: Options, wanted: Sequence[str]) -> Iterator[TableFile]:
    """Open a table by its first bytes or else its extension. Any other file is delimited text.

    `wanted` names the columns that the caller needs. They show which sheet and row is the header.
    """
    path = Path(os.path.expanduser(path))  # noqa: PTH111  (Path's raises for Excel's ~$a.xlsx)
    if os.path.isdir(path):  # noqa: PTH112  (Path's raises for a name that is too long)
        yield open_parquet_folder(path)
        return
    with unpacked(path) as plain:
        reader = _BY_SIGNATURE.get(plain.signature) or _BY_SUFFIX.get(plain.suffix, open_delimited)
        yield reader(plain, options, wanted)
