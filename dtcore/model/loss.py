"""How far a predicted number is from the true one, under each regression criterion."""

from typing import Any, NamedTuple

import numpy as np

from dtcore.model.nodes import Floats


class Loss(NamedTuple):
    """A Tweedie deviance or, if there is a `quantile`, twice its pinball loss.

    Attributes:
        power: 0 is squared error, 1 Poisson's deviance and 2 the gamma's. None lies in (0, 1).
        quantile: 0.5 is absolute error.
    """

    power: float = 0.0
    quantile: float | None = None

    @classmethod
    def named(
        cls, criterion: str, power: float | None = None, quantile: float | None = None
    ) -> "Loss":
        """The loss of a criterion, given the options of these names."""
        if criterion in ("absolute_error", "quantile"):
            return cls(quantile=quantile or 0.5)
        return cls({"poisson": 1.0, "gamma": 2.0, "tweedie": power or 1.5}.get(criterion, 0.0))

    def of(self, y: Floats, predicted: Floats | float) -> Floats:
        """Each row's loss. With a power above 0, every prediction must be above 0."""
        return np.asarray(row_loss(y, predicted, self.power, self.quantile or 0.0))


# Kernels compile these two as they are, so they take single numbers as well as arrays.


def row_loss(y: Any, predicted: Any, power: float, quantile: float) -> Any:
    """`Loss.of`, where a `quantile` of 0 stands for none."""
    error = y - predicted
    if quantile > 0:
        return 2 * error * (quantile - (error < 0))
    if power == 0:
        return error * error
    return predicted ** (2 - power) * unit_deviance(y / predicted, power)


def unit_deviance(ratio: Any, power: float) -> Any:
    """The Tweedie deviance of `ratio` from a prediction of 1, for a power from 1 to 2."""
    is_zero = ratio == 0
    log = np.log(ratio + is_zero * (power < 2))
    if power == 1:
        return 2 * (ratio * log - (ratio - 1))
    if power == 2:
        return 2 * (ratio - 1 - log)
    rise = np.expm1((2 - power) * log) - is_zero  # ratio ** (2 - power) - 1, exact near 1
    return 2 * (ratio - 1 - rise / (2 - power)) / (power - 1)
