"""The lines of a log, file by file, with none held longer than its turn."""

import gzip
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from dtcore.decisions.lines import SUFFIX, Decision, NewerFormatError, is_torn, parse
from dtcore.errors import DataError


class Line(NamedTuple):
    """A line that is not blank. It holds a decision, or else a `fault` says why not.

    Attributes:
        torn: It is the unfinished end of its file. A request is answered only once its lines are
            whole, so nobody was given this decision.
    """

    file: Path
    number: int
    decision: Decision | None
    fault: str = ""
    torn: bool = False

    def place(self) -> dict[str, object]:
        return {"file": str(self.file), "line": self.number}


def read_log(log: Path) -> Iterator[Line]:
    """Read one file, or a folder's `*.jsonl` and `*.jsonl.gz` in the order they were started."""
    file, has_decision, has_other = log, False, False
    try:
        for file in _files(log):
            for line in _lines(file):
                has_decision |= line.decision is not None
                has_other |= not line.torn
                yield line
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise DataError(f"Cannot read the decision log {file}: {cause}.") from None
    if has_other and not has_decision:
        raise DataError(f"{log} is no decision log. Name what dtserve --decision-log has written.")


def _files(log: Path) -> list[Path]:
    if not log.is_dir():
        return [log]
    named = {file.name: file for file in log.iterdir() if not file.name.startswith(".")}
    # While a file is being packed, both forms are there.
    files = [
        file
        for name, file in named.items()
        if name.endswith(SUFFIX) or (name.endswith(f"{SUFFIX}.gz") and file.stem not in named)
    ]
    if not files:
        raise DataError(
            f"There is no *{SUFFIX} file in {log}. Name the folder that dtserve --decision-log "
            "was given; its first file comes with the first decision."
        )
    return sorted(files)


def _lines(file: Path) -> Iterator[Line]:
    with gzip.open(file) if file.suffix == ".gz" else file.open("rb") as stream:
        for number, text in enumerate(stream, 1):
            if text.isspace():
                continue
            try:
                line = Line(file, number, parse(text.removeprefix(BOM_UTF8)))
            except NewerFormatError as error:
                raise DataError(f"{file}, line {number}: {error}") from None
            except DataError as error:
                line = Line(file, number, None, str(error), torn=is_torn(text))
            yield line
            if not text.endswith(b"\n"):
                return  # a server may be writing the rest, which would look like another line
