from dataclasses import replace

import pytest

from dtcore.store.compatibility import cautions, differences
from tests.trees import boolean, build, categorical, date, leaf, mean, numeric

AGE = numeric("age", missing_tokens=("-1",))
HOME = categorical("home", "own", "rent")
TARGET = categorical("y", 0, 1)


def stump(*features, target=TARGET):
    root = leaf(*[1] * len(target.categories)) if target.nominal else mean(0.0)
    return build(root, features, target)


@pytest.mark.parametrize(
    "new",
    [
        stump(AGE),
        stump(numeric("age", 5, 10, missing_tokens=("-1",)), HOME),
        stump(AGE, categorical("home", "free", "own", "rent")),
        stump(AGE, categorical("Home", "Own", "RENT"), target=categorical("Y", 0, 1)),
    ],
)
def test_changes_that_callers_do_not_notice(new):
    assert differences(stump(AGE, HOME), new) == []


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        (stump(AGE, date("since")), ["Feature 'since' is new."]),
        (stump(numeric("home")), ["Feature 'home' changes from categorical to numeric."]),
        (
            stump(categorical("home", "own")),
            ["Feature 'home' no longer has 'rent' among its categories."],
        ),
        (
            stump(categorical("home", "own", "rent", keep_case=True)),
            ["Feature 'home' now tells upper from lower case."],
        ),
        (
            stump(numeric("age", missing_tokens=("0",))),
            [
                "Feature 'age' no longer reads '-1' as missing.",
                "Feature 'age' now reads '0' as missing.",
            ],
        ),
        (stump(target=categorical("z", 0, 1)), ["The target changes from 'y' to 'z'."]),
        (stump(target=numeric("y")), ["The task changes from classification to regression."]),
        (stump(target=boolean("y")), ["The classes lose 0, 1.", "The classes gain False, True."]),
        (
            stump(target=categorical("y", *range(9))),
            ["The classes gain 2, 3, 4, 5, 6 and 2 more."],
        ),
    ],
)
def test_changes_that_break_callers(new, expected):
    assert differences(stump(AGE, HOME), new) == expected


def test_a_number_that_changes_its_meaning_breaks_callers():
    plain = stump(target=numeric("y"))

    def by(criterion, **options):
        made = replace(plain.provenance, criterion=criterion, options=options)
        return replace(plain, provenance=made)

    yearly, monthly = (replace(plain, exposure=name) for name in ("years", "months"))
    for old, new in [(plain, yearly), (yearly, plain), (yearly, monthly)]:
        [sentence] = differences(old, new)
        assert "per unit of the exposure 'years'" in sentence
    assert differences(plain, by("quantile", quantile=0.9)) == [
        "The prediction changes from the mean to the 0.9 quantile."
    ]
    assert differences(plain, by("gamma")) == differences(plain, by("absolute_error")) == []
    assert "to the median" in cautions(plain, by("absolute_error"))[0]


def test_a_lost_row_id_breaks_callers_and_another_event_is_pointed_out():
    plain, named = stump(), replace(stump(), row_id="loan")
    assert differences(plain, named) == []
    assert differences(named, plain) == ["Answers no longer carry 'loan' as their row_id."]
    [sentence] = cautions(replace(plain, event=1), replace(plain, event=0))
    assert sentence.startswith("The event changes from 1 to 0")
