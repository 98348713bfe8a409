"""Flat nodes as the entries of a model file, in the user's own names and labels."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from dtcore.model.features import Feature, Kind, Label
from dtcore.model.format.entries import ClassEntry, Entry, NumberEntry, Otherwise, Split, Surrogate
from dtcore.model.format.values import write_value
from dtcore.model.nodes import BLEND, PRESENCE, Floats, Nodes
from dtcore.model.tree import Tree
from dtcore.model.walk import as_views

_NUMBERS_PER_BATCH = 20_000


def write_nodes(tree: Tree) -> Iterator[list[Entry]]:
    """The entries, a batch at a time."""
    nodes, stats = as_views(tree.nodes), tree.stats
    samples, weight, counts = map(_plain, (stats.samples, stats.weight, stats.counts))
    columns = {
        "id": np.arange(tree.n_nodes),
        "samples": samples,
        "weight": weight,
        "share": tree.nodes.share,
        "impurity": stats.impurity,
    }
    columns |= (
        {"counts": counts} if tree.classes else {"value": stats.value[:, 0], "std": stats.std}
    )
    kind = ClassEntry if tree.classes else NumberEntry
    size = _NUMBERS_PER_BATCH // (len(columns) + len(tree.classes)) + 1
    for start in range(0, tree.n_nodes, size):
        span = slice(start, start + size)
        rows = zip(*(column[span].tolist() for column in columns.values()), strict=True)
        entries: list[Any] = [kind(**dict(zip(columns, row, strict=False))) for row in rows]
        for at in np.flatnonzero(np.diff(tree.nodes.child_start[start : span.stop + 1])).tolist():
            _add_decision(entries[at], nodes, tree.features)
        if tree.classes:
            with np.errstate(all="ignore"):  # an empty leaf gives NaN, which equals nothing
                implied = stats.counts[span] / stats.weight[span, None] == stats.value[span]
            for at in np.flatnonzero(~implied.all(axis=1)).tolist():
                entries[at].probabilities = stats.value[start + at].tolist()
        elif tree.means is not None:
            for at in np.flatnonzero(tree.means[span] != stats.value[span, 0]).tolist():
                entries[at].mean = float(tree.means[start + at])
        yield entries


def _add_decision(entry: Entry, nodes: Nodes, features: tuple[Feature, ...]) -> None:
    node, own = entry.id, nodes.split_start[entry.id]
    entry.children = below = tuple(range(nodes.child_start[node], nodes.child_start[node + 1]))
    entry.split, *others = [
        _split(Split if split == own else Surrogate, nodes, features, split, len(below))
        for split in range(own, nodes.split_start[node + 1])
    ]
    entry.surrogates = tuple(others)
    if nodes.fallback[node] == BLEND:
        entry.otherwise = Otherwise(via="blend")
    else:
        child = below[nodes.fallback[node]]
        entry.otherwise = Otherwise(
            via="learned" if nodes.learned[node] else "majority", child=child
        )


def _split(
    kind: type, nodes: Nodes, features: tuple[Feature, ...], split: int, n_branches: int
) -> Any:
    feature, threshold = features[nodes.feature[split]], nodes.threshold[split]
    entry = kind(feature=feature.name, merit=nodes.merit[split])
    if threshold == PRESENCE:
        entry.present = True
    elif feature.kind is Kind.NUMERIC:
        entry.threshold = threshold
    elif feature.temporal:
        entry.threshold = write_value(feature, threshold)
    else:
        groups: list[list[Label]] = [[] for _ in range(n_branches)]
        for at in range(nodes.level_start[split], nodes.level_start[split + 1]):
            groups[nodes.branch[at]].append(feature.categories[nodes.level[at]])
        entry.categories = groups
    if nodes.flipped[split]:
        entry.reversed = True
    return entry


def _plain(amounts: Floats) -> Any:
    """An array as integers, if that loses nothing."""
    whole = (amounts == amounts.round()).all() and (abs(amounts) < 2**53).all()
    return amounts.astype(np.int64) if whole else amounts
