import pytest

import dtcore

ROWS = {"Age": [0] * 10 + [1] * 10, "a,b": [0] * 20, "y": ["x=1"] * 3 + ["no"] * 17}


def train(**options):
    return dtcore.train(ROWS, "y", algorithm="cart", prune="none", **options)


@pytest.mark.parametrize("cutoff", ["x=1=0.3", {"X=1": 0.3}, ("x=1", 0.3)])
def test_the_cutoff_holds_in_the_file_the_answers_and_the_scores(cutoff, tmp_path):
    train(cutoff=cutoff, test=ROWS).save(tmp_path / "tree.json")
    model = dtcore.load(tmp_path / "tree.json")
    assert model.predict(ROWS).tolist() == ["x=1"] * 10 + ["no"] * 10
    assert model.decide({"Age": 0, "a,b": 0})["prediction"] == "x=1"
    assert model.scores["accuracy"] == model.evaluate(ROWS)["accuracy"] == pytest.approx(13 / 20)
    assert ": x=1; x=1 30.0% (3 of 10)" in str(model)


def test_the_cutoff_holds_in_every_fold():
    assert train(cutoff="x=1=0", folds=3).scores["accuracy"] == pytest.approx(3 / 20)


def test_fixed_features_are_stored_under_their_own_names():
    assert train(fixed=["a,b", " age,"]).tree.fixed == ("Age", "a,b")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cutoff": "noo=0.3"}, "Did you mean 'no'"),
        ({"cutoff": "no=30"}, "from 0 to 1"),
        ({"cutoff": "0.3"}, "as in yes=0.3"),
        ({"cutoff": 0.3}, "as in yes=0.3"),
        ({"cutoff": {"no": 0.3, "x=1": 0.2}}, "a class and a probability"),
        ({"fixed": "Agee"}, "Did you mean 'Age'"),
        ({"fixed": "y"}, "not one of the model's features"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(dtcore.OptionError, match=message):
        train(**options)


def test_regression_has_no_cutoff():
    with pytest.raises(dtcore.OptionError, match="--cutoff chooses a class"):
        dtcore.train(ROWS, "Age", task="regression", cutoff="1=0.5")
