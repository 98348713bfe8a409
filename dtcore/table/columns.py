"""Raw columns: cells as their source holds them, which read as numbers, dates or labels."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from dtcore.errors import quote
from dtcore.model.features import MISSING, Feature, Kind, Label, date_text, fold, time_seconds
from dtcore.model.float32 import widen

Mark = Literal[".", ","]
Order = Literal["ymd", "dmy", "mdy"]
Positions = NDArray[np.intp]
Codes = NDArray[np.signedinteger[Any]]

DAY = 86_400
LAST_SECOND = 253_402_300_799
"""The end of 9999, which databases write for "never". A zone or a fraction must not pass it."""

NO_LABEL = -1
"""The code of an empty cell. As an index it reads the slot that look-up tables keep last."""
_NARROW_RANGE = 256


class Numbers(NamedTuple):
    """A column read as numbers.

    Attributes:
        values: Of any real type, and maybe the caller's own memory. NaN where there is no number.
        strays: The rows whose cell is neither a number nor missing.
        mark: The decimal mark, if the cells were text and showed it.
        tokens: The texts that were read as missing.
    """

    values: NDArray[Any]
    strays: Positions = np.empty(0, np.intp)
    mark: Mark | None = None
    tokens: tuple[str, ...] = ()


class Dates(NamedTuple):
    """A column read as UTC seconds: like `Numbers`, with the order that its texts showed."""

    values: NDArray[np.float64]
    strays: Positions = np.empty(0, np.intp)
    order: Order | None = None
    tokens: tuple[str, ...] = ()


class Labels(NamedTuple):
    """A column read as labels: row `r` holds `distinct[codes[r]]`. Some may be in no row."""

    distinct: list[Label]
    codes: Codes

    def marks(self, feature: Feature) -> NDArray[np.bool_]:
        """Which rows hold a label that the feature takes to mean missing."""
        return np.array([*map(feature.means_missing, self.distinct), False])[self.codes]


def token_numbers(feature: Feature) -> list[float]:
    """The numbers that mean missing in a feature."""
    return [value for value in feature.missing_values if isinstance(value, float)]


def _row_number(row: int) -> str:
    return f"row {row}"


@dataclass(frozen=True, eq=False)
class Column(ABC):
    """One named column of any source.

    Attributes:
        kind: What the source says it is. None for the text of a file, which says nothing.
        place: Where the user finds a row, such as "line 12".
    """

    name: str
    kind: Kind | None
    place: Callable[[int], str] = field(default=_row_number, kw_only=True)

    @abstractmethod
    def numbers(self, mark: Mark | None = None) -> Numbers:
        """The cells as numbers. `mark` settles text that reads two ways, such as 1,234."""

    def dates(self, order: Order | None = None) -> Dates:
        """The cells as dates. `order` settles text that reads two ways, such as 01/02/2024."""
        from dtcore.table.dates import read_dates

        return read_dates(self, order)

    def times(self) -> Numbers:
        """The cells as times of day, in seconds since midnight."""
        distinct, codes = self.labels()
        texts = [fold(str(label)) for label in distinct]
        values = np.array([*map(time_seconds, texts), None], np.float64)
        is_token = [text in MISSING for text in texts]
        is_stray = np.isnan(values) & ~np.array([*is_token, True])
        tokens = tuple(map(str, compress(distinct, is_token)))
        return Numbers(values[codes], np.flatnonzero(is_stray[codes]), tokens=tokens)

    @abstractmethod
    def without_tokens(self, feature: Feature) -> Self:
        """With every cell emptied that the feature takes to mean missing."""

    @abstractmethod
    def labels(self) -> Labels:
        """The cells as labels."""

    @abstractmethod
    def cell(self, row: int) -> Label | None:
        """One cell, for a message."""

    @abstractmethod
    def _select(self, rows: Positions) -> Self: ...

    @cached_property
    def counts(self) -> Mapping[Label, int]:
        """The number of rows that hold each label, for those that some row holds."""
        distinct, codes = self.labels()
        raised = np.subtract(codes, NO_LABEL, dtype=np.intp)
        counts = np.bincount(raised, minlength=len(distinct) + 1)[1:]
        return {label: n for label, n in zip(distinct, counts.tolist(), strict=True) if n}

    def take(self, rows: Positions) -> Self:
        """Only these rows. Messages still name their places in the source."""
        return self._select(rows).placed(lambda row: self.place(int(rows[row])))

    def placed(self, place: Callable[[int], str]) -> Self:
        return replace(self, place=place)

    def holds(self, row: int) -> str:
        """The clause that points a user to a cell."""
        cell = self.cell(row)
        return f"{self.place(row)} holds {'no value' if cell is None else quote(cell)}"


@dataclass(frozen=True, eq=False)
class ArrayColumn(Column):
    """Numbers or booleans in a NumPy array. NaN is missing."""

    array: NDArray[Any]

    def numbers(self, mark: Mark | None = None) -> Numbers:
        return Numbers(self.array)

    def without_tokens(self, feature: Feature) -> Self:
        is_token = np.isin(self.array, token_numbers(feature))
        if self.array.dtype.kind == "b":
            is_token = np.where(self.array, *map(feature.means_missing, (True, False)))
        if not is_token.any():
            return self
        return replace(self, array=np.where(is_token, np.nan, self.array))

    def labels(self) -> Labels:
        if self.array.dtype.kind == "b":
            return Labels([False, True], self.array.astype(np.intp))
        if self.array.dtype.kind in "iu" and len(self.array):
            low, high = int(self.array.min()), int(self.array.max())
            if high - low < _NARROW_RANGE:  # such as classes, which then need no sorting
                codes = (self.array.astype(np.uint64) - np.uint64(low % 2**64)).astype(np.intp)
                return Labels(list(range(low, high + 1)), codes)
        distinct = np.unique(self.array)
        distinct = distinct[~np.isnan(distinct)]
        codes = np.searchsorted(distinct, self.array)  # NaN sorts past the end
        codes[codes == len(distinct)] = NO_LABEL
        return Labels(distinct.tolist(), codes)

    def cell(self, row: int) -> Label | None:
        return None if np.isnan(self.array[row]) else self.array[row].item()

    def _select(self, rows: Positions) -> Self:
        return replace(self, array=self.array[rows])


@dataclass(frozen=True, eq=False)
class Float32Column(Column):
    """Float32 or float16 numbers, which are read as their decimals once anything asks for them."""

    array: NDArray[Any]

    @cached_property
    def _decimals(self) -> ArrayColumn:
        return ArrayColumn(self.name, self.kind, widen(self.array))

    def numbers(self, mark: Mark | None = None) -> Numbers:
        return self._decimals.numbers(mark)

    def without_tokens(self, feature: Feature) -> Self:
        is_gap = np.isnan(self._decimals.without_tokens(feature).array)
        return replace(self, array=np.where(is_gap, np.nan, self.array))

    def labels(self) -> Labels:
        return self._decimals.labels()

    def cell(self, row: int) -> Label | None:
        return self._decimals.cell(row)

    def _select(self, rows: Positions) -> Self:
        return replace(self, array=self.array[rows])


@dataclass(frozen=True, eq=False)
class DateColumn(ArrayColumn):
    """Dates as UTC seconds."""

    def numbers(self, mark: Mark | None = None) -> Numbers:
        return Numbers(np.full(len(self.array), np.nan), np.flatnonzero(~np.isnan(self.array)))

    def dates(self, order: Order | None = None) -> Dates:
        return Dates(self.array)

    def without_tokens(self, feature: Feature) -> Self:
        return replace(self, array=np.where(self.labels().marks(feature), np.nan, self.array))

    def labels(self) -> Labels:
        seconds, codes = super().labels()
        return Labels([date_text(float(each)) for each in seconds], codes)

    def cell(self, row: int) -> Label | None:
        return None if np.isnan(self.array[row]) else date_text(float(self.array[row]))


@dataclass(frozen=True, eq=False)
class CodedColumn(Column):
    """Python values of any mix of types, each kept once.

    Attributes:
        nominal: The frame's type for them is one of categories, rather than of text.
    """

    coded: Labels
    nominal: bool = field(default=False, kw_only=True)

    def numbers(self, mark: Mark | None = None) -> Numbers:
        distinct, codes = self.coded
        values = np.array([np.nan if isinstance(x, str) else x for x in [*distinct, np.nan]], float)
        stray = np.zeros(len(values), bool)
        if texts := {at: label for at, label in enumerate(distinct) if isinstance(label, str)}:
            from dtcore.table.cells import text_column

            parsed = text_column(self.name, list(texts.values()), mark).numbers()
            places = np.array(list(texts))
            values[places] = parsed.values
            stray[places[parsed.strays]] = True
        return Numbers(values[codes], np.flatnonzero(stray[codes]))

    def without_tokens(self, feature: Feature) -> Self:
        codes = np.where(self.coded.marks(feature), NO_LABEL, self.coded.codes)
        return replace(self, coded=self.coded._replace(codes=codes))

    def labels(self) -> Labels:
        return self.coded

    def cell(self, row: int) -> Label | None:
        code = int(self.coded.codes[row])
        return None if code == NO_LABEL else self.coded.distinct[code]

    def _select(self, rows: Positions) -> Self:
        return replace(self, coded=self.coded._replace(codes=self.coded.codes[rows]))
