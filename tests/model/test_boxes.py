import numpy as np
import pytest

from dtcore.model.boxes import Gaps, Range, boxes
from dtcore.model.nodes import ROOT, children
from dtcore.model.walk import NO_SPLIT, choose_branch
from tests.trees import chain, loans, random_tree, random_values


def reached_by_own_values(tree, row):
    """The nodes that a row reaches before a surrogate or a blend has a say."""
    nodes, reached = tree.nodes, [ROOT]
    while below := children(nodes, node := reached[-1]):
        branch, split = choose_branch(nodes, node, row)
        first, end = nodes.split_start[node : node + 2]
        if branch < 0 or not (split == first or (split == NO_SPLIT and end == first + 1)):
            break
        reached.append(below[branch])
    return reached


@pytest.mark.parametrize("seed", range(30))
def test_a_box_holds_exactly_the_rows_that_walk_to_its_node(seed):
    tree = random_tree(seed)
    found = {node: box for node, box in boxes(tree) if tree.nodes.share[node]}
    for row in random_values(tree, 60, seed).T:
        inside = [node for node, box in found.items() if all(box[f].holds(row[f]) for f in box)]
        assert inside == reached_by_own_values(tree, row)


def test_a_threshold_belongs_to_the_range_below_it():
    found = dict(boxes(loans()))
    assert found[1] == {0: Range(high=30_000, gaps=Gaps.MAYBE)}
    assert (found[1][0].holds(30_000), found[2][0].holds(30_000)) == (True, False)
    assert found[2][0].holds(np.nextafter(30_000, np.inf))


def test_a_long_path_merges_to_one_range():
    assert dict(boxes(chain(3000)))[5999] == {0: Range(2998.5, 2999.5, None, Gaps.ALWAYS)}
