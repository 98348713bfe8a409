import sys
from pathlib import Path

import numpy as np
import pytest

from benchmarks.features.case import Case, Pair, measure

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads memory from /proc")


def test_each_size_has_a_folder_of_its_own_and_only_our_peak_counts(monkeypatch):
    monkeypatch.setattr("benchmarks.features.case._LEAST_SECONDS", 1e-9)
    folders, closed = [], []

    def prepare(size, stack):
        folders.append(Path.cwd())
        stack.callback(closed.append, size)
        return Pair(lambda: np.ones(size, np.uint8), lambda: np.ones(2 * size, np.uint8))

    results = measure(Case("ones", 200_000_000, "bytes", "twice as many", prepare), scale=0.5)
    assert [each.size for each in results] == closed == [10**6, 10**7, 10**8]
    assert results[-1].added_bytes == pytest.approx(10**8, rel=0.2)
    assert len(set(folders)) == 3
    assert not any(folder.exists() for folder in folders)
