"""The HTTP service: answers from the live version of each model in a store, with the path."""

from dtserve.app import create_app
from dtserve.settings import Settings

__all__ = ["Settings", "create_app"]
