"""Error-based pruning (Quinlan 1993, chapter 4): a leaf errs at its upper confidence limit."""

import math
from statistics import NormalDist
from typing import Final, NamedTuple

from dtcore.jit import kernel, step
from dtcore.model.nodes import Flags, Floats, Nodes, Stats
from dtcore.prune.sums import cheaper_as_leaf, errors

USUAL_CONFIDENCE: Final = 0.25
EPSILON: Final = 1e-6
"""C4.5's absolute tolerance."""
SLACK: Final = 0.1 + EPSILON
"""The errors by which the smaller of two trees may be worse and still be chosen."""


class Confidence(NamedTuple):
    level: float
    z: float  # the normal quantile at 1 - level

    @classmethod
    def of(cls, level: float) -> "Confidence":
        return cls(level, -NormalDist().inv_cdf(level))


def cuts(nodes: Nodes, stats: Stats, confidence: Confidence) -> Flags:
    """The nodes to cut when no subtree is raised."""
    return cheaper_as_leaf(nodes, estimates(stats.weight, errors(stats), confidence), slack=SLACK)


def estimates(weight: Floats, wrong: Floats, confidence: Confidence) -> Floats:
    """`estimated_errors` of many leaves."""
    found = wrong.copy()
    _estimate_all(weight, found, confidence)
    return found


@step
def estimated_errors(weight: float, wrong: float, confidence: Confidence) -> float:
    """The errors expected of a leaf that got `wrong` of its training `weight` wrong."""
    if weight < EPSILON:
        return 0.0
    z, whole = confidence.z, max(wrong, 1.0)
    if whole + 0.5 >= weight:
        added = max(weight - whole, 0.0)
    else:  # Wilson's upper limit, with a continuity correction
        f, zz = (whole + 0.5) / weight, z * z / weight
        limit = (f + zz / 2 + z * math.sqrt((f - f * f + zz / 4) / weight)) / (1 + zz)
        added = weight * limit - whole
    if wrong >= 1:
        return wrong + added
    # Below one error, go linearly from the exact binomial limit for none.
    spotless = -weight * math.expm1(math.log(confidence.level) / weight)
    return wrong + spotless + wrong * (added - spotless)


@kernel
def _estimate_all(weight: Floats, wrong: Floats, confidence: Confidence) -> None:
    for node in range(len(weight)):
        wrong[node] = estimated_errors(weight[node], wrong[node], confidence)
