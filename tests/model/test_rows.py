import math

import pytest

from dtcore.model.rows import RowReader
from tests import trees

TREE = trees.build(
    trees.split("count", 3.5, trees.mean(0), trees.mean(1)), trees.FEATURES, trees.numeric("y")
)
NAMES = [feature.name for feature in TREE.features]
GOOD = {
    "x": 1.5,
    "count": 3,
    "opened": "2020-01-02",
    "colour": "green",
    "code": 10,
    "case": "a",
    "member": True,
}


def read(reject_unseen=True, strict=False, **changes):
    return RowReader(TREE).read(GOOD | changes, reject_unseen=reject_unseen, strict=strict)


def test_a_row_is_read_by_name_in_any_order():
    row = RowReader(TREE).read(dict(reversed(GOOD.items())), reject_unseen=True)
    assert row[:4] == ([1.5, 3.0, 18_263 * trees.DAY, 1, 3, 1, 1], list(GOOD.values()), [], [])


@pytest.mark.parametrize(
    ("name", "sent", "value", "shown"),
    [
        ("count", 3.5, 3.5, 3.5),
        ("x", -1e308, -1e308, -1e308),
        ("x", 2**53 + 1, 2.0**53, 2.0**53),
        ("opened", "1970-01-01T01:00:00+01:00", 0, "1970-01-01T01:00:00+01:00"),
        ("opened", "1970-01-01T00:00:01.5Z", 1.5, "1970-01-01T00:00:01.5Z"),
        ("opened", "1969-12-31 23:59", -60, "1969-12-31 23:59"),
        ("colour", " GREEN ", 1, "green"),
        ("colour", "gru\u0308n", 2, "grün"),
        ("code", "3", 2, 3),
        ("code", 3.0, 2, 3),
        ("case", "A ", 0, "A"),
        ("member", False, 0, False),
        ("member", "TRUE", 1, True),
    ],
)
def test_accepted_values(name, sent, value, shown):
    row, at = read(**{name: sent}), NAMES.index(name)
    assert (row.values[at], repr(row.shown[at]), row.problems) == (value, repr(shown), [])


@pytest.mark.parametrize(
    ("name", "sent", "words"),
    [
        ("x", "1.5", "not the text '1.5'"),
        ("x", True, "not true"),
        ("x", [1], "not a list"),
        ("x", math.inf, "Send null"),
        ("x", 10**400, "finite"),
        ("opened", "02/01/2020", "ISO 8601"),
        ("opened", "2020-02-30", "ISO 8601"),
        ("opened", 20200102, "ISO 8601"),
        ("colour", "gren", "Unknown category 'gren'. Did you mean 'green'?"),
        ("colour", {}, "not an object"),
        ("code", True, "Unknown category"),
        ("code", 3.5, "Unknown category 3.5"),
        ("case", "B", "Unknown category"),
        ("member", 1, "true, false or null"),
    ],
)
def test_refused_values(name, sent, words):
    [problem] = read(**{name: sent}).problems
    assert problem.feature == name
    assert words in problem.with_suggestion()


@pytest.mark.parametrize("sent", [None, -999, -999.0, " -999"])
def test_null_and_declared_tokens_are_missing_and_warn_if_training_had_none(sent):
    row = read(count=sent)
    assert math.isnan(row.values[1])
    assert row.shown[1] is None
    assert row.warnings == ["'count' is missing, which it never was in training."]


def test_a_null_that_the_tree_does_not_test_is_no_warning():
    assert read(code=None)[2:4] == ([], [])


def test_an_unseen_category_may_be_missing_but_a_wrong_type_may_not():
    row = read(reject_unseen=False, colour="pink")
    assert math.isnan(row.values[3])
    assert (row.shown[3], row.problems) == ("pink", [])
    assert "'pink'" in row.warnings[0]
    assert len(read(reject_unseen=False, colour=[], member="maybe").problems) == 2


def test_an_empty_category_is_told_to_be_null():
    [problem] = read(colour="").problems
    assert problem.message == "Unknown category ''. Send null if the value is missing."


def test_every_feature_is_required():
    problems = RowReader(TREE).read({"count": 1}, reject_unseen=True).problems
    assert [problem.feature for problem in problems] == [n for n in NAMES if n != "count"]


def test_unknown_keys_warn_or_are_refused():
    assert read(extra=1).warnings == ["Unknown features ignored: 'extra'."]
    assert "and 990 more" in read(**{f"k{i}": i for i in range(1000)}).warnings[0]
    assert [problem.feature for problem in read(strict=True, extra=1).problems] == ["extra"]


def test_keys_match_by_the_spelling_rule_and_an_exact_one_comes_first():
    shouted = {name.upper(): cell for name, cell in GOOD.items()}
    assert RowReader(TREE).read(shouted, reject_unseen=True) == read()
    assert read(X=9).values[0] == 1.5


def test_an_absent_feature_is_named_with_the_keys_that_may_be_its_misspelling():
    sent = {"in_come": 1, "age": 30, "housing": "own"}
    [problem] = RowReader(trees.loans()).read(sent, reject_unseen=True).problems
    assert problem.feature == "income"
    assert problem.message.endswith("Keys that match no feature: 'in_come'.")
