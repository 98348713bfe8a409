import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn import metrics

import dtcore
from dtcore.cli import main
from dtcore.options import Options
from dtcore.table import read_training

CART = {"algorithm": "cart", "prune": "none", "max_depth": 2}
GOOD = "x,years,n\n1,0.5,1\n2,2,1\n3,1,2\n"


def policies(seed, shift=0):
    rng = np.random.default_rng(seed)
    x, years, w = rng.uniform(0.1, 2, (3, 300))
    return pd.DataFrame({"x": x, "years": years, "w": w, "n": rng.poisson(x * years) + shift})


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "good.csv").write_text(GOOD)

    def invoke(command, text):
        (tmp_path / "rows.csv").write_text(text)
        return CliRunner().invoke(main, command.split())

    return invoke


def test_the_table_holds_rates_that_weigh_as_their_exposure():
    data = {"x": [1, 2, 3, 4], "years": [0.5, 2, 0, 0], "w": [3, 1, 1, 1], "n": [1, 0, 1, 0]}
    table = read_training(data, "n", Options(exposure="YEARS", weight="w"))
    assert [feature.name for feature in table.features] == ["x"]
    assert (list(table.y), list(table.weight), list(table.exposure)) == ([2, 0], [1.5, 2], [0.5, 2])
    [note] = table.notes
    assert note.startswith("Left out 2 rows of zero exposure. In 1 of them the target is not 0")


@pytest.mark.parametrize("criterion", ["poisson", "gamma", "tweedie", "quantile"])
def test_a_criterion_for_quantities_makes_few_whole_numbers_one(criterion):
    data = {"x": [1, 2, 3], "n": [1, 2, 1]}
    assert not read_training(data, "n", Options(criterion=criterion)).target.nominal
    with pytest.raises(dtcore.OptionError, match=f"--criterion {criterion} predicts a quantity"):
        read_training(data, "n", Options(criterion=criterion, task="classification"))


@pytest.mark.parametrize(
    ("options", "power"),
    [({}, 1), ({"criterion": "gamma"}, 2), ({"criterion": "tweedie", "power": 1.3}, 1.3)],
)
def test_d2_is_scikit_learns_deviance_against_the_training_rate(options, power):
    train, test = policies(0, power == 2), policies(1, power == 2)
    model = dtcore.train(train, "n", exposure="years", weight="w", test=test, **CART, **options)
    mean = (train.n * train.w).sum() / (train.years * train.w).sum()
    ours, null = (
        metrics.mean_tweedie_deviance(
            test.n / test.years, rates, sample_weight=test.years * test.w, power=power
        )
        for rates in (model.predict(test), np.full(300, mean))
    )
    assert model.scores["d2"] == pytest.approx(1 - ours / null)
    report = model.evaluate(test, weight="w")
    assert {name: report[name] for name in model.scores} == pytest.approx(model.scores)
    assert model.evaluate(test[["x", "n", "w", "years"]].to_numpy(), weight="w") == report


def test_d2_of_a_quantile_is_against_the_training_quantile():
    train, test = (policies(seed).assign(n=lambda t: t.n + t.w)[:299] for seed in (0, 1))
    model = dtcore.train(train, "n", criterion="quantile", quantile=0.9, **CART)
    guess = np.full(299, np.quantile(train.n, 0.9, method="inverted_cdf"))
    ours, null = (
        metrics.mean_pinball_loss(test.n, each, alpha=0.9) for each in (model.predict(test), guess)
    )
    assert model.evaluate(test)["d2"] == pytest.approx(1 - ours / null)


@pytest.mark.parametrize(
    ("criterion", "row", "message"),
    [
        ("poisson", "4,1,-1", "from 0 up, but in the target 'n' line 5 holds '-1'"),
        ("tweedie", "4,1,-0.5", "from 0 up, but in the target 'n' line 5 holds '-0.5'"),
        ("gamma", "4,1,0", "above 0, but in the target 'n' line 5 holds '0'"),
        ("poisson", "4,-1,1", "column 'years' line 5 holds '-1'"),
        ("poisson", "4,,1", "column 'years' line 5 holds no value"),
        ("poisson", "4,inf,1", "column 'years' line 5 holds 'inf'"),
    ],
)
def test_a_value_that_cannot_be_is_named_by_its_line_in_any_file(run, criterion, row, message):
    train = f"train --target n --exposure years --algorithm cart --criterion {criterion}"
    assert run(f"{train} good.csv", "").exit_code == 0
    for command in (
        train,
        f"{train} good.csv --test",
        f"{train} good.csv --prune rep --prune-data",
    ):
        result = run(f"{command} rows.csv", GOOD + row)
        assert (result.exit_code, message in result.stderr) == (2, True)
    assert message in run("evaluate good rows.csv", GOOD + row).stderr


def test_further_rows_need_their_exposure_and_those_of_none_are_counted(run):
    run("train good.csv --target n --exposure years --algorithm cart", "")
    result = run("evaluate good rows.csv --json", GOOD + "4,0,1\n5,0,0\n6,,\n")
    report = json.loads(result.stdout)
    assert (report["rows"], report["zero_exposure_rows"], report["rows_without_target"]) == (
        3,
        2,
        1,
    )
    assert "Left out 2 rows of zero exposure. In 1 of them" in result.stderr
    compared = json.loads(run("compare good good rows.csv --json", GOOD + "4,0,1\n").stdout)
    assert compared["after"]["scores"].items() <= report.items()
    assert "no column 'years'" in run("evaluate good rows.csv", "x,n\n1,1\n").stderr
    assert "no scores" in run("compare good good rows.csv", "x,n\n1,1\n").stderr


def test_a_count_that_is_always_0_is_refused():
    with pytest.raises(dtcore.DataError, match="'n' is 0 in every row"):
        dtcore.train(policies(0).assign(n=0), "n", exposure="years")


@pytest.mark.parametrize("n_claims", [1, 2])
def test_folds_without_a_count_leave_at_most_d2_undefined(n_claims):
    data = policies(0)[:40].assign(n=1 * (np.arange(40) < n_claims))
    scores = dtcore.train(data, "n", exposure="years", algorithm="cart", folds=5).scores
    assert scores["rmse"] > 0
    assert (scores["d2"] is None) == (n_claims == 1)


@pytest.mark.parametrize("flags", ["--test", "--prune rep --prune-data"])
def test_rows_of_zero_exposure_beside_the_table_are_reported(run, flags):
    command = f"train good.csv --target n --exposure years --algorithm cart {flags} rows.csv"
    stderr = run(command, GOOD + "4,0,1\n").stderr
    assert f"{flags.split()[-1]}: Left out 1 row of zero exposure. In 1 of them" in stderr


def test_a_target_of_words_is_not_sent_to_a_task_that_exposure_refuses(run):
    result = run("train rows.csv --target n --exposure years", "x,years,n\n1,1,bad\n")
    assert "line 2 holds 'bad'. Correct the cell, or leave out --exposure." in result.stderr
