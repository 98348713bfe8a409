"""Generated tables, the same on every machine, and public ones."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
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


@dataclass(frozen=True)
class Problem:
    """Any table, as numbers: a nominal feature holds its levels from 0 up, and NaN is missing."""

    values: NDArray[np.float64]
    nominal: NDArray[np.bool_]
    y: NDArray[Any]  # integers are classes, from 0 up

    @property
    def n_classes(self) -> int:
        return 0 if self.y.dtype.kind == "f" else int(self.y.max()) + 1


def continuous(n_rows: int, n_features: int, seed: int = 0) -> Dataset:
    """Normal features and two classes."""
    values, signal = _signal(n_rows, n_features, seed)
    return Dataset(values, (signal > 0).astype(np.int64))


def generated(
    n_rows: int, n_features: int = 20, n_classes: int = 2, n_levels: int = 0, missing: float = 0
) -> Problem:
    """A table with classes of equal size, or with a numeric target if `n_classes` is 0.

    Args:
        n_levels: If not 0, every feature is cut into this many categories, in a random order.
        missing: The share of the cells that are emptied.
    """
    values, y = _signal(n_rows, n_features, 0)
    random = np.random.default_rng(1)
    if n_levels:
        values = random.permutation(n_levels)[_ranks(values, n_levels)].astype(np.float64)
    values[random.random(values.shape) < missing] = np.nan
    return Problem(
        values, np.full(n_features, n_levels > 0), _ranks(y, n_classes) if n_classes else y
    )


def public(folder: Path, name: str) -> Problem:
    """A classification table, whose target and categorical columns `index.json` names."""
    about = json.loads((folder / "index.json").read_text())[name]
    frame = pd.read_csv(folder / f"{name}.csv", keep_default_na=False, na_values=[""])
    y = pd.factorize(frame.pop(about["target"]), sort=True)[0]
    for column in about["categorical"]:
        frame[column] = frame[column].astype("category").cat.codes.replace(-1, np.nan)
    return Problem(frame.to_numpy(np.float64), frame.columns.isin(about["categorical"]), y)


def _signal(
    n_rows: int, n_features: int, seed: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Normal features, and the sum of a linear part, an interaction, a wave and noise.

    Every feature is exact in float32, so learners that work in float32 see the same table.
    """
    random = np.random.default_rng(seed)
    values = random.standard_normal((n_rows, n_features), np.float32).astype(np.float64)
    signal = values @ (1 / np.arange(1, n_features + 1))
    signal += values[:, 1] * values[:, 2] + np.sin(3 * values[:, 3])
    return values, signal + random.normal(0, 0.5, n_rows)


def _ranks(numbers: NDArray[np.float64], n_groups: int) -> NDArray[np.intp]:
    return np.digitize(numbers, np.quantile(numbers, np.arange(1, n_groups) / n_groups))
