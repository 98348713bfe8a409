"""`auto` on rare events, counts and skewed amounts. The truth of each generated table is known."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import dtcore
from dtcore.model.nodes import is_leaf


def applicants(n_rows, seed=0):
    """Features, and a score of which the true rates are a function."""
    rng = np.random.default_rng(seed)
    data = dict(zip("abcd", rng.normal(size=(4, n_rows)), strict=True))
    data["kind"] = rng.choice(["rent", "own", "free"], n_rows)
    return rng, data, 0.8 * data["a"] - 0.5 * data["b"] + 0.6 * (data["kind"] == "rent")


def leaf_rows(model):
    return model.tree.stats.samples[is_leaf(model.tree.nodes)]


@pytest.mark.parametrize(("n_rows", "offset"), [(3000, -2), (6000, -3.6), (120_000, -7)])
def test_a_rare_event_gets_rates_that_rank_and_are_true(n_rows, offset):
    rng, data, score = applicants(n_rows)
    data["y"] = rng.random(n_rows) < 1 / (1 + np.exp(-score - offset))
    model = dtcore.train(data, "y")
    assert 5 <= model.n_leaves <= 40
    assert model.predict_proba(data)[:, 1].mean() == pytest.approx(data["y"].mean(), rel=1e-3)

    _, fresh, score = applicants(20_000, 1)
    truth, rates = 1 / (1 + np.exp(-score - offset)), model.predict_proba(fresh)[:, 1]
    outcomes, weights = np.repeat([1, 0], len(truth)), np.append(truth, 1 - truth)
    auc, best = (roc_auc_score(outcomes, [*r, *r], sample_weight=weights) for r in (rates, truth))
    assert auc > best - 0.04
    for part in (rates < np.median(rates), rates >= np.quantile(rates, 0.85)):
        assert rates[part].mean() == pytest.approx(truth[part].mean(), rel=0.35)


def test_a_named_event_among_common_classes_is_ranked():
    rng, data, score = applicants(5000)
    fraud = rng.random(5000) < 1 / (1 + np.exp(3.6 - score))
    data["y"] = np.where(fraud, "fraud", np.where(data["c"] > 0, "high", "low"))
    model = dtcore.train(data, "y", event="fraud")
    assert roc_auc_score(fraud, model.predict_proba(data)[:, 0]) > 0.7


@pytest.mark.parametrize("criterion", ["poisson", "gamma", "tweedie"])
@pytest.mark.parametrize("unit", [1, 1e-6])
def test_a_deviance_gives_positive_rates_near_the_truth(criterion, unit):
    rng, data, score = applicants(4000)
    years, truth = rng.uniform(0.1, 2, 4000), 0.3 * np.exp(score)
    claims = rng.poisson(truth * years)
    amounts = {"poisson": claims, "tweedie": rng.gamma(2 * claims, 0.5)}
    y = amounts.get(criterion, rng.gamma(years, truth))
    model = dtcore.train(
        data | {"y": y * unit, "years": years}, "y", criterion=criterion, exposure="years"
    )
    rates = model.predict(data) / unit
    assert rates.min() > 0
    assert rates @ years == pytest.approx(y.sum(), rel=0.01)
    assert np.corrcoef(np.log(rates), score)[0, 1] > 0.85


def test_no_leaf_predicts_zero_where_a_segment_never_claims():
    rng, data, _ = applicants(1000)
    data["y"] = rng.poisson(2, 1000) * (data["kind"] == "rent")
    rates = dtcore.train(data, "y", criterion="poisson").predict(data)
    assert 0 < rates[data["kind"] != "rent"].mean() < 0.1
    assert rates.min() > 0


NOISE = {
    "lognormal": (lambda rng, n: rng.lognormal(0, 2, n), {}),
    "pareto": (lambda rng, n: rng.pareto(1.1, n), {}),
    "cauchy": (lambda rng, n: rng.standard_cauchy(n), {}),
    "mostly zero": (lambda rng, n: rng.lognormal(5, 1, n) * (rng.random(n) < 0.03), {}),
    "rare": (lambda rng, n: rng.random(n) < 0.03, {}),
    "one event": (lambda rng, n: np.arange(n) == 7, {}),
    "overdispersed": (lambda rng, n: rng.negative_binomial(0.2, 0.1, n), {"criterion": "poisson"}),
    "gamma": (lambda rng, n: rng.lognormal(0, 1.5, n), {"criterion": "gamma"}),
}


@pytest.mark.parametrize("shape", NOISE)
def test_noise_of_any_shape_gives_one_leaf(shape):
    draw, options = NOISE[shape]
    for seed, n_rows in enumerate((200, 700, 2000)):
        rng, data, _ = applicants(n_rows, seed)
        assert dtcore.train(data | {"y": draw(rng, n_rows)}, "y", **options).n_leaves == 1


@pytest.mark.parametrize("wild", [999_999, -1e12, 400])
@pytest.mark.parametrize("n_rows", [90, 1000])
def test_one_wild_target_does_not_ruin_the_leaves(wild, n_rows):
    rng, data, score = applicants(n_rows)
    y, (_, fresh, truth) = 30 + 5 * score + rng.normal(size=n_rows), applicants(3000, 1)

    def error(y):
        predicted = dtcore.train(data | {"y": y}, "y").predict(fresh)
        return np.median(np.abs(predicted - 30 - 5 * truth))

    assert error(np.append(wild, y[1:])) < 1.35 * error(y)


def test_a_large_but_credible_loss_is_spread_over_the_leaves():
    rng, data, score = applicants(3000)
    y = rng.lognormal(score / 2, 1)
    y[0] = 8 * np.sort(y)[-4]
    model = dtcore.train(data | {"y": y}, "y")
    assert model.tree.provenance.method["capped_targets"] >= 1
    assert model.predict(data).mean() == pytest.approx(y.mean())


@pytest.mark.parametrize(("n_rows", "least"), [(120, 2), (240, 4), (900, 5)])
@pytest.mark.parametrize("classify", [False, True])
def test_each_leaf_rests_on_several_rows_unless_told_otherwise(n_rows, least, classify):
    _, data, score = applicants(n_rows)
    data["y"] = np.digitize(score, [-1, 0, 1]).astype(str) if classify else np.exp(score)
    assert leaf_rows(dtcore.train(data, "y")).min() >= least
    assert leaf_rows(dtcore.train(data, "y", min_samples_leaf=1)).min() < least


def test_an_exact_rule_may_have_a_small_leaf_and_a_huge_target():
    _, data, _ = applicants(600)
    data["y"] = np.where(data["a"] > np.sort(data["a"])[-4], 1e6, 0.5 + (data["b"] > 0))
    model = dtcore.train(data, "y")
    assert (model.n_leaves, leaf_rows(model).min()) == (3, 3)
    np.testing.assert_array_equal(model.predict(data), data["y"])


@pytest.mark.parametrize("has_signal", [False, True])
def test_copies_of_a_customer_are_no_further_evidence(has_signal):
    rng, data, score = applicants(500)
    data["y"] = rng.random(500) < 1 / (1 + np.exp(-1.5 * has_signal * score))
    copies = {name: np.repeat(column, 6) for name, column in data.items()}
    copies |= {"d": rng.normal(size=3000), "who": np.repeat(np.arange(500), 6)}
    model = dtcore.train(copies, "y", group="who")
    assert model.n_leaves <= (2 * dtcore.train(data, "y").n_leaves if has_signal else 1)
    assert model.n_leaves > has_signal


def test_another_seed_keeps_the_root():
    rng, data, _ = applicants(1500)
    data["y"] = data["a"] + data["b"] + data["c"] + 2 * rng.normal(size=1500) > 0
    assert len({dtcore.train(data, "y", seed=seed).tree.nodes.feature[0] for seed in range(4)}) == 1


def test_lending_club_is_ranked_with_no_option(shared):
    model = dtcore.train(shared / "data/risk/lending-club.csv", "target", folds=5)
    assert model.scores["auc"] >= 0.72
