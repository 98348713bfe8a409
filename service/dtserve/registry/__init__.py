"""Which version of which model answers a request. Workers share nothing but the store."""

from dtserve.registry.registry import Registry
from dtserve.registry.tracker import Tracker
from dtserve.registry.trial import Trial

__all__ = ["Registry", "Tracker", "Trial"]
