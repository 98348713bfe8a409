"""Code run on a store in another process."""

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
