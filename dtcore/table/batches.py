"""A file's rows to predict, a part at a time."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from dtcore.model.features import Feature
from dtcore.options import Options
from dtcore.table.rows import Rows, encode_rows
from dtcore.table.source import Source

if TYPE_CHECKING:
    from dtcore.table.files.parts import Part

T = TypeVar("T")


class Batch(NamedTuple):
    """Some rows: all the input's columns as they were, and the features read from them."""

    part: "Part"
    rows: Rows


def read_batches(
    path: str | PathLike[str],
    features: Sequence[Feature],
    options: Options,
    note: Callable[[str], object] = lambda sentence: None,
) -> Iterator[Batch]:
    """Every row of a file, in order. A file without rows gives one empty batch."""
    names = [feature.name for feature in features]
    return read_parts(
        path, names, lambda part, source: Batch(part, encode_rows(source, features)), options, note
    )


def read_parts(
    path: str | PathLike[str],
    wanted: Sequence[str],
    read: Callable[["Part", Source], T],
    options: Options,
    note: Callable[[str], object],
) -> Iterator[T]:
    """What `read` makes of each part and its source, which is never None.

    `wanted` names the columns that it needs.
    After the last, `note` is told what reading decided, such as the encoding.
    """
    from dtcore.table.files import open_file

    with open_file(Path(path), options, wanted) as file, ThreadPoolExecutor(1) as aside:
        parts = file.stream(options.date_format)
        batches = (read(part, source) for part, source in parts)
        coming = aside.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = aside.submit(next, batches, None)  # read while the caller works on this one
            yield batch
        for sentence in file.notes:
            note(sentence)
