"""The HTTP service: answers from the live version of each model in a store, with the path.

Names load on first use, so that the command can say what it needs where the server cannot run.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dtserve.app import create_app
    from dtserve.settings import Settings

__all__ = ["Settings", "create_app"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'dtserve' has no attribute {name!r}")
    return getattr(import_module("dtserve.app"), name)
