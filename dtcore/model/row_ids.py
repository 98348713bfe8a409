"""A row's id: text or a whole number that its answer and its line of the log repeat exactly."""

from typing import Any

import numpy as np
import orjson

from dtcore.model.nodes import Flags

RowId = str | int | None

LONGEST_ID = 256
LOWEST_ID, HIGHEST_ID = -(2**63), 2**64 - 1
_EXACT_FLOAT = 2**53


def read_id(sent: object) -> RowId:
    """None is no id. Raises a ValueError for what is not one."""
    if isinstance(sent, str):
        if len(sent) > LONGEST_ID:
            raise ValueError(f"An id has {LONGEST_ID} characters at most, not {len(sent):,}.")
        return sent
    if sent is None or (type(sent) is int and LOWEST_ID <= sent <= HIGHEST_ID):
        return sent
    # A data frame makes floats of the whole numbers in a row. A larger one has lost digits.
    if type(sent) is float and sent.is_integer() and abs(sent) < _EXACT_FLOAT:
        return int(sent)
    if type(sent) in (int, float):
        raise ValueError("This number is no exact whole number of 64 bits. Send the id as text.")
    found = {dict: "an object", list: "a list", bool: "a boolean"}.get(type(sent), "this type")
    raise ValueError(f"Expected an id, as text or a whole number, not {found}.")


def read_ids(cells: list[Any]) -> tuple[list[RowId], Flags]:
    """The id in each of JSON's cells, and whether the cell is valid."""
    kinds, valid = set(map(type, cells)), np.ones(len(cells), np.bool_)
    if kinds == {int} or (kinds == {str} and max(map(len, cells)) <= LONGEST_ID):
        return cells, valid
    ids: list[RowId] = [None] * len(cells)
    for row, cell in enumerate(cells):
        try:
            ids[row] = read_id(cell)
        except ValueError:
            valid[row] = False
    return ids, valid


def with_ids(answers: list[bytes], ids: list[RowId]) -> list[bytes]:
    """JSON objects, each with its `row_id` if it has one."""
    return [
        answer if row_id is None else b'%b,"row_id":%b}' % (answer[:-1], orjson.dumps(row_id))
        for answer, row_id in zip(answers, ids, strict=True)
    ]
