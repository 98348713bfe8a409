"""A model file's entries as flat nodes that keep every promise of `dtcore.model.nodes`.

Entries come in batches, and each check is made on a whole batch at once.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, compress
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.errors import ModelError
from dtcore.model.features import Feature
from dtcore.model.format.batches import Arrays, column, given, lengths, require
from dtcore.model.format.entries import ROUNDING, Entry, parse_entries
from dtcore.model.format.split_reader import SplitReader
from dtcore.model.nodes import BLEND, PRESENCE, ROOT, Flags, Floats, Indices, Nodes, Stats, parents
from dtcore.model.reshape import starts_of

_VIAS = {"majority": 0, "learned": 1, "blend": 2}


def read_nodes(
    batches: Iterable[bytes], features: tuple[Feature, ...], target: Feature
) -> tuple[Nodes, Stats, Floats | None]:
    """From JSON lists of entries, with `Tree.means`. Raises what `parse_entries` does."""
    splits, pieces = SplitReader(features), defaultdict(list)
    n_nodes, next_child = 0, ROOT + 1
    for text in batches:
        entries = parse_entries(text, n_nodes, classify=target.nominal)
        ids = np.arange(n_nodes, n_nodes + len(entries), dtype=np.int32)
        arrays = _decisions(entries, ids, next_child, splits)
        for name, array in (arrays | _statistics(entries, ids, len(target.categories))).items():
            pieces[name].append(array)
        n_nodes, next_child = n_nodes + len(ids), next_child + int(arrays["child_start"].sum())
    if not n_nodes:
        raise ModelError("The model has no nodes.")
    whole = {name: np.concatenate(pieces.pop(name)) for name in list(pieces)}
    whole |= {name: starts_of(whole[name]) for name in whole if name.endswith("_start")}
    whole["child_start"] += ROOT + 1
    means = whole.pop("mean", None)
    nodes, stats = Nodes._make(map(whole.pop, Nodes._fields)), Stats(**whole)
    with np.errstate(all="ignore"):  # an overflow fails its check
        _check_whole(nodes, stats, target)
    return nodes, stats, None if means is None or (means == stats.value[:, 0]).all() else means


def _decisions(entries: list[Entry], ids: Indices, next_child: int, reader: SplitReader) -> Arrays:
    """A batch's part of `Nodes`, but for the shares. Each `x_start` holds sizes for now."""
    require(
        column(entries, "id", np.int32) == ids,
        ids,
        lambda at: f"Its 'id' is {entries[at].id}, but nodes are numbered in order from 0.",
    )
    n_children, n_surrogates = lengths(entries, "children"), lengths(entries, "surrogates")
    has_split, has_fallback = given(entries, "split"), given(entries, "otherwise")
    is_inner = has_split | has_fallback | (n_children > 0) | given(entries, "surrogates", ())
    require((n_children > 0) == is_inner, ids, "A split needs two or more 'children'.")
    require(has_split == is_inner, ids, "'split' is missing.")
    require(has_fallback == is_inner, ids, "'otherwise' is missing.")

    inner, n_splits = list(compress(entries, is_inner.tolist())), n_surrogates + is_inner
    arrays = reader.read(inner, ids.repeat(n_splits), n_children.repeat(n_splits))
    first_child = starts_of(n_children)[:-1] + next_child
    require(ids < first_child, ids, "No earlier node has it as a child.")
    _check_children(inner, ids.repeat(n_children), next_child)

    fallback, learned = np.zeros(len(ids), np.int32), np.zeros(len(ids), np.bool_)
    fallback[is_inner], learned[is_inner] = _fallbacks(
        inner, ids[is_inner], first_child[is_inner], n_children[is_inner]
    )
    alone, own = n_surrogates == 0, starts_of(n_splits)[:-1][is_inner]
    require(
        (arrays["threshold"][own] != PRESENCE) | (alone & (fallback == 1))[is_inner],
        ids[is_inner],
        "A 'present' test sends every missing value to its second child.",
    )
    require(alone | (fallback != BLEND), ids, "A node that blends has no surrogates.")
    sizes = {"child_start": n_children, "split_start": n_splits}
    return arrays | sizes | {"fallback": fallback, "learned": learned}


