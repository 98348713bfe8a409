"""How large the tree may be: what a leaf must save, and what a doubling of the leaves must.

The constants were chosen on public tables with `benchmarks/accuracy.py` and `benchmarks/risk.py`.
The scores are flat around them.
"""

import numpy as np

from dtcore.distil.evidence import Evidence
from dtcore.distil.objective import Objective, class_deviance
from dtcore.distil.student import Student
from dtcore.model.nodes import ROOT, Nodes, Stats, parents
from dtcore.prune.ccp import Prunings

_ERROR_PRICE, _DEVIANCE_PRICE = 0.2, 1.1
_ERROR_GROWTH = 0.005
_RATE_GROWTH, _NUMBER_GROWTH = (0.033, 0.8), (0.02, 0.5)
"""What growing e times must add to D²: a factor, and the power of the D² that it multiplies."""


def leaf_price(objective: Objective, evidence: Evidence, n_rows: int) -> float:
    """What a leaf must save so as not to be fitting noise. More rows offer more ways to.

    The noisier the table, the more of the lesson is the teacher's, and the less of it is noise.
    """
    ratio = evidence.noise_ratio
    smoothing = 1 + (0.3 * min(ratio, 200) if objective.n_classes else 0.075 * min(ratio, 30))
    price = objective.mix(
        of_errors=_ERROR_PRICE * (0.2 + 8 * evidence.error) * evidence.inflation,
        of_deviance=_DEVIANCE_PRICE * evidence.dispersion / smoothing,
    )
    return float(price * (n_rows / evidence.inflation / 1_000) ** 0.3)


def settled_price(student: Student, nodes: Nodes, stats: Stats) -> float:
    """The price of one more leaf, at the size where a greedy tree stops paying for its leaves.

    On top of the price of each leaf, every doubling of the leaves must bring a set gain, since a
    reader feels a tree's size by its order of magnitude. Where little can be explained that gain
    is smaller, since there a little deviance buys much ranking.
    """
    objective = student.objective
    prunings = Prunings(nodes, objective.risk(stats))
    path, cuts = prunings.path(), prunings.cuts(student.price)
    cost = path["risk"] + student.price * path["leaves"]
    if objective.event is not None:  # its own deviance sets the scale, whatever the other classes
        counts = stats.counts[:, objective.event]
        counts = np.column_stack([counts, (stats.weight - counts).clip(min=0)])
        stats = stats._replace(counts=counts, value=counts / stats.weight[:, None])
    deviance, (factor, power) = objective.risk(stats), _NUMBER_GROWTH
    if objective.n_classes:
        deviance = (stats.counts * class_deviance(stats.value)).sum(axis=1)
        factor, power = _RATE_GROWTH
    leaves = cuts & ~cuts[parents(nodes)]  # at the price of a leaf alone
    explained = (
        max(1 - deviance[leaves].sum() / deviance[ROOT], 0)
        if leaves.any() and deviance[ROOT]
        else 0
    )
    of_deviance = factor * explained**power * deviance[ROOT]
    growth = objective.mix(_ERROR_GROWTH * student.n_real, of_deviance)
    best = int((cost + growth * np.log(path["leaves"])).argmin())
    # Within the range of prices at which the greedy tree has that size.
    least = path["alpha"][best]
    most = path["alpha"].min(where=path["alpha"] > least, initial=np.inf)
    marginal = student.price + growth / path["leaves"][best]
    return max(float(np.clip(marginal, least * (1 + 1e-6), most * (1 - 1e-6))), student.price)
