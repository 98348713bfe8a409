"""Code run on a store in another process."""

import re
import subprocess
import sys
from pathlib import Path

PRELUDE = """
import os, sys
from dtcore.store import Store, StoreError
from tests.trees import marked
store = Store(sys.argv[1])
"""


def start(store, code, *arguments, **options):
    return subprocess.Popen(
        [sys.executable, "-B", "-c", PRELUDE + code, store.location, *map(str, arguments)],
        cwd=Path(__file__).parents[2],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        **options,
    )


def as_if_filled_by_hand(folder):
    """Leave a model's folder with nothing but its versions."""
    for file in list(folder.glob("*")):
        if not re.search(r"/[0-9]+\.json$", str(file)):
            file.unlink()
