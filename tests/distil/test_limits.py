"""The search under `max_depth` and `max_leaves`, against exhaustive search."""

from functools import cache

import numpy as np
import pytest

import dtcore
from dtcore.distil.drafts import Draft, Fork
from dtcore.model.nodes import children
from tests.tables import random_table


def fewest_errors(bits, y, depth, leaves):
    """Of the best tree within both limits, on features of 0 and 1."""

    @cache
    def best(tests, depth, leaves):
        rows = np.all([np.ones(len(y), bool), *(bits[f] == side for f, side in tests)], axis=0)
        found = rows.sum() - np.bincount(y[rows], minlength=1).max()
        for f in set(range(len(bits))) - {f for f, _ in tests} if depth else ():
            for n in range(1, leaves):
                sides = ((0, n), (1, leaves - n))
                found = min(found, sum(best(tests | {(f, s)}, depth - 1, m) for s, m in sides))
        return found

    return best(frozenset(), depth, leaves)


@pytest.mark.parametrize("limit", [{"max_depth": 2}, {"max_depth": 3}, {"max_leaves": 5}])
@pytest.mark.parametrize("seed", range(3))
def test_the_tree_is_nearly_the_optimal_one(limit, seed):
    rng = np.random.default_rng(seed)
    bits = rng.integers(2, size=(6, 1200))
    y = (bits[0] ^ bits[1]) + bits[2] * bits[3]
    y = np.where(rng.random(1200) < 0.15, bits[4] + bits[5], y)  # what a greedy root would test
    data = {f"x{at}": column for at, column in enumerate(bits)}
    model = dtcore.train(data | {"y": y}, "y", **limit)
    depth, leaves = limit.get("max_depth", 4), limit.get("max_leaves", 8)
    assert model.depth <= depth
    assert model.n_leaves <= leaves
    assert (model.predict(data) != y).sum() <= fewest_errors(bits, y, depth, leaves) + 12


@pytest.mark.parametrize("seed", range(5))
def test_a_fork_is_cut_to_its_cheapest_pruning_of_a_size(seed):
    data = random_table(seed, 80, n_classes=3, gaps=0)
    tree = dtcore.train(data, "y", algorithm="cart", prune="none", max_depth=4).tree
    as_leaf = tree.stats.weight * tree.stats.impurity + 0.1
    draft = Draft.pruned(tree.nodes, as_leaf, np.full(tree.n_nodes, 0.01))

    def splits(node):
        below = [[(as_leaf[c], 1), *splits(c)] for c in children(tree.nodes, node)] or [[], []]
        return [(a + b + 0.01, m + n) for a, m in below[0] for b, n in below[1]]

    for most in range(2, tree.n_leaves):
        fork = Fork(None, draft.sides, 0.01).within(most)
        assert fork.leaves <= most
        assert fork.cost == pytest.approx(min(cost for cost, n in splits(0) if n <= most))
