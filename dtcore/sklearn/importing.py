"""A fitted scikit-learn tree as a model that gives the same answers."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from dtcore.api import Model
from dtcore.errors import ModelError, OptionError, quote
from dtcore.export.verdicts import Verdicts
from dtcore.model.features import Feature, Kind, Label, label_text
from dtcore.model.nodes import ROOT
from dtcore.model.tree import Provenance, Tree, rarer
from dtcore.options import Options
from dtcore.sklearn.arrays import translate
from dtcore.sklearn.fidelity import answers_alike, not_understood
from dtcore.sklearn.inputs import column_names
from dtcore.usage import class_level

# What holds a tree without being one, by the attribute that gives it away.
_HOLDERS = {
    "model_": "It is trained by dtcore already: use its `model_`.",
    "steps": "The tree in a pipeline reads transformed columns. Import its last step, "
    "`pipeline[-1]`, and send it those, or fit a TreeClassifier or TreeRegressor on the raw ones.",
    "best_estimator_": "Pass its `best_estimator_`.",
    "n_estimators": "An ensemble has no single decision path. Train one tree with dtcore.train.",
}


def from_sklearn(
    fitted_tree: Any,
    feature_names: Iterable[str] | None = None,
    *,
    target: str = "target",
    event: Label | None = None,
) -> Model:
    """Import a decision tree or an extra tree, for classification or regression.

    Args:
        feature_names: One for each column, in the order of fitting. By default they are the
            names that the tree was fitted with, or else x0, x1, ...
        target: The name of the predicted column, which scikit-learn does not record.
        event: The class whose rate matters. With two classes it defaults to the rarer.
    """
    _check_importable(fitted_tree)
    features = tuple(Feature(name, Kind.NUMERIC) for name in _names(fitted_tree, feature_names))
    if any(feature.name == target for feature in features):
        raise OptionError(f"{quote(target)} is a feature. Pass another name as `target`.")
    provenance = Provenance(
        algorithm="imported",
        prune="ccp" if fitted_tree.ccp_alpha else "none",
        criterion=str(fitted_tree.criterion),
        rows=int(fitted_tree.tree_.n_node_samples[ROOT]),
        data_sha256="",
        options=Options.of({"class_weight": fitted_tree.class_weight}).recorded(),
        method={"source": f"scikit-learn's {type(fitted_tree).__name__}"},
    )
    tree = Tree(features, _target(fitted_tree, target), *translate(fitted_tree), provenance)
    if not answers_alike(fitted_tree, tree):
        raise _refusal(
            fitted_tree,
            "It does not answer as its thresholds say, so it splits in a way that is not known to "
            "this release. Fit a TreeClassifier or TreeRegressor.",
        )
    return Model(replace(tree, event=_event(tree, event)))


def _event(tree: Tree, given: Label | None) -> int | None:
    if given is None:
        return rarer(Verdicts(tree).counts[ROOT])  # of real rows, whatever the class weights
    if not tree.classes:
        raise OptionError("`event` names a class, but the tree is a regressor. Leave it out.")
    return class_level(label_text(given), tree.target, "`event`")


def _check_importable(estimator: Any) -> None:
    if not isinstance(estimator, DecisionTreeClassifier | DecisionTreeRegressor):
        reason = next(
            (text for mark, text in _HOLDERS.items() if hasattr(estimator, mark)),
            "Pass a fitted DecisionTree or ExtraTree, classifier or regressor.",
        )
    elif not hasattr(estimator, "tree_"):
        reason = "It is not fitted. Call its `fit` first."
    elif estimator.n_outputs_ > 1:
        reason = f"It has {estimator.n_outputs_} outputs and a model has one. Fit a tree for each."
    elif not (estimator.tree_.weighted_n_node_samples > 0).all() or (
        is_classifier(estimator) and not (estimator.tree_.value >= 0).all()
    ):
        reason = "Its weights are negative or all 0. Fit it with positive weights."
    elif sign := not_understood(estimator):
        reason = sign
    else:
        return
    raise _refusal(estimator, reason)


def _refusal(estimator: Any, reason: str) -> ModelError:
    return ModelError(f"This {type(estimator).__name__} cannot be imported. {reason}")


def _names(estimator: Any, given: Iterable[str] | None) -> list[str]:
    own = column_names(estimator)
    if given is None:
        return own
    names = [given] if isinstance(given, str) else list(map(str, given))
    if len(names) != len(own):
        raise OptionError(
            f"The tree has {len(own):,} features, but feature_names lists {len(names):,}. "
            "Give one name for each column that it was fitted on."
        )
    for name, count in Counter(names).items():
        if count > 1 or not name.strip():
            raise OptionError(
                f"feature_names holds {quote(name)}, but each needs a name of its own."
            )
    if hasattr(estimator, "feature_names_in_") and names != own and set(names) == set(own):
        raise OptionError(
            "feature_names lists the tree's own names in another order, which would swap its "
            "features. Leave it out: a model reads columns by name."
        )
    return names


def _target(estimator: Any, name: str) -> Feature:
    if not is_classifier(estimator):
        return Feature(name, Kind.NUMERIC)
    classes = tuple(c.item() if isinstance(c, np.generic) else c for c in estimator.classes_)
    if estimator.classes_.dtype.kind in "mM" or not isinstance(classes[0], Label):
        raise ModelError(
            f"The tree has the class {quote(estimator.classes_[0])}, but a model's classes are "
            "text, numbers or booleans. Convert the labels and fit it again."
        )
    is_boolean = isinstance(classes[0], bool) and len(classes) == 2
    return Feature(name, Kind.BOOLEAN if is_boolean else Kind.CATEGORICAL, classes)
