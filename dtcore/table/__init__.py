"""Files, frames and dicts to the numbers that a tree reads.

    opening    data to a `Source` of named raw `columns`, by way of `files` or `frames`
    kinds      what a raw column is; `screening` says whether it is worth keeping
    describe   a raw column and its kind to a `Feature`
    encode     a raw column and its `Feature` to float64, alike in training and prediction

Polars is imported only for files, Polars frames and numbers that arrive as text.
"""

from dtcore.table.batches import Batch, read_batches
from dtcore.table.rows import Rows, read_rows
from dtcore.table.table import Table
from dtcore.table.training import read_training

__all__ = ["Batch", "Rows", "Table", "read_batches", "read_rows", "read_training"]
