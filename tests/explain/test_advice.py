"""Trees that end in one leaf, or that never predict their event."""

import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import dtcore
from dtcore.cli import main
from dtcore.errors import OptionError
from dtcore.explain.advice import advice, captures
from tests.tables import rare_events
from tests.trees import loans, rare_event

NOISE = {"x": [1.5, 2.5] * 40, "y": ["a", "a", "b", "b"] * 20}


def test_each_cutoff_flags_just_the_rows_that_it_is_said_to():
    data = rare_events()
    tree = dtcore.train(data, "y", algorithm="cart", prune="none").tree
    found, is_bad = captures(tree, tree.event), data["y"] == "bad"
    assert len(found) > 5
    for capture in found:
        model = dtcore.Model(replace(tree, cutoff=(tree.event, capture.cutoff)))
        flagged = model.predict(data) == "bad"
        shares = flagged.mean(), flagged[is_bad].mean(), is_bad[flagged].mean()
        assert capture[2:] == pytest.approx(shares)


def test_train_names_a_cutoff_that_works(tmp_path):
    pd.DataFrame(rare_events()).rename_axis("loan").to_csv(tmp_path / "t.csv")
    train = ["train", str(tmp_path / "t.csv"), "--target", "y", "--store", str(tmp_path)]
    train += ["--id", "loan", "--algorithm", "cart", "--prune", "none", "--folds", "0"]
    said = CliRunner().invoke(main, train).stdout
    assert "No leaf predicts 'bad'" in said
    assert re.search(r"^Event +bad [\d.]+% \(\d+ of 600\)\nId +loan", said, re.MULTILINE)
    cutoff = re.search(r"--cutoff (\S+)", said)[1]
    report = json.loads(CliRunner().invoke(main, [*train, "--cutoff", cutoff, "--json"]).stdout)
    assert [report[key] for key in ("event", "row_id", "advice")] == ["bad", "loan", []]


@pytest.mark.parametrize(
    ("data", "options", "reason"),
    [
        (rare_events(), {"algorithm": "c45"}, "too rare"),
        (rare_events(), {"algorithm": "cart", "prune": "pep"}, "too rare"),
        (rare_events(), {"algorithm": "cart", "max_depth": 0}, "--max-depth 0 allows no split"),
        (rare_events(), {"algorithm": "cart", "min_samples_leaf": 301}, "leaf 301 allows no"),
        (rare_events(), {"algorithm": "cart", "ccp_alpha": 0.5}, "worth --ccp-alpha 0.5"),
        (NOISE, {"algorithm": "cart"}, "no signal"),
        (NOISE, {"algorithm": "auto"}, "no teacher"),
        (NOISE | {"y": np.full(80, 2.5)}, {"algorithm": "cart"}, "the same in every"),
    ],
)
def test_one_leaf_says_why(data, options, reason):
    [said] = advice(dtcore.train(data, "y", **options).tree)
    assert said.startswith("The tree is one leaf")
    assert reason in said


def test_a_tree_that_predicts_its_event_needs_no_advice():
    assert advice(replace(loans(), event=1)) == []


def test_where_no_class_can_change_the_probability_can():
    model, row = dtcore.Model(rare_event()), {"debt": 90}
    for desired, fact in ((None, "Every leaf predicts 'good'"), ("bad", "No leaf predicts 'bad'")):
        found = model.explain(row, desired=desired)
        assert found["counterfactuals"] == []
        assert found["note"].startswith(fact)
        assert found["reasons"][0]["text"] == "debt is 90, which is above 70."
    [lower] = model.explain(row, desired={"max": 0.05})["counterfactuals"]
    assert lower["changes"] == {"debt": 70}
    assert lower["probability"] == model.decide(lower["changes"])["probabilities"]["bad"] < 0.05
    with pytest.raises(OptionError, match="from 0 to 1"):
        model.explain(row, desired={"max": 5})
