"""A bound on the values of a label."""

from hashlib import sha256

import orjson

from dtserve.monitoring.folder import SharedFolder
from dtserve.monitoring.tally import Key


class Roster:
    """The first `size` names that any worker asks about. All workers agree on which they are."""

    def __init__(self, folder: SharedFolder, title: Key, size: int) -> None:
        self._folder = folder
        self._file_name = f"{sha256(orjson.dumps(title)).hexdigest()}.roster"
        self._size = size
        self._lines: list[bytes] = []

    def admits(self, name: str) -> bool:
        line = orjson.dumps(name)
        if line not in self._lines and len(self._lines) < self._size:
            # Those known so far stay, should the file have been deleted.
            self._lines = list(dict.fromkeys(self._lines + self._enter(line)))[: self._size]
        return line in self._lines

    def _enter(self, line: bytes) -> list[bytes]:
        """Every worker's lines. Appends are atomic, so each reader finds the same order."""
        try:
            with self._folder.file(self._file_name).open("a+b", buffering=0) as file:
                file.write(line + b"\n")
                file.seek(0)
                return file.read().split(b"\n")[:-1]
        except OSError:  # with no room to agree in, each worker keeps its own bound
            return [line]
