import json

import pytest

import dtcore
from dtcore.export.nested import as_dict, as_json
from tests.textbook.test_id3 import FISH
from tests.trees import chain, loans, random_tree


def test_the_fish():
    model = dtcore.train(FISH, "y", algorithm="id3", categorical=["no surfacing", "flippers"])
    assert model.export("dict") == {"no surfacing": {0: "no", 1: {"flippers": {0: "no", 1: "yes"}}}}


def test_thresholds_and_groups_are_keyed_by_their_conditions():
    housing = {"housing": {"in {free, own}": "no", "= rent": "yes"}}
    assert as_dict(loans()) == {"income": {"<= 30000": "yes", "> 30000": housing}}


@pytest.mark.parametrize("seed", range(20))
def test_the_json_is_the_standard_librarys_and_loses_no_branch(seed):
    tree = random_tree(seed)
    text = as_json(as_dict(tree))
    assert text == json.dumps(as_dict(tree), indent=2, ensure_ascii=False)
    assert sum(not line.rstrip(",").endswith(("{", "}")) for line in text.split("\n")) == (
        tree.n_leaves
    )


def test_control_codes_are_escaped():
    nested = {"a\x9b2J": {"\u202e": "白"}}
    assert json.loads(as_json(nested)) == nested
    assert as_json(nested).replace("白", "").isascii()


def test_depth_is_no_obstacle():
    text = as_json(as_dict(chain(3000)))
    assert text.count("{") == text.count("}") == 6000
    assert len(text) < 3000 * 600
