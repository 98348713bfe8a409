import re

import pytest

from dtcore import Model
from dtcore.model.nodes import BLEND
from tests.trees import (
    as_rows,
    build,
    categorical,
    chain,
    leaf,
    loans,
    numeric,
    random_tree,
    random_values,
    split,
)


def is_true(test, value):
    """Read a condition as a person would."""
    test = test.removesuffix(" *")
    if value is None:
        return test.endswith("missing")
    test = test.removesuffix(" or missing")
    if test.startswith("is "):
        return test == "is present"
    if test.startswith(("=", "in")):
        return str(value).lower() in re.sub(r"^= |^in \{|\}$", "", test).lower().split(", ")
    bounds = (bound.split() for bound in test.split(" and "))
    read = str if isinstance(value, str) else float
    return all((value > read(at)) == (op == ">") for op, at in bounds)


@pytest.mark.parametrize(("style", "missing"), [("auto", 0.3), ("c45", 0)])
@pytest.mark.parametrize("seed", range(12))
def test_one_rule_fits_each_row_and_gives_the_models_answer(seed, style, missing):
    model = Model(random_tree(seed, style=style, task="classification"))
    rules = [
        (re.findall(r"^(?:IF|AND) +(\w+) (.*)", block, re.M), answer[1])
        for block in model.export("rules").split("\n\n")
        if (answer := re.search(r"THEN y = (\w+)", block))
    ]
    assert all(len(dict(tests)) == len(tests) for tests, _ in rules)
    for row in as_rows(model.tree, random_values(model.tree, 50, seed, missing)):
        fitting = [
            answer
            for tests, answer in rules
            if all(
                is_true(test.replace("A", "up"), "up" if row[name] == "A" else row[name])
                for name, test in tests
            )
        ]
        assert fitting == [str(model.decide(row)["prediction"]).lower()]


def test_rules_say_where_missing_values_go():
    *rules, footnote = Model(loans()).export("rules").split("\n\n")
    assert rules[1].splitlines() == [
        "IF   income > 30000 *",
        "AND  housing in {free, own} or missing",
        "THEN default = no (90%, 50 rows) [node 3]",
    ]
    assert "For income <= 30000 [node 0]: age <= 25.5; with none, it counts as false." in footnote


def test_a_blend_is_explained_and_a_comma_does_not_make_two_categories():
    root = split("town", [["Paris, TX", "Rome"], ["Oslo"]], leaf(3, 0), leaf(0, 1), fallback=BLEND)
    town = categorical("town", "Oslo", "Paris, TX", "Rome")
    rules = Model(build(root, [town], categorical("y", "a", "b"))).export("rules")
    assert 'town in {"Paris, TX", Rome} *' in rules
    assert "averaged" in rules


def test_a_tree_of_one_leaf_has_one_rule():
    stump = build(leaf(1, 3), [numeric("x")], categorical("y", "a", "b"))
    assert Model(stump).export("rules") == "ALWAYS y = b (75%, 4 rows) [node 0]"


def test_rules_do_not_grow_with_the_depth():
    assert len(Model(chain(3000)).export("rules")) < 3001 * 100
