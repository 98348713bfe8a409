"""Rows that belong together, such as those of one customer."""

import numpy as np

from dtcore.model.features import fold
from dtcore.model.nodes import Indices
from dtcore.table.columns import Column
from dtcore.table.tokens import missing_among


def read_groups(column: Column, keep_case: bool) -> Indices:
    """Each row's group, numbered by first appearance. A row without a value is a group alone."""
    distinct, codes = column.labels()
    gaps = set(missing_among(list(map(str, distinct)))) if column.kind is None else set()
    known: dict[object, int] = {}
    merged = [
        -1
        if label in gaps
        else known.setdefault(fold(label, keep_case=keep_case) if type(label) is str else label, at)
        for at, label in enumerate(distinct)
    ]
    keys = np.array([*merged, -1])[codes]
    keys = np.where(keys < 0, -1 - np.arange(len(keys)), keys)
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    return np.unique(first[group], return_inverse=True)[1].astype(np.int32)
