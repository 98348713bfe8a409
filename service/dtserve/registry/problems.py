"""What is wrong in the store, as the log and GET /models tell it."""

import logging
from collections.abc import Callable, Mapping

from dtcore.store import StoreReader

OnFault = Callable[[str | None], None]  # is told the model's name, once for each new fault

_log = logging.getLogger(__name__)


class Problems:
    """The present faults of one model or, without a name, of the store itself."""

    def __init__(self, store: StoreReader, on_fault: OnFault, name: str | None = None) -> None:
        self._on_fault = on_fault
        self._store = store
        self._name = name
        self._faults: dict[int | None, str] = {}

    def replace(self, faults: Mapping[int | None, str], *, complete: bool = True) -> None:
        """Take the faults by version, None being the pointer. Each is logged when it first shows.

        Unless they are `complete`, faults of other versions stand.
        """
        for key in faults.keys() - self._faults.keys():
            _log.warning("%s", faults[key], extra={"fields": {"model": self._name, "version": key}})
            self._on_fault(self._name)
        standing = [] if complete else [item for item in self._faults.items() if item[0]]
        self._faults = dict([*standing, *faults.items()])

    def listed(self) -> list[dict[str, str | None]]:
        name = self._name
        return [
            {
                "model": name,
                "file": name and self.public(self._store.file(name, version)),
                "message": self.public(text),
            }
            for version, text in self._faults.items()
        ]

    def reason(self) -> str:
        """The first fault, as a sentence to append; nothing if there is none."""
        return "".join(f" {problem['message']}" for problem in self.listed()[:1])

    def public(self, text: str) -> str:
        """A message for callers, who have no need to know where the store is."""
        location = self._store.location
        return text.replace(f"{location}/", "").replace(location, "the store")
