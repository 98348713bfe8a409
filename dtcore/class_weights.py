"""Making the rows of some classes count for more."""

from dataclasses import replace

import numpy as np

from dtcore.errors import OptionError
from dtcore.model.nodes import Floats
from dtcore.table.table import Table
from dtcore.usage import class_level


def factors(table: Table, class_weight: str | dict[str, float]) -> Floats:
    """The factor of each class, and last a 1 for any class that training never saw."""
    target = table.target
    found = np.ones(len(target.categories) + 1)
    if isinstance(class_weight, str):  # balanced
        n_rows = np.bincount(table.y.astype(np.intp), minlength=len(found))
        return np.divide(table.n_rows / np.count_nonzero(n_rows), n_rows, found, where=n_rows > 0)
    for label, factor in class_weight.items():
        found[class_level(label, target, "--class-weight")] = factor
    return found


def weighed(table: Table, factors: Floats) -> Table:
    """The table with its weights multiplied, and without the rows that then have none."""
    weight = table.weight * factors[table.y.astype(np.intp)]
    if not weight.any():
        raise OptionError("--class-weight leaves no row with any weight. Give a class more than 0.")
    table = replace(table, weight=weight)
    return table if weight.all() else table.take(weight > 0)
