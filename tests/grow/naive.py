"""CART as its definition reads, with every candidate scored from scratch. Slow and obvious."""

from itertools import pairwise

import numpy as np
from scipy.special import xlogy

from dtcore.model.nodes import children

TIE = 1e-10
POWERS = {"poisson": 1, "tweedie": 1.3, "gamma": 2}
SHARES = {"absolute_error": 0.5, "quantile": 0.8}


def centre(criterion, y, w):
    """What a leaf predicts."""
    if criterion not in SHARES:
        return np.average(y, weights=w)
    order = np.argsort(y)
    running, wanted = np.cumsum(w[order]), w.sum() * SHARES[criterion]
    at = np.argmax(running >= wanted * (1 - TIE))
    return y[order][at : at + 2].mean() if running[at] <= wanted * (1 + TIE) else y[order][at]


def deviance(p, y, mean):
    if p == 1:
        return 2 * (xlogy(y, y) - xlogy(y, mean) - y + mean)
    if p == 2:
        return 2 * (np.log(mean / y) + y / mean - 1)
    own = y ** (2 - p) / ((1 - p) * (2 - p))
    return 2 * (own - y * mean ** (1 - p) / (1 - p) + mean ** (2 - p) / (2 - p))


def mass(criterion, y, w):
    """Weight times impurity."""
    if criterion == "squared_error":
        return np.mean(w @ (y - np.average(y, axis=0, weights=w)) ** 2)
    if criterion in POWERS:
        return w @ deviance(POWERS[criterion], y, centre(criterion, y, w))
    if criterion in SHARES:
        error, share = y - centre(criterion, y, w), SHARES[criterion]
        return 2 * w @ np.maximum(share * error, (share - 1) * error)
    p = np.bincount(y.astype(int), w) / w.sum()
    p = p[p > 0]
    return w.sum() * (1 - p @ p if criterion == "gini" else -p @ np.log2(p))


def thresholds(x):
    return [a / 2 + b / 2 for a, b in pairwise(np.unique(x[~np.isnan(x)]))]


def groupings(criterion, n_classes, x, y, w):
    """The left groups that are tried, in order."""
    levels = np.unique(x).tolist()
    one_ordering = n_classes == 2 or (criterion in ("squared_error", *POWERS) and y.ndim == 1)
    if len(levels) <= 12 and not one_ordering:
        return [
            {level for at, level in enumerate(levels) if not 2 * m >> at & 1}
            for m in range(1, 2 ** (len(levels) - 1))
        ]
    if n_classes:
        targets = [1.0 * (y == label) for label in np.unique(y)[: 1 if one_ordering else None]]
    else:
        targets = y.reshape(len(y), -1).T
    groups = []
    for target in targets:
        keys = {v: centre(criterion, target[x == v], w[x == v]) for v in levels}
        ordering = sorted(levels, key=lambda v: float(f"{keys[v]:.12g}"))
        groups += [set(ordering[:size]) for size in range(1, len(levels))]
    return [group if levels[0] in group else set(levels) - group for group in groups]


def sides(test, x, flipped=False):
    """0 for left, 1 for right and -1 for no answer. A nominal test is a dict of sides."""
    if isinstance(test, dict):
        return np.array([test.get(value, -1) for value in x], int)
    return np.where(np.isnan(x), -1, (x > test) != flipped)


def best_split(criterion, n_classes, nominal, values, y, w, min_rows=1, min_weight=0.0):
    """(gain, feature, test) of the first split that ties with the best, or None."""
    found = []
    for feature, column in enumerate(values):
        known = ~np.isnan(column)
        x, ky, kw = column[known], y[known], w[known]
        tests = thresholds(x)
        if nominal[feature] and tests:
            groups = groupings(criterion, n_classes, x, ky, kw)
            tests = [{v: int(v not in group) for v in np.unique(x)} for group in groups]
        for test in tests:
            halves = [sides(test, x) == side for side in (0, 1)]
            if criterion in POWERS and not all(ky[half].any() for half in halves):
                continue
            if all(half.sum() >= min_rows and kw[half].sum() >= min_weight for half in halves):
                left_over = sum(mass(criterion, ky[half], kw[half]) for half in halves)
                found.append((mass(criterion, ky, kw) - left_over, feature, test))
    least = max((gain for gain, *_ in found), default=0) - TIE * mass(criterion, y, w)
    return next((split for split in found if split[0] >= least), None)


