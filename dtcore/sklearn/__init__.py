"""Working with scikit-learn: our trees as its estimators, and its trees as our models."""

from importlib.util import find_spec

if find_spec("sklearn") is None:
    raise ModuleNotFoundError(
        "dtcore.sklearn needs scikit-learn. Install dtserve with its `sklearn` extra: "
        "pip install '.[sklearn]' in its folder.",
        name="sklearn",
    )

from dtcore.sklearn.estimators import TreeClassifier, TreeRegressor
from dtcore.sklearn.importing import from_sklearn

__all__ = ["TreeClassifier", "TreeRegressor", "from_sklearn"]
