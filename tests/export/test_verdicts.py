"""The figures that leaves show, against counts made from the training rows."""

import re
from dataclasses import replace

import numpy as np
import pytest

import dtcore
from dtcore.export.picture.content import picture
from dtcore.export.verdicts import Verdicts, percent
from dtcore.model.format import dumps
from tests.tables import rare_events
from tests.trees import assert_same_tree, build, categorical, leaf, mean, numeric, rare_event, split

CART = {"algorithm": "cart", "prune": "none", "max_depth": 2}


def with_training(tree, **made):
    return replace(tree, provenance=replace(tree.provenance, **made))


@pytest.mark.parametrize("format", ["rules", "svg", "dot", "mermaid"])
def test_every_format_gives_the_rate_and_an_estimate_that_differs(format):
    text = dtcore.Model(rare_event()).export(format)
    assert "bad 3.1% (12 of 387)" in text
    assert "bad 0.20% (2 of 1,000)" in text
    assert re.findall(r"estimate [\d.]+%", text) == ["estimate 18.0%"]


def test_text_gives_the_class_and_then_the_rate():
    assert str(dtcore.Model(rare_event())).endswith("good; bad 20.0% (10 of 50), estimate 18.0%")


def test_a_class_that_is_no_word_is_named_with_its_target():
    tree = build(leaf(9, 1), [], categorical("paid", 0, 1), event=1)
    assert Verdicts(tree).line(0) == "0; paid=1 10.0% (1 of 10)"


def test_leaves_of_one_class_are_coloured_by_their_rate():
    fills = {card.node: card.paint.fill for card in picture(rare_event(), None).cards}
    brightness = [sum(bytes.fromhex(fills[node][1:])) for node in (1, 3, 4)]
    assert brightness[0] > brightness[1] > brightness[2]


@pytest.mark.parametrize("class_weight", [None, "balanced", {"bad": 7.5}])
def test_counts_are_of_real_rows_whatever_the_class_weights(class_weight):
    data = rare_events()
    model = dtcore.train(data, "y", class_weight=class_weight, **CART)
    answers = [model.decide({"x": x, "z": z}) for x, z in zip(data["x"], data["z"], strict=True)]
    leaves, is_bad = np.array([answer["leaf"] for answer in answers]), data["y"] == "bad"
    for node in set(leaves.tolist()):
        line = Verdicts(model.tree).line(node)
        assert f"({is_bad[leaves == node].sum()} of {(leaves == node).sum()})" in line
    assert ("class-weighted estimate" in str(model)) == (class_weight is not None)


def test_weights_are_not_passed_off_as_rows():
    data = {"x": [1, 2, 3, 4], "w": [0.5, 1, 1, 1.5], "y": ["bad", "good", "good", "good"]}
    stump = dtcore.train(data, "y", weight="w", algorithm="cart", max_depth=0)
    assert str(stump) == "always: good; bad 12.5% (0.5 of 4 by weight), 4 rows"
    stump = dtcore.train(data, "y", class_weight="balanced", algorithm="cart", max_depth=0)
    assert "(2 of 4 by weight)" in str(stump)


def test_rates_name_their_unit_and_quantiles_their_level():
    tree = build(split("x", 1.0, mean(0.00001234, 2e6), mean(0.5)), [numeric("x")], numeric("y"))
    tree = replace(tree, stats=tree.stats._replace(samples=np.array([50.0, 40, 10])))
    assert Verdicts(replace(tree, exposure="km")).line(1) == (
        "1.234e-05 per unit of km (total 24.68, exposure 2,000,000, 40 rows)"
    )
    upper = with_training(tree, criterion="quantile", options={"quantile": 0.9})
    assert Verdicts(upper).line(2) == "0.5 (0.9 quantile, 10 rows)"


def test_a_percentage_is_never_rounded_to_a_certainty():
    shares = [0, 0.0000123, 0.031, 0.99996, 1]
    assert list(map(percent, shares)) == ["0.0%", "0.0012%", "3.1%", "99.9960%", "100.0%"]


@pytest.mark.parametrize("exposure", [None, "years"])
def test_a_shrunk_leaf_keeps_what_was_observed(exposure, tmp_path):
    rng = np.random.default_rng(0)
    x, z, years = rng.uniform(0.1, 2, (3, 400))
    data = {"x": x, "z": z, "years": years, "n": rng.poisson(3 * x * years)}
    trained = dtcore.train(data, "n", exposure=exposure, task="regression")
    trained.save(tmp_path / "model.json")
    model = dtcore.load(tmp_path / "model.json")
    assert_same_tree(model.tree, trained.tree)
    rows = (
        dict(zip(data, map(float, row), strict=True)) for row in zip(*data.values(), strict=True)
    )
    leaves = np.array([model.decide(row)["leaf"] for row in rows])
    for node in set(leaves.tolist()):
        total, line = data["n"][leaves == node].sum(), Verdicts(model.tree).line(node)
        size = years[leaves == node].sum() if exposure else (leaves == node).sum()
        assert model.tree.means[node] == pytest.approx(total / size)
        assert (f"(total {total:,}, " in line) == bool(exposure)


def test_only_a_mean_that_differs_is_written():
    tree = build(split("x", 1.0, mean(1.0), mean(3.0)), [numeric("x")], numeric("y"))
    tree = replace(tree, stats=tree.stats._replace(std=np.ones(3)))
    shrunk = replace(tree, means=tree.stats.value[:, 0] + [0, 0, 0.5])
    assert (dumps(tree).count(b'"mean"'), dumps(shrunk).count(b'"mean"')) == (0, 1)
    assert Verdicts(shrunk).line(2).endswith("observed mean 3.5)")
    barely = replace(tree, means=tree.stats.value[:, 0] + [0, 0, 0.002])
    assert "observed" not in Verdicts(barely).line(2)
