import numpy as np
import pytest

from dtcore.grow.ranking import ranking

LARGEST = np.finfo(np.float64).max
COLUMNS = {
    "spread": lambda rng, n: rng.normal(size=n) * 10.0 ** rng.integers(-300, 300, n),
    "ties": lambda rng, n: rng.integers(-5, 5, n) / 2,
    "extremes": lambda rng, n: rng.choice([-LARGEST, -5e-324, -0.0, 0.0, 5e-324, LARGEST], n),
    "some close": lambda rng, n: rng.integers(-n, n, n) * (1 + rng.integers(9, size=n) * 2.0**-52),
    "all close": lambda rng, n: -1 - rng.permutation(n) * 2.0**-52,
}


@pytest.mark.parametrize("n_rows", [1, 2, 3, 255, 256, 257, 20_000])
@pytest.mark.parametrize("gaps", [0, 0.3, 1])
@pytest.mark.parametrize("kind", COLUMNS)
def test_rows_come_in_the_order_of_numpys_sort(kind, gaps, n_rows):
    rng = np.random.default_rng(n_rows)
    column = np.where(rng.random(n_rows) < gaps, np.nan, COLUMNS[kind](rng, n_rows))
    rows = ranking(column)
    np.testing.assert_array_equal(np.sort(rows), np.arange(n_rows))
    np.testing.assert_array_equal(column[rows], np.sort(column))
