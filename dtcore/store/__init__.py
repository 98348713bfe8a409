"""Versions of models, and the pointers that say which are live."""

from dtcore.store.errors import (
    InvalidNameError,
    NotFoundError,
    PointerError,
    RefusedError,
    StoreError,
)
from dtcore.store.names import check_name
from dtcore.store.policy import State
from dtcore.store.reader import Version
from dtcore.store.reference import Resolved, resolve
from dtcore.store.store import Change, Store

__all__ = [
    "Change",
    "InvalidNameError",
    "NotFoundError",
    "PointerError",
    "RefusedError",
    "Resolved",
    "State",
    "Store",
    "StoreError",
    "Version",
    "check_name",
    "resolve",
]
