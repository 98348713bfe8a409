"""A file of any format as `parts`, which training joins and prediction takes one at a time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from dtcore.options import Options
from dtcore.table.files.arff import open_arff
from dtcore.table.files.delimited import open_delimited
from dtcore.table.files.json_lines import open_json_lines
from dtcore.table.files.packing import Plain, unpacked
from dtcore.table.files.parquet import open_parquet
from dtcore.table.files.parts import TableFile
from dtcore.table.files.workbook import open_workbook

_Reader = Callable[[Plain, Options], TableFile]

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
}


@contextmanager
def open_file(path: Path, options: Options) -> Iterator[TableFile]:
    """Open a table by its first bytes or else its extension. Any other file is delimited text."""
    with unpacked(path) as plain:
        reader = _BY_SIGNATURE.get(plain.signature) or _BY_SUFFIX.get(plain.suffix, open_delimited)
        yield reader(plain, options)
