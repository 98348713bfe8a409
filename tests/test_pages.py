import mmap
import sys

import numpy as np
import pytest

from dtcore.pages import paged, release, widened


def test_too_large_an_array_fails_as_numpys_would():
    with pytest.raises(MemoryError):
        paged((2**57,))


@pytest.mark.parametrize("shape", [(5,), (3, 7), (0, 7), (3, 100_001)])
def test_a_widened_array_begins_with_the_same_lines(shape):
    array = np.random.default_rng(0).random(shape)
    wider = widened(array, 3 * shape[-1])
    assert wider.shape == (*shape[:-1], 3 * shape[-1])
    np.testing.assert_array_equal(wider[..., : shape[-1]], array)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux empties the pages at once")
@pytest.mark.parametrize("start", [0, 1, 1024, 54_321, 100_001])
def test_releasing_empties_the_end_of_each_line_and_nothing_before_it(start):
    array = widened(np.empty((3, 1), np.uint32), 100_001)
    array[:] = 1
    release(array, start)
    assert array[:, :start].all()
    assert array[:, start:].sum(axis=1).max() < 2 * mmap.PAGESIZE / array.itemsize
