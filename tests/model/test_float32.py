"""A float32's decimal, with NumPy's printing as the oracle."""

import numpy as np
import pytest

from dtcore.model.float32 import narrow_thresholds, widen


def hard_values():
    """Any bits, usual sizes, short decimals, and the neighbours of powers of two and ten."""
    rng = np.random.default_rng(0)
    bits = rng.integers(0, 2**32, 5000, np.uint32).view(np.float32)
    usual = rng.choice([-1, 1], 30_000) * 10 ** rng.uniform(-5, 7, 30_000)
    marks = np.float32([*2.0 ** np.arange(-30, 30), *10.0 ** np.arange(-8, 9)])
    near = [np.nextafter(marks, np.float32(end)) for end in (0, np.inf)]
    odd = [0, -0.0, np.inf, -np.inf, np.nan]
    parts = bits[~np.isnan(bits)], usual, usual[:3000].round(2), marks, *near, odd
    return np.concatenate(parts, dtype=np.float32)


@pytest.mark.parametrize("dtype", ["<f4", ">f4", "<f2"])
def test_a_narrow_float_is_what_it_prints_as(dtype):
    with np.errstate(over="ignore"):
        values = hard_values().astype(dtype)
    expected = np.array([float(str(value)) for value in values])
    np.testing.assert_array_equal(widen(values), expected)
    np.testing.assert_array_equal(widen(values[::200]), expected[::200])


def test_a_narrowed_threshold_parts_float32s_as_the_threshold_parts_their_decimals():
    values = hard_values()
    decimals = widen(values)
    neighbours = (np.nextafter(decimals, end) for end in (-np.inf, np.inf))
    for thresholds in (decimals, values.astype(np.float64), *neighbours):
        np.testing.assert_array_equal(values > narrow_thresholds(thresholds), decimals > thresholds)
