"""The arrays of a scikit-learn tree in our node layout, so that every row ends where it did."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier

from dtcore.model.nodes import ROOT, TIE, Floats, Nodes, Stats, parents
from dtcore.model.reshape import starts_of
from dtcore.model.tree import likeliest

_NO_CHILD = -1


def translate(estimator: Any) -> tuple[Nodes, Stats]:
    """The nodes and statistics of a fitted tree with one output."""
    source = estimator.tree_
    order = _breadth_first(source)
    stats = Stats._make(array[order] for array in _statistics(estimator))
    inner = source.children_left[order] != _NO_CHILD
    splits = order[inner]
    no_levels = np.empty(0, np.int32)
    # Siblings are neighbours, so the children of the splits are nodes 1 and 2, 3 and 4, ...
    mass = stats.weight * stats.impurity
    nodes = Nodes(
        child_start=starts_of(2 * inner) + np.int32(1),
        split_start=starts_of(inner),
        fallback=(inner & (source.missing_go_to_left[order] == 0)).astype(np.int32),
        learned=inner,
        share=stats.weight,
        feature=source.feature[splits].astype(np.int32),
        threshold=_last_sent_left(source.threshold[splits]),
        flipped=np.zeros(len(splits), np.bool_),
        merit=(mass[inner] - mass[1::2] - mass[2::2]).clip(min=0),
        level_start=np.zeros(len(splits) + 1, np.int32),
        level=no_levels,
        branch=no_levels,
    )
    return nodes._replace(share=stats.weight / stats.weight[parents(nodes)]), stats


def _breadth_first(source: Any) -> NDArray[np.intp]:
    """scikit-learn's nodes, which it numbers depth first or best first, in our order."""
    children = np.column_stack([source.children_left, source.children_right])
    layers = [np.array([ROOT])]
    while len(layers[-1]):
        below = children[layers[-1]].ravel()
        layers.append(below[below != _NO_CHILD])
    return np.concatenate(layers)


def _last_sent_left(thresholds: Floats) -> Floats:
    """The largest float64 that is at most each threshold once it is rounded to float32.

    scikit-learn rounds every value so. Its infinite threshold stays so, and is our PRESENCE.
    """
    nearest = thresholds.astype(np.float32)
    low = np.where(nearest > thresholds, np.nextafter(nearest, -np.inf), nearest)
    # Exact in float64. The midpoint itself rounds to whichever neighbour is even.
    middle = (low.astype(np.float64) + np.nextafter(low, np.inf)) / 2
    return np.where(middle.astype(np.float32) == low, middle, np.nextafter(middle, -np.inf))


def _statistics(estimator: Any) -> Stats:
    source = estimator.tree_
    samples, weight = source.n_node_samples.astype(np.float64), source.weighted_n_node_samples
    impurity = source.impurity.clip(min=0)  # rounding leaves some pure nodes just below 0
    value = source.value[:, 0]
    if not is_classifier(estimator):
        std = _spread(estimator.criterion, impurity, value[:, 0])
        return Stats(samples, weight, impurity, np.empty((len(weight), 0)), value, std)
    counts = value * weight[:, None]
    counts = np.where(abs(counts - counts.round()) <= TIE * counts, counts.round(), counts)
    return Stats(samples, weight, impurity, counts, _keep_winners(value), np.zeros(len(weight)))


def _keep_winners(probabilities: Floats) -> Floats:
    """Widen each lead that decides scikit-learn's answer but that we would take for a tie."""
    winner = probabilities.argmax(axis=1)
    close = np.flatnonzero(likeliest(probabilities) != winner)
    widened = probabilities.copy()
    widened[close] *= 1 - 2 * TIE
    widened[close, winner[close]] += 2 * TIE
    return widened


def _spread(criterion: object, impurity: Floats, value: Floats) -> Floats:
    """The standard deviation at each node, estimated where the impurity is not the variance."""
    match criterion:
        case "absolute_error":  # as for a normal distribution
            return np.asarray(impurity * np.sqrt(np.pi / 2))
        case "poisson":  # the half deviance is about variance / (2 × mean)
            return np.asarray(np.sqrt(2 * impurity * value.clip(min=0)))
        case _:
            return np.sqrt(impurity)
