"""One member of many entries as an array, and checks on such arrays."""

from collections.abc import Callable, Sequence
from itertools import repeat
from operator import attrgetter, is_not
from typing import Any

import numpy as np
from msgspec import UNSET
from numpy.typing import DTypeLike, NDArray

from dtcore.errors import ModelError
from dtcore.model.nodes import Flags, Indices

Arrays = dict[str, NDArray[Any]]


def column(objects: Sequence[Any], name: str, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    return np.fromiter(map(attrgetter(name), objects), dtype, len(objects))


def lengths(objects: Sequence[Any], name: str) -> Indices:
    return np.fromiter(map(len, map(attrgetter(name), objects)), np.int32, len(objects))


def given(objects: Sequence[Any], name: str, absent: object = UNSET) -> Flags:
    members = map(attrgetter(name), objects)
    return np.frombuffer(bytes(map(is_not, members, repeat(absent))), np.bool_)


def require(holds: Flags, ids: Indices, problem: str | Callable[[int], str]) -> None:
    """Refuse the node of the first item that fails. A `problem` may depend on that item's place."""
    if not holds.all():
        at = int(holds.argmin())
        raise ModelError(f"Node {ids[at]}: {problem if isinstance(problem, str) else problem(at)}")
