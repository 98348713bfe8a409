"""Training behind scikit-learn's estimator interface."""

# ruff: noqa: N803  (scikit-learn names the argument X)

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    _check_sample_weight,
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
)

from dtcore.api import Model, trained
from dtcore.errors import DataError, quote
from dtcore.model.features import Task, fold
from dtcore.model.float32 import is_narrow, widen
from dtcore.model.nodes import Floats
from dtcore.sklearn.inputs import column_names, named_columns
from dtcore.sklearn.parameters import as_options, with_parameters
from dtcore.table.encode import level_of


class _TreeEstimator(BaseEstimator):  # type: ignore[misc]
    model_: Model

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the impurity that the splits remove."""
        check_is_fitted(self)
        shares = self.model_.importances
        return np.array([shares.get(name, 0.0) for name in column_names(self)])

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _train(self, task: Task, X: Any, y: Any, sample_weight: Any) -> tuple[Model, NDArray[Any]]:
        """The model, and the targets as an array."""
        columns = named_columns(self, X, fitting=True)
        target = _unused_name(str(getattr(y, "name", None) or "target"), columns)
        columns[target] = targets = _as_targets(task, y)
        check_consistent_length(X, targets)
        weight = None
        if sample_weight is not None:
            weight = _unused_name("sample_weight", columns)
            sample_weight = _decimals(sample_weight)
            columns[weight] = _check_sample_weight(sample_weight, targets, dtype=np.float64)
        options = as_options(self.get_params() | {"task": task.value, "weight": weight})
        return trained(columns, target, options), targets

    def _columns(self, X: Any) -> dict[str, Any]:
        check_is_fitted(self)
        return named_columns(self, X, fitting=False)


@with_parameters(but=("power", "quantile"))
class TreeClassifier(ClassifierMixin, _TreeEstimator):  # type: ignore[misc]
    """A classification tree. Its parameters are the options of `dtcore.train`.

    With no `algorithm` it is CART, pruned only on request. `random_state` stands in for `seed`.

    Attributes:
        model_: The fitted `dtcore.Model`, to explain, save or publish.
        classes_: The labels, in the order of the columns of `predict_proba`.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on a frame or a 2-D array, which may hold text and missing values."""
        model, targets = self._train(Task.CLASSIFICATION, X, y, sample_weight)
        classes = np.unique(targets)
        self._levels = _levels(classes, model)
        self.model_, self.classes_ = model, classes
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of each row."""
        columns = self._columns(X)
        return self.model_.predict(columns).astype(self.classes_.dtype)

    def predict_proba(self, X: Any) -> Floats:
        """(n_rows, n_classes) probabilities."""
        columns = self._columns(X)
        return self.model_.predict_proba(columns)[:, self._levels]


@with_parameters(but=("class_weight", "event", "cutoff", "confidence", "mep_m"))
class TreeRegressor(RegressorMixin, _TreeEstimator):  # type: ignore[misc]
    """A regression tree, with the parameters of `TreeClassifier` that are not about classes.

    Attributes:
        model_: The fitted `dtcore.Model`, to explain, save or publish.
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.criterion in ("poisson", "gamma", "tweedie")
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on a frame or a 2-D array, which may hold text and missing values."""
        self.model_, _ = self._train(Task.REGRESSION, X, y, sample_weight)
        return self

    def predict(self, X: Any) -> Floats:
        """The number for each row."""
        columns = self._columns(X)
        return self.model_.predict(columns)


def _as_targets(task: Task, y: Any) -> NDArray[Any]:
    if y is None:
        raise DataError("Fitting requires y to be passed, but the target y is None.")
    dtype = np.float64 if task is Task.REGRESSION else None
    targets: NDArray[Any] = check_array(
        _decimals(column_or_1d(y, warn=True)), dtype=dtype, ensure_2d=False, input_name="y"
    )
    if task is Task.CLASSIFICATION:
        check_classification_targets(targets)
    return targets


def _decimals(values: Any) -> Any:
    """A column of float32 as its decimals, before scikit-learn casts it. Anything else as it is."""
    array = np.asarray(values)
    return widen(array) if array.ndim == 1 and is_narrow(array.dtype) else values


def _unused_name(name: str, names: Iterable[str]) -> str:
    taken = set(map(fold, names))
    while fold(name) in taken:
        name += "_"
    return name


def _levels(classes: NDArray[Any], model: Model) -> list[int]:
    """Where each label is among the model's classes. scikit-learn needs one class for each."""
    labels: dict[int, Any] = {}
    for label in classes.tolist():
        level = level_of(label, model.tree.target)
        if level is None:
            raise DataError(f"The label {quote(label)} is read as missing. Drop its rows.")
        if level in labels:
            raise DataError(
                f"The labels {quote(labels[level])} and {quote(label)} are read as one class. "
                "Spell them alike."
            )
        labels[level] = label
    return list(labels)
