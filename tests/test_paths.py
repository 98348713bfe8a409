import tracemalloc

import numpy as np

from dtcore import route
from dtcore.bulk.paths import path_texts
from dtcore.table.rows import Rows
from tests import trees


def test_one_gap_in_a_deep_tree_costs_the_other_rows_no_memory():
    x = np.append(np.nan, np.zeros(50_000))
    answers = route.answer(trees.chain(300), [x], len(x))
    tracemalloc.start()
    try:
        texts, places = path_texts(answers, Rows(len(x), [x], {}))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert texts[int(places[0])].count("missing") == 300
    assert set(texts.gather(places[1:])) == {"x <= 0.5"}
    assert peak < 40e6  # a number for each row in each layer would be 120 MB
