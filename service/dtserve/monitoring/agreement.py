"""How often a shadow gives the live version's answer, summed over workers."""

from typing import NamedTuple

from dtserve.monitoring.folder import SharedFolder
from dtserve.monitoring.tally import Key, Tally, Total
from dtserve.registry import Trial


class Agreement(NamedTuple):
    """Counts of rows that the live version answered.

    Attributes:
        rows: Those given to the shadow, which `agreed` on some and `failed` to answer others.
        skipped: Those kept from it, because it had fallen far behind.
    """

    rows: int = 0
    agreed: int = 0
    failed: int = 0
    skipped: int = 0

    @property
    def differed(self) -> int:
        return max(0, self.rows - self.agreed - self.failed)

    @property
    def share(self) -> float | None:
        return self.agreed / self.rows if self.rows else None


class Agreements:
    """Each trial has keys of its own, so no worker need tell another when to start afresh."""

    def __init__(self, folder: SharedFolder) -> None:
        self._tally = Tally(folder, "agreement")

    def add(self, trial: Trial, counts: Agreement) -> None:
        # A key's two numbers are written together, so no reader sees a share above 1.
        self._tally.add(_key(trial, "scored"), counts.rows, counts.agreed)
        self._tally.add(_key(trial, "unscored"), counts.failed, counts.skipped)

    def total(self, trial: Trial) -> Agreement:
        totals = self._tally.totals()
        pairs = (totals.get(_key(trial, part), Total()) for part in ("scored", "unscored"))
        return Agreement(*(int(n) for pair in pairs for n in pair))


def _key(trial: Trial, part: str) -> Key:
    return trial.served.name, trial.began, part
