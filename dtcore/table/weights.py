"""How much each row counts: its weight and its exposure."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dtcore.errors import DataError, counted, quote
from dtcore.model.loss import Loss
from dtcore.model.nodes import Flags, Floats
from dtcore.table.columns import Column


@dataclass(frozen=True)
class ZeroExposure:
    """The rows that are left out for an exposure of 0, and those of them with a target not 0."""

    n_rows: int = 0
    n_nonzero: int = 0

    def __add__(self, other: "ZeroExposure") -> "ZeroExposure":
        return ZeroExposure(self.n_rows + other.n_rows, self.n_nonzero + other.n_nonzero)

    def counts(self) -> dict[str, int]:
        """As the commands' JSON has them."""
        return {"zero_exposure_rows": self.n_rows, "zero_exposure_nonzero_targets": self.n_nonzero}

    def notes(self) -> list[str]:
        sentence = f"Left out {counted(self.n_rows, 'row')} of zero exposure."
        if self.n_nonzero:
            sentence += (
                f" In {self.n_nonzero:,} of them the target is not 0, and no rate includes it. "
                "To count those, correct their exposure."
            )
        return [sentence] if self.n_rows else []


class Weighed(NamedTuple):
    """Each row's target per unit of any exposure, its weight times that, and the exposure."""

    y: Floats
    weight: Floats
    exposure: Floats | None
    zero_exposure: ZeroExposure


def weigh(y: Floats, weights: Column | None, exposures: Column | None) -> Weighed:
    """Read either column, if there is one. A row without a target needs neither, and weighs 0."""
    known = ~np.isnan(y)
    weight = 1.0 * known if weights is None else _read(weights, known, "Weights")
    if exposures is None:
        return Weighed(y, weight, None, ZeroExposure())
    exposure = _read(exposures, weight > 0, "Exposures")
    left_out = y[(weight > 0) & (exposure == 0)]
    zero = ZeroExposure(len(left_out), int(np.count_nonzero(left_out)))
    with np.errstate(over="ignore"):
        return Weighed(y / np.where(exposure > 0, exposure, 1), weight * exposure, exposure, zero)


def _read(column: Column, wanted: Flags, what: str) -> Floats:
    values = np.asarray(column.numbers().values, np.float64)
    if (wrong := wanted & ~(np.isfinite(values) & (values >= 0))).any():
        raise DataError(
            f"{what} must be finite numbers from 0 up, but in column {quote(column.name)} "
            f"{column.holds(int(wrong.argmax()))}. Correct the cell; 0 drops the row."
        )
    return np.where(wanted, values, 0.0)


def check_total(weight: Floats, name: str | None) -> None:
    with np.errstate(over="ignore"):
        total = weight.sum()
    if not 0 < total < np.inf:
        raise DataError(
            f"The weights in column {quote(name)} add up to {total:g}. "
            "Their sum must be finite and above 0."
        )


def check_domain(target: Column, rows: Weighed, loss: Loss) -> None:
    """Refuse a target for which the loss is not defined, in a row that counts."""
    if loss.power == 0:
        return
    is_gamma = loss.power == 2
    wrong = (rows.weight > 0) & (rows.y <= 0 if is_gamma else rows.y < 0)
    if wrong.any():
        row = int(wrong.argmax())
        name = "gamma" if is_gamma else "Poisson" if loss.power == 1 else "Tweedie"
        other = (
            "tweedie and a --power under 2, which allows 0" if rows.y[row] == 0 else "squared_error"
        )
        raise DataError(
            f"The {name} deviance needs numbers {'above 0' if is_gamma else 'from 0 up'}, but in "
            f"the target {quote(target.name)} {target.holds(row)}. Correct the cell, or train "
            f"with --criterion {other}."
        )
