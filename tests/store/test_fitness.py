"""Which trees are held back for their scores."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import dtcore
from dtcore.store import NotFoundError, RefusedError, Store
from dtcore.store.fitness import shortfall
from tests.trees import loans, marked


def scored(tree, n_rows=1000, **scores):
    provenance = replace(tree.provenance, scores=scores, scoring={"method": "test", "rows": n_rows})
    return replace(tree, provenance=provenance)


def test_a_high_quantile_is_judged_by_its_own_loss():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 2)), columns=["x", "y"])
    options = {"algorithm": "cart", "criterion": "quantile", "quantile": 0.95, "folds": 3}
    model = dtcore.train(table, "y", **options)
    assert model.scores["r2"] < -2
    assert shortfall(model.tree) is None


def test_a_first_version_that_a_wild_target_has_spoilt_is_stored_but_not_live(tmp_path):
    x = np.random.default_rng(0).uniform(0, 100, 400).round(1)
    train, test = (pd.DataFrame({"x": part, "y": 2 * part}) for part in (x[:300], x[300:]))
    store, good = Store(tmp_path), dtcore.train(train, "y", algorithm="cart", test=test)
    train.loc[7, "y"] = 999_999
    spoilt = dtcore.train(train, "y", algorithm="cart", test=test)
    with pytest.raises(RefusedError, match=r"(?s)stored, but is not live.*blind guess.*--force"):
        store.publish(spoilt, "m")
    with pytest.raises(NotFoundError, match="no live version"):
        store.live("m")
    assert store.default() is None
    assert store.publish(good, "m") == store.live("m") == 2
    with pytest.raises(RefusedError, match="blind guess"):
        store.promote("m", 1)
    assert "blind guess" in store.promote("m", 1, force=True).warnings[-1]
    assert store.publish(spoilt, "forced", force=True) == store.live("forced") == 1


@pytest.mark.parametrize(
    ("tree", "is_held"),
    [
        (scored(marked(1), d2=-1.0, r2=-1.0), True),
        (scored(marked(1), r2=-1.0), True),
        (scored(marked(1), d2=0.3, r2=-0.8), False),  # the target has drifted
        (scored(marked(1), d2=0.0, r2=-50.0), True),
        (scored(marked(1), d2=-0.08), False),
        (scored(marked(1), 25, d2=-0.5), False),
        (scored(marked(1), d2=float("nan")), False),
        (scored(loans(), accuracy=0.3, baseline_accuracy=0.6), True),
        (scored(loans(), auc=0.2, accuracy=0.6, baseline_accuracy=0.6), True),
        (scored(loans(), auc=0.49, d2=-3.0, accuracy=0.57, baseline_accuracy=0.6), False),
        (scored(loans(), auc=0.7, accuracy=0.6, baseline_accuracy=0.95), False),
        (scored(loans(), 14, auc=0.3, accuracy=0.4, baseline_accuracy=0.64), False),
    ],
)
def test_only_a_clear_shortfall_counts(tree, is_held):
    assert bool(shortfall(tree)) == is_held


@pytest.mark.parametrize("options", [{}, {"class_weight": "balanced"}, {"cutoff": {"bad": 0.02}}])
def test_honest_trees_on_noise_pass(options):
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.normal(size=(600, 2)).round(1), columns=["a", "b"])
    table["y"] = np.where(rng.random(600) < 0.1, "bad", "good")
    model = dtcore.train(
        table, "y", algorithm="cart", prune="none", max_depth=3, folds=3, **options
    )
    assert shortfall(model.tree) is None
