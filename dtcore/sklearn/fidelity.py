"""Whether an import is faithful. scikit-learn's later releases may split in ways unknown here."""

import inspect
import warnings
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from dtcore.errors import quote
from dtcore.model.tree import Tree
from dtcore.route import answer

# These change how a tree is grown, but not how its arrays are read.
_KNOWN_PARAMETERS = {
    *("criterion", "splitter", "max_depth", "min_samples_split", "min_samples_leaf"),
    *("min_weight_fraction_leaf", "max_features", "max_leaf_nodes", "min_impurity_decrease"),
    *("random_state", "class_weight", "ccp_alpha", "monotonic_cst"),
}
_ANSWERING = ("predict", "predict_proba", "apply")
_PROBE_ROWS, _PROBE_CELLS = 1000, 2_000_000


def not_understood(estimator: Any) -> str | None:
    """Why the arrays of a fitted tree may not say how it answers, if there is any such sign."""
    if np.any(getattr(estimator, "is_categorical_", None)):
        return (
            "It was fitted with `categorical_features`. Fit a TreeClassifier or TreeRegressor, "
            "which split on categories too, or encode those columns as numbers."
        )
    declared = inspect.signature(type(estimator)).parameters
    for name, value in estimator.get_params(deep=False).items():
        is_default = name in declared and repr(value) == repr(declared[name].default)
        says_nothing = name == "categorical_features" and hasattr(estimator, "is_categorical_")
        if not (name in _KNOWN_PARAMETERS or is_default or says_nothing):
            return f"Its parameter {quote(name)} is not known to this release. Fit it without."
    plain = DecisionTreeClassifier if is_classifier(estimator) else DecisionTreeRegressor
    for name in _ANSWERING:
        if getattr(type(estimator), name, None) is not getattr(plain, name, None):
            return f"It has a `{name}` of its own. Pass one of scikit-learn's own trees."
    return None


def answers_alike(estimator: Any, tree: Tree) -> bool:
    """Whether both give the same answers to rows on and beside the thresholds, and with gaps."""
    rng = np.random.default_rng(0)
    rows = _probe_rows(tree, rng)
    if not _agree(estimator, tree, rows):
        return False
    rows[rng.random(rows.shape) < 0.2] = np.nan
    with suppress(ValueError):  # some trees take no missing values
        return _agree(estimator, tree, rows)
    return True


def _probe_rows(tree: Tree, rng: np.random.Generator) -> NDArray[np.float32]:
    nodes, n_features = tree.nodes, len(tree.features)
    n_rows = min(_PROBE_ROWS, 1 + _PROBE_CELLS // n_features)
    rows = np.zeros((n_rows, n_features), np.float32)
    finite = np.isfinite(nodes.threshold)
    for feature in np.unique(nodes.feature[finite]):
        low = nodes.threshold[finite & (nodes.feature == feature)].astype(np.float32)
        high = np.nextafter(low, np.finfo(np.float32).max)
        rows[:, feature] = rng.choice(np.concatenate([low, high]), n_rows)
    return rows


def _agree(estimator: Any, tree: Tree, rows: NDArray[np.float32]) -> bool:
    with warnings.catch_warnings(action="ignore"):  # that the rows have no column names
        theirs = estimator.predict(rows)
    return bool(np.array_equal(answer(tree, list(rows.T), len(rows)).predictions(), theirs))
