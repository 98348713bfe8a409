import numpy as np
import pytest

from dtcore.options import Options
from dtcore.table import read_training
from dtcore.table.leaks import leak_warnings


@pytest.mark.parametrize("classify", [True, False])
def test_only_columns_that_settle_the_target_are_named(classify):
    random = np.random.default_rng(0)
    y = np.sort(random.integers(0, 2, 400) if classify else random.normal(size=400))
    honest = {
        "helpful": y + random.normal(scale=0.4, size=400),
        "constant": np.zeros(400),
        "name": [f"n{row}" for row in range(400)],
    }
    leaky = {"rescaled": np.exp(-y)}
    if classify:
        leaky["worded"] = np.where(y, "closed", "open")
        leaky["filled later"] = np.where(y, random.normal(size=400), np.nan)
    warnings = leak_warnings(read_training(honest | leaky | {"y": y}, "y", Options()))
    assert [warning.split("'")[1] for warning in warnings] == list(leaky)
