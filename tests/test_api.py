import pytest

import dtcore
from tests import trees

MODEL = dtcore.Model(trees.loans())
ROWS = {"income": [1, 50_000], "age": [20, 30], "housing": ["own", "own"]}


def test_a_store_gives_back_a_model(tmp_path):
    store = dtcore.Store(tmp_path)
    version = store.publish(MODEL, "loans")
    assert list(store.load("loans").predict(ROWS)) == ["yes", "no"]
    assert str(store.load("loans", version)) == str(MODEL)


@pytest.mark.parametrize("path", [3, b"tree.json", ["tree.json"], "a\0.json"])
@pytest.mark.parametrize(
    "call", [dtcore.load, dtcore.Store, MODEL.save, lambda path: MODEL.export("svg", path)]
)
def test_what_is_no_path_is_refused(call, path):
    with pytest.raises(dtcore.OptionError, match="is no path"):
        call(path)


def test_other_wrong_types_are_refused(tmp_path):
    with pytest.raises(dtcore.OptionError, match="is no model"):
        dtcore.Store(tmp_path).publish("tree.json", "loans")
    with pytest.raises(dtcore.OptionError, match="is no tree"):
        dtcore.Model("tree.json")
    with pytest.raises(dtcore.DataError, match="none for '3'"):
        MODEL.evaluate(ROWS | {"default": ["yes", "no"]}, weight=3)