def _check_children(inner: list[Entry], parent: Indices, next_child: int) -> None:
    """Children must be the next unclaimed ids, which rules out cycles and sharing."""
    children = np.fromiter(chain.from_iterable(map(attrgetter("children"), inner)), np.int32)

    def fault(at: int) -> str:
        child, expected = children[at], next_child + at
        if child <= parent[at]:
            return f"Its child {child} does not come after it, as in a cycle."
        if child < expected:
            return f"Its child {child} has a parent already."
        return (
            f"Its child {child} is dangling or out of place: "
            f"nodes are numbered breadth first, and {expected} comes next."
        )

    require(children == next_child + np.arange(len(children)), parent, fault)


def _fallbacks(
    inner: list[Entry], ids: Indices, first_child: Indices, n_children: Indices
) -> tuple[Indices, Flags]:
    """Each inner node's `fallback` and `learned`."""
    via = np.fromiter(map(_VIAS.__getitem__, map(attrgetter("otherwise.via"), inner)), np.int8)
    child, blends = column(inner, "otherwise.child", np.int32), via == _VIAS["blend"]
    require(~blends | (child < 0), ids, "'child' does not belong in a blend.")
    branch = child - first_child
    fits = (branch >= 0) & (branch < n_children)
    require(blends | fits, ids, "'child' must be one of the node's children.")
    return np.where(blends, BLEND, branch), via == _VIAS["learned"]


def _statistics(entries: list[Entry], ids: Indices, n_classes: int) -> Arrays:
    """A batch's part of `Stats`, the shares and any means."""
    arrays = {name: column(entries, name) for name in ("samples", "weight", "share", "impurity")}
    if not n_classes:
        value, std = column(entries, "value")[:, None], column(entries, "std")
        mean, stated = value[:, 0].copy(), given(entries, "mean")
        mean[stated] = column(list(compress(entries, stated.tolist())), "mean")
        arrays["counts"] = np.empty((len(ids), 0))
        return arrays | {"value": value, "mean": mean, "std": std}
    counts, stated = _by_class(entries, "counts", ids, n_classes), given(entries, "probabilities")
    require(stated | (arrays["weight"] > 0), ids, "'probabilities' is missing.")
    with np.errstate(all="ignore"):
        value = counts / arrays["weight"][:, None]
    stating = list(compress(entries, stated.tolist()))
    value[stated] = _by_class(stating, "probabilities", ids[stated], n_classes)
    return arrays | {"counts": counts, "value": value, "std": np.zeros(len(ids))}


def _by_class(entries: Sequence[Entry], key: str, ids: Indices, n_classes: int) -> Floats:
    problem = f"{key!r} must hold {n_classes} numbers, one for each class."
    require(lengths(entries, key) == n_classes, ids, problem)
    amounts = chain.from_iterable(map(attrgetter(key), entries))
    return np.fromiter(amounts, np.float64, len(ids) * n_classes).reshape(-1, n_classes)


def _check_whole(nodes: Nodes, stats: Stats, target: Feature) -> None:
    """That children exist, and what answers, importances and explanations divide by or add up."""
    ids = np.arange(len(nodes.share), dtype=np.int32)
    dangling = f"A child is dangling: the last id is {ids[-1]}."
    require(nodes.child_start[1:] <= len(ids), ids, dangling)
    require(stats.weight[:1] > 0, ids, "The root has no weight.")
    require(_near(nodes.share[:1], 1), ids, "The root's 'share' must be 1.")
    whole = _near(np.bincount(parents(nodes)[1:], nodes.share[1:], len(ids)), 1)
    require(whole | (nodes.fallback != BLEND), ids, "Its children's shares must sum to 1.")
    mass = np.cumsum(stats.weight * stats.impurity)
    require(np.isfinite(mass), ids, "Its 'weight' and 'impurity' are too large to compute with.")
    if target.nominal:
        counted = _near(stats.counts.sum(axis=1), stats.weight)
        require(counted, ids, "'counts' must sum to 'weight'.")
        require(_near(stats.value.sum(axis=1), 1), ids, "'probabilities' must sum to 1.")


def _near(found: NDArray[Any], expected: NDArray[Any] | float) -> Flags:
    return np.asarray(abs(found - expected) <= ROUNDING * expected)
