import numpy as np
import pytest

from dtcore import route
from dtcore.model.answers import decide
from tests.trees import as_rows, random_tree, random_values


@pytest.mark.parametrize("seed", range(40))
def test_whole_tables_get_the_answers_of_single_rows(seed):
    tree = random_tree(seed)
    values = random_values(tree, 60, seed)
    expected = [decide(tree, row) for row in as_rows(tree, values)]
    answers = route.answer(tree, values, 60)
    assert answers.leaf.tolist() == [each["leaf"] for each in expected]
    assert answers.predictions().tolist() == pytest.approx([e["prediction"] for e in expected])
    if tree.classes:
        shares = [list(each["probabilities"].values()) for each in expected]
        np.testing.assert_allclose(answers.values(), shares)


@pytest.mark.parametrize("seed", range(6))
def test_blocks_and_threads_change_nothing(seed, monkeypatch):
    tree = random_tree(seed)
    values = random_values(tree, 5000, seed)
    whole = route.answer(tree, values, 5000)
    monkeypatch.setattr(route, "_CELLS_PER_BLOCK", 1)
    np.testing.assert_array_equal(route.answer(tree, values, 5000, 2).values(), whole.values())


def test_no_rows_give_no_answers():
    tree = random_tree(0)
    assert route.answer(tree, random_values(tree, 0), 0).predictions().shape == (0,)
