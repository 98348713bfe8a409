"""Flat nodes as the entries of a model file, in the user's own names and labels."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from dtcore.model.features import Feature, Label
from dtcore.model.format.values import write_value
from dtcore.model.nodes import BLEND, PRESENCE, Floats, Nodes, children
from dtcore.model.tree import Tree


def write_nodes(tree: Tree) -> Iterator[dict[str, Any]]:
    nodes = Nodes._make(array.tolist() for array in tree.nodes)
    columns = _statistics(tree)
    for node in range(tree.n_nodes):
        entry = {"id": node, **_decision(nodes, tree.features, node)}
        for key, column in columns.items():
            if column[node] is not None:
                entry[key] = column[node]
        yield entry


def _decision(nodes: Nodes, features: tuple[Feature, ...], node: int) -> dict[str, Any]:
    below = children(nodes, node)
    if not below:
        return {}
    own, *others = range(nodes.split_start[node], nodes.split_start[node + 1])
    decision: dict[str, Any] = {
        "split": _split(nodes, features, own, len(below)) | {"gain": nodes.merit[own]},
        "children": list(below),
    }
    if others:
        decision["surrogates"] = [
            _split(nodes, features, split, len(below)) | {"agreement": nodes.merit[split]}
            for split in others
        ]
    if nodes.fallback[node] == BLEND:
        return decision | {"otherwise": {"via": "blend"}}
    via = "learned" if nodes.learned[node] else "majority"
    return decision | {"otherwise": {"via": via, "child": below[nodes.fallback[node]]}}


def _split(
    nodes: Nodes, features: tuple[Feature, ...], split: int, n_branches: int
) -> dict[str, Any]:
    feature = features[nodes.feature[split]]
    entry: dict[str, Any] = {"feature": feature.name}
    if listed := range(nodes.level_start[split], nodes.level_start[split + 1]):
        groups: list[list[Label]] = [[] for _ in range(n_branches)]
        for at in listed:
            groups[nodes.branch[at]].append(feature.categories[nodes.level[at]])
        entry["categories"] = groups
    elif nodes.threshold[split] == PRESENCE:
        entry["present"] = True
    else:
        entry["threshold"] = write_value(feature, nodes.threshold[split])
        if nodes.flipped[split]:
            entry["reversed"] = True
    return entry


def _statistics(tree: Tree) -> dict[str, list[Any]]:
    stats = tree.stats
    columns = {
        "samples": _plain(stats.samples),
        "weight": _plain(stats.weight),
        "share": tree.nodes.share.tolist(),
        "impurity": stats.impurity.tolist(),
    }
    if tree.target.nominal:
        with np.errstate(all="ignore"):  # an empty leaf gives NaN, which equals nothing
            implied = (stats.counts / stats.weight[:, None] == stats.value).all(axis=1)
        columns["counts"] = _plain(stats.counts)
        columns["probabilities"] = [
            None if same else value.tolist()
            for same, value in zip(implied, stats.value, strict=True)
        ]
    else:
        columns |= {"value": stats.value[:, 0].tolist(), "std": stats.std.tolist()}
    return columns


def _plain(amounts: Floats) -> Any:
    """An array as lists, of integers if that loses nothing."""
    whole = (amounts == amounts.round()).all() and (abs(amounts) < 2**53).all()
    return (amounts.astype(np.int64) if whole else amounts).tolist()
