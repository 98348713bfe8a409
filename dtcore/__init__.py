"""Train, inspect and release decision trees.

Names load on first use, so that the service and the quick commands never pay for Numba or Polars.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dtcore.errors import DataError, DataWarning, DtcoreError, ModelError, OptionError

if TYPE_CHECKING:
    from dtcore.api import Model, Store, load, train

__all__ = [
    "DataError",
    "DataWarning",
    "DtcoreError",
    "Model",
    "ModelError",
    "OptionError",
    "Store",
    "load",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'dtcore' has no attribute {name!r}")
    return getattr(import_module("dtcore.api"), name)


def __dir__() -> list[str]:
    return __all__
