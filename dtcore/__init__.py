"""Train, inspect and release decision trees.

Names load on first use, so that the service and the quick commands never pay for Numba or Polars.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dtcore.errors import DataError, DtcoreError, ModelError, OptionError

if TYPE_CHECKING:
    from dtcore.api import Model, load, train
    from dtcore.store import Store

__all__ = [
    "DataError",
    "DtcoreError",
    "Model",
    "ModelError",
    "OptionError",
    "Store",
    "load",
    "train",
]

_HOMES = {"Model": "api", "load": "api", "train": "api", "Store": "store"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dtcore' has no attribute {name!r}")
    return getattr(import_module(f"dtcore.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
