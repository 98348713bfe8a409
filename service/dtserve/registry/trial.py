"""A candidate that has loaded, and which requests it answers."""

from hashlib import blake2b
from random import random
from typing import NamedTuple

from dtserve.served import Served


class Trial(NamedTuple):
    """A canary or a shadow.

    Attributes:
        began: The time of the pointer's newest event. Every worker knows the trial by it.
    """

    served: Served
    role: str
    percent: float
    began: str

    def answers(self, key: str | int | None) -> bool:
        """Whether the candidate answers a request. Without a key, that is left to chance."""
        return self.role == "canary" and 100 * self._place(key) < self.percent

    def _place(self, key: str | int | None) -> float:
        """From 0 up to 1. A key keeps its place as the share changes, but not for the next version.

        Replicas of different releases must agree on it, so this hash may never change.
        """
        if key is None:
            return random()
        text = f"{self.served.name}/{self.served.version}/{key}"
        return int.from_bytes(blake2b(text.encode(), digest_size=6).digest()) / 2**48
