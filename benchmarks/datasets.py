"""Generated tables, the same on every machine."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Dataset:
    """Numeric features, of shape (n_rows, n_features), and each row's class."""

    values: NDArray[np.float64]
    labels: NDArray[np.int64]

    @property
    def names(self) -> list[str]:
        return [f"x{feature}" for feature in range(self.values.shape[1])]

    def columns(self) -> dict[str, NDArray[np.generic]]:
        """The table as `dtcore.train` takes it. The target is `y`."""
        features = zip(self.names, np.ascontiguousarray(self.values.T), strict=True)
        return {**dict(features), "y": self.labels}


def continuous(n_rows: int, n_features: int, seed: int = 0) -> Dataset:
    """Normal features and two classes, from a linear part, an interaction, a wave and noise.

    Every value is exact in float32, so learners that work in float32 see the same table.
    """
    random = np.random.default_rng(seed)
    values = random.standard_normal((n_rows, n_features), np.float32).astype(np.float64)
    signal = values @ (1 / np.arange(1, n_features + 1))
    signal += values[:, 1] * values[:, 2] + np.sin(3 * values[:, 3])
    return Dataset(values, (signal + random.normal(0, 0.5, n_rows) > 0).astype(np.int64))
