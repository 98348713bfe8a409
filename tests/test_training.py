import numpy as np
import pytest
from sklearn import metrics

import dtcore
from dtcore.folds import deal
from dtcore.model import format
from tests.tables import random_table


@pytest.mark.parametrize("n_classes", [0, 3])
def test_scores_come_from_trees_that_never_saw_their_rows(n_classes):
    data = {k: np.array(v, object) for k, v in random_table(0, 150, n_classes=n_classes).items()}
    model = dtcore.train(data, "y", algorithm="cart", folds=4)
    y = np.unique(data["y"], return_inverse=True)[1] if n_classes else data["y"].astype(float)
    folds, found = deal(y, 4), np.empty((150, n_classes or 1))
    for fold in range(4):
        rest, held_out = ({k: v[(folds == fold) == s] for k, v in data.items()} for s in (0, 1))
        tree = dtcore.train(rest, "y", algorithm="cart")
        found[folds == fold] = (
            tree.predict_proba(held_out) if n_classes else tree.predict(held_out)[:, None]
        )
    if n_classes:
        expected = {
            "accuracy": metrics.accuracy_score(y, found.argmax(axis=1)),
            "brier": metrics.brier_score_loss(y, found),
        }
    else:
        expected = {"r2": metrics.r2_score(y, found), "mae": metrics.mean_absolute_error(y, found)}
    assert {name: model.scores[name] for name in expected} == pytest.approx(expected)
    assert model.tree.provenance.scoring == {"method": "cross-validation", "folds": 4, "rows": 150}


def test_the_same_training_gives_the_same_file_whatever_the_jobs():
    data = random_table(0, 8000)
    files = {format.dumps(dtcore.train(data, "y", jobs=jobs).tree) for jobs in (1, 3)}
    assert len(files) == 1


def test_the_hash_tells_tables_apart():
    data = random_table(0)
    changed = data | {"noise": [0.5, *data["noise"][1:]]}
    hashes = [dtcore.train(d, "y").tree.provenance.data_sha256 for d in (data, data, changed)]
    assert hashes[0] == hashes[1] != hashes[2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_dept": 3}, "Did you mean 'max_depth'"),
        ({"max_depth": -1}, "--max-depth must be a whole number from 0 up, not -1"),
        ({"min_samples_leaf": True}, "--min-samples-leaf must be"),
        ({"ccp_alpha": float("nan")}, "--ccp-alpha must be"),
        ({"algorithm": "forest"}, "--algorithm must be one of"),
        ({"algorithm": "cart", "criterion": "squared_error"}, "--criterion squared_error"),
        ({"algorithm": "cart", "prune": "none", "one_se": True}, "--one-se needs --prune ccp"),
        ({"folds": 1}, "--folds must be at least 2"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(dtcore.OptionError, match=message):
        dtcore.train(random_table(0), "y", **options)


@pytest.mark.parametrize("y", [[0.5, 1e300], [1e-200, 3e-200]])
def test_a_target_that_cannot_be_squared_is_refused(y):
    with pytest.raises(dtcore.DataError, match="Rescale"):
        dtcore.train({"x": [1, 2], "y": y}, "y")
