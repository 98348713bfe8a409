import pytest

from dtcore.pages import paged


def test_too_large_an_array_fails_as_numpys_would():
    with pytest.raises(MemoryError):
        paged((2**57,))
