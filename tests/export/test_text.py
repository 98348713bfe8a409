import pytest

import dtcore
from dtcore.export.text import as_text
from tests.tables import eighty_rows
from tests.trees import chain, random_tree


def test_each_branch_is_a_line_and_a_depth_limit_folds_the_rest():
    tree = dtcore.train(eighty_rows(), "y", algorithm="cart", categorical=["x3"]).tree
    assert as_text(tree, max_depth=2).splitlines() == [
        "x1 <= 0.5",
        "|   x2 <= 0.5: A; B 8.0% (4 of 50)",
        "|   x2 > 0.5: B; B 60.0% (6 of 10) ...",
        "x1 > 0.5",
        "|   x3 = 0: B; B 93.3% (14 of 15)",
        "|   x3 = 1: A; B 20.0% (1 of 5)",
    ]


def test_every_shape_of_node_is_drawn():
    for tree in map(random_tree, range(20)):
        assert len(as_text(tree).splitlines()) == tree.n_nodes - 1


def test_a_deep_tree_takes_text_in_proportion_to_its_nodes():
    assert len(as_text(chain(3000))) < 6000 * 250


def test_labels_cannot_steer_the_terminal():
    data = {"x\x1b[2J": ["a\nb", "c"], "y": ["p", "q"]}
    text = str(dtcore.train(data, "y", algorithm="cart", prune="none"))
    assert text.splitlines()[0] == r"x\x1b[2J = a\nb: p; q 0.0% (0 of 1)"


@pytest.mark.parametrize(
    ("low", "high"),
    [(0.7 - 0.4, 0.3), (0.1 + 0.2, 0.3000000000000001), (1.7e15 + 1, 1.7e15 + 2), (0.1, 0.2)],
)
def test_a_printed_threshold_parts_the_values_that_the_tree_parts(low, high):
    model = dtcore.train({"x": [low, high], "y": ["p", "q"]}, "y", algorithm="cart", prune="none")
    printed = str(model).removeprefix("x <= ").partition(":")[0]
    assert low <= float(printed) < high
