"""Typed columns, ready for the kernels."""

from dataclasses import dataclass, field, replace

import numpy as np

from dtcore.model.features import Feature, Label
from dtcore.model.nodes import Flags, Floats, Indices

MAX_CATEGORIES = 65_000
"""The most categories that one column may have; the builder keeps levels in 16 bits."""
ASKED = "asked to ignore"
"""The reason to leave out a column that `--ignore` names."""
LARGEST_TARGET = 1e50
"""Up to here, the squares and products that make a score do not overflow."""


@dataclass(frozen=True, eq=False)
class Table:
    """Training rows. Every row has a target and a weight above 0, and no value is infinite.

    Attributes:
        values: (n_features, n_rows) in C order, encoded as `dtcore.model.features` describes.
        y: The target of each row: a number, per unit of any exposure, or the level of its class.
        weight: Of each row, times any exposure.
        exposure: Of each row, if the target was counted over one.
        groups: For each row a number from 0 up, shared by rows that are not independent.
        latest, latest_start: The rows that `--time` scores on, and the first of their moments.
        columns: By role, such as "exposure", "id", "group" or "time", the column that has it.
        ignored: `{name, reason}` for each column that was left out.
        notes: Sentences for the user about what reading decided, such as dropped rows.
    """

    features: tuple[Feature, ...]
    target: Feature
    values: Floats
    y: Floats
    weight: Floats
    ignored: list[dict[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    exposure: Floats | None = None
    groups: Indices | None = None
    latest: Flags | None = None
    latest_start: Label | None = None
    columns: dict[str, str] = field(default_factory=dict)

    @property
    def n_rows(self) -> int:
        return len(self.y)

    @property
    def n_categories(self) -> list[int | None]:
        """For each feature its number of categories, or None if its values have an order."""
        return [len(f.categories) if f.nominal else None for f in self.features]

    @property
    def class_totals(self) -> Floats:
        """The weight of each class."""
        n_classes = len(self.target.categories)
        return np.bincount(self.y.astype(np.intp), self.weight, n_classes).astype(float)

    @property
    def n_groups(self) -> int:
        """Without groups, each row is one."""
        return self.n_rows if self.groups is None else len(np.unique(self.groups))

    def take(self, rows: Flags) -> "Table":
        """The marked rows, under the same features and categories."""
        return replace(
            self,
            values=self.values.compress(rows, axis=1),
            y=self.y[rows],
            weight=self.weight[rows],
            exposure=None if self.exposure is None else self.exposure[rows],
            groups=None if self.groups is None else self.groups[rows],
            latest=None if self.latest is None else self.latest[rows],
        )
