"""How far a predicted number is from the true one, under each regression criterion."""

from typing import NamedTuple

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
        error, power = y - predicted, self.power
        if self.quantile is not None:
            return np.asarray(2 * error * (self.quantile - (error < 0)))
        if power == 0:
            return error**2
        ratio = y / predicted
        if power == 1:
            return np.asarray(2 * (y * np.log(ratio + (y == 0)) - error))
        if power == 2:
            return np.asarray(2 * (ratio - 1 - np.log(ratio)))
        excess = (ratio ** (2 - power) - 1) / (2 - power) - (ratio - 1)
        return np.asarray(2 * predicted ** (2 - power) * excess / (1 - power))
