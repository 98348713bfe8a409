import pytest
from sklearn.tree import DecisionTreeClassifier

from dtcore import Model
from dtcore.model.nodes import BLEND, PRESENCE
from dtcore.sklearn import from_sklearn
from tests import trees
from tests.trees import DAY, build, categorical, leaf, numeric, split

NO, YES = leaf(9, 1), leaf(1, 19)
LETTER = categorical("x", "a", "b", "c")


def texts(model, row):
    return [reason["text"] for reason in model.explain(row)["reasons"]]


@pytest.mark.parametrize(
    ("root", "feature", "value", "text"),
    [
        (
            split("x", 10.0, NO, split("x", 50.5, split("x", 20.0, NO, YES), NO)),
            numeric("x"),
            30,
            "x is 30, which is above 20 and at most 50.5.",
        ),
        (
            split("x", 18_262.5 * DAY, NO, YES),
            trees.date("x", whole=True),
            "2020-02-02",
            "x is 2020-02-02, which is after 2020-01-01.",
        ),
        (
            split("x", 18_262.5 * DAY, NO, YES),
            trees.date("x"),
            "0001-01-01T00:00+14:00",
            "x is 0001-01-01T00:00+14:00, which is no later than 2020-01-01T12:00:00Z.",
        ),
        (split("x", [[False], [True]], NO, YES), trees.boolean("x"), True, "x is true."),
        (split("x", PRESENCE, NO, YES), LETTER, "a", "x is a, rather than missing."),
        (split("x", PRESENCE, NO, YES), numeric("x"), None, "x is missing."),
        (
            split("x", [["a", "b"], ["c"]], NO, YES),
            LETTER,
            "a",
            "x is a, which is in the group {a, b}.",
        ),
        (
            split("x", [["a"], ["b"]], NO, YES),
            LETTER,
            "z",
            "x is z, which training never saw, so it went the way of most training rows.",
        ),
        (
            split("x", 5.0, NO, YES, learned=True),
            numeric("x"),
            None,
            "x is missing, so it went the way that the tree sends missing values.",
        ),
        (
            split("x", 5.0, NO, YES, fallback=BLEND),
            numeric("x"),
            None,
            "x is missing, so every branch counted, by its share of the training rows.",
        ),
        (
            split("x", [["a"], ["b"]], NO, YES, fallback=BLEND),
            LETTER,
            "c",
            "x is c, for which a test had no branch, so the path ended there, with the answer for "
            "all rows that came so far.",
        ),
    ],
)
def test_each_kind_of_step_has_its_sentence(root, feature, value, text):
    assert texts(Model(build(root, [feature], trees.boolean("y"))), {"x": value}) == [text]


def test_a_surrogate_is_named_and_the_strongest_reason_leads():
    assert texts(Model(trees.loans()), {"income": None, "age": 40, "housing": "rent"}) == [
        "housing is rent.",
        "income is missing, so age stood in for it (age is 40, which is above 25.5).",
    ]


def test_an_imported_threshold_is_rounded_only_while_the_sentence_stays_true():
    model = from_sklearn(DecisionTreeClassifier().fit([[1.9], [3.0]], [0, 1]))
    assert texts(model, {"x0": 2}) == ["x0 is 2, which is at most 2.45."]
    # In float32, which scikit-learn compares in, 2.45 is just above the threshold.
    assert texts(model, {"x0": 2.45})[0].startswith("x0 is 2.45, which is above 2.4499999")