def surrogates(nominal, values, w, own, side):
    """(agreement, feature, test, flipped) of the best five."""
    total, majority = w[side >= 0].sum(), max(w[side == 0].sum(), w[side == 1].sum())
    found = []
    for feature, x in enumerate(values):
        counted = (side >= 0) & ~np.isnan(x)
        tests = [(t, flipped) for t in thresholds(x) for flipped in (False, True)]
        if nominal[feature]:
            votes = w * (1 - 2 * side) * counted
            leaning = {v: round(votes[x == v].sum(), 9) for v in np.unique(x[counted])}
            usual = round(votes.sum(), 9)
            tests = [({v: int((lean or usual) < 0) for v, lean in leaning.items()}, False)]
        options = []
        for test, flipped in tests:
            sent = sides(test, x, flipped)[counted]
            agreeing = w[counted][sent == side[counted]].sum()
            if min((sent == 0).sum(), (sent == 1).sum()) >= 2 and agreeing > majority + 1e-9:
                options.append((round(agreeing / total, 11), feature, test, flipped))
        if options and feature != own:
            found.append(max(options, key=lambda option: option[0]))
    return sorted(found, key=lambda option: -option[0])[:5]


def splits_at(nodes, node):
    """(merit, feature, test, flipped) of a node's split and its surrogates."""
    found = []
    for split in range(nodes.split_start[node], nodes.split_start[node + 1]):
        listed = slice(nodes.level_start[split], nodes.level_start[split + 1])
        test = dict(zip(nodes.level[listed].tolist(), nodes.branch[listed].tolist(), strict=True))
        test = test or float(nodes.threshold[split])
        found.append((nodes.merit[split], nodes.feature[split], test, nodes.flipped[split]))
    return found


def assert_is_cart(nodes, stats, criterion, n_classes, nominal, values, y, w, **limits):
    """Every node holds the right rows, split, surrogates and majority, and no leaf could split."""
    reaching = {0: np.arange(len(y))}
    for node in range(len(nodes.share)):
        rows = reaching.pop(node)
        here = values[:, rows], y[rows], w[rows]
        assert stats.samples[node] == len(rows)
        assert np.isclose(stats.weight[node] * stats.impurity[node], mass(criterion, *here[1:]))
        if criterion in POWERS | SHARES:
            assert np.isclose(stats.value[node, 0], centre(criterion, *here[1:]), atol=0)
            assert np.isclose(
                stats.std[node] ** 2, mass("squared_error", *here[1:]) / w[rows].sum()
            )
        pure = len(np.unique(y[rows], axis=0)) == 1
        best = None if pure else best_split(criterion, n_classes, nominal, *here, **limits)
        if best is None:
            assert not children(nodes, node)
            continue
        own, *others = splits_at(nodes, node)
        assert own[1:3] == best[1:]
        assert np.isclose(own[0], best[0])

        side = sides(best[2], values[best[1], rows])
        expected = surrogates(nominal, values[:, rows], w[rows], best[1], side)
        assert [found[1:] for found in others] == [wanted[1:] for wanted in expected]
        assert np.allclose([found[0] for found in others], [wanted[0] for wanted in expected])
        majority = int(w[rows][side == 1].sum() > w[rows][side == 0].sum() + 1e-9)
        assert nodes.fallback[node] == majority
        for _, feature, test, flipped in expected:
            side = np.where(side < 0, sides(test, values[feature, rows], flipped), side)
        side[side < 0] = majority
        reaching.update((child, rows[side == at]) for at, child in enumerate(children(nodes, node)))
