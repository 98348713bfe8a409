"""Versions of models, and the pointers that say which are live."""

from dtcore.store.errors import (
    InvalidNameError,
    NotFoundError,
    PointerError,
    RefusedError,
    StoreError,
    UnreachableError,
)
from dtcore.store.names import check_name
from dtcore.store.policy import State
from dtcore.store.reader import MirroredStore, StoreReader, Version
from dtcore.store.reference import Resolved, resolve
from dtcore.store.store import Change, Store

__all__ = [
    "Change",
    "InvalidNameError",
    "MirroredStore",
    "NotFoundError",
    "PointerError",
    "RefusedError",
    "Resolved",
    "State",
    "Store",
    "StoreError",
    "StoreReader",
    "UnreachableError",
    "Version",
    "check_name",
    "resolve",
]
