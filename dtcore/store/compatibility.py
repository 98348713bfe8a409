"""What would break for the callers of one version if another took its place."""

from collections.abc import Iterator, Sequence

from dtcore.errors import listed, quote
from dtcore.model.features import Feature, Kind, Label, fold
from dtcore.model.tree import Tree

_MOST_LISTED = 5
_CENTRES = {"mean", "median"}
"""Either is the typical value, so a change between them stops no promotion."""


def differences(old: Tree, new: Tree) -> list[str]:
    """A sentence for each breaking change. A dropped feature or a new category is none."""
    found = list(_answer_changes(old, new))
    for feature, earlier in _paired(new, old):
        if earlier:
            found += _feature_changes(earlier, feature)
        else:
            found.append(f"Feature {quote(feature.name)} is new.")
    kept = [earlier.name for _, earlier in _paired(new, old) if earlier]
    if kept != [feature.name for feature, later in _paired(old, new) if later]:
        found.append(
            f"The features come in another order: {_listed([f.name for f in new.features])}. "
            "/v2 would read a [rows, features] tensor in that order. Put the columns in the live "
            f"order, {_listed([f.name for f in old.features])}, and train again."
        )
    return found


def harmless_differences(old: Tree, new: Tree) -> list[str]:
    """A sentence for each change that breaks no caller who names the features."""
    found = []
    for feature, later in _paired(old, new):
        subject = f"Feature {quote(feature.name)}"
        if later is None:
            found.append(f"{subject} is no longer needed.")
        elif later.open and not feature.open:
            found.append(f"{subject} now takes any value.")
        elif feature.open:
            continue
        elif later.kind == feature.kind and (gained := _unknown_to(feature, later.categories)):
            found.append(f"{subject} now has {gained} among its categories.")
    return found + cautions(old, new)


def cautions(old: Tree, new: Tree) -> list[str]:
    """What would give some callers other answers without an error, yet stops no promotion."""
    found = []
    weights = [tree.provenance.options.get("class_weight") for tree in (old, new)]
    if weights[0] != weights[1]:
        found.append(
            "The class weights differ, which shifts every probability. Callers who hold one "
            "against a threshold must choose that again."
        )
    if old.event is not None and old.classes == new.classes and old.event != new.event:
        event = "none" if new.event is None else quote(new.classes[new.event])
        found.append(
            f"The event changes from {quote(old.classes[old.event])} to {event}, and with it the "
            "rates and scores that are reported."
        )
    if old.task == new.task and {_statistic(old), _statistic(new)} == _CENTRES:
        found.append(_statistic_change(old, new))
    return found


def _paired(ours: Tree, theirs: Tree) -> list[tuple[Feature, Feature | None]]:
    """Each of our features, with the one of theirs that its name means."""
    known = {feature.name: feature for feature in theirs.features}
    alike = {fold(feature.name): feature for feature in theirs.features}
    return [(f, known.get(f.name) or alike.get(fold(f.name))) for f in ours.features]


def _answer_changes(old: Tree, new: Tree) -> Iterator[str]:
    if fold(new.target.name) != fold(old.target.name):
        yield f"The target changes from {quote(old.target.name)} to {quote(new.target.name)}."
    if new.task != old.task:
        yield f"The task changes from {old.task} to {new.task}."
        return
    if _folded(old.exposure) != _folded(new.exposure):
        yield f"The prediction changes from {_unit(old)} to {_unit(new)}."
    if _statistic(old) != _statistic(new) and {_statistic(old), _statistic(new)} != _CENTRES:
        yield _statistic_change(old, new)
    if old.row_id is not None and _folded(old.row_id) != _folded(new.row_id):
        yield f"Answers no longer carry {quote(old.row_id)} as their row_id."
    if lost := _only_in(old.classes, new.classes):
        yield f"The classes lose {lost}."
    if gained := _only_in(new.classes, old.classes):
        yield f"The classes gain {gained}."


def _folded(name: str | None) -> str | None:
    return None if name is None else fold(name)


def _unit(tree: Tree) -> str:
    if tree.exposure is None:
        return "a number for the whole row"
    return f"a rate per unit of the exposure {quote(tree.exposure)}"


def _statistic(tree: Tree) -> str:
    """What a regression tree's answer estimates."""
    quantile = tree.loss.quantile
    return "mean" if quantile is None else "median" if quantile == 0.5 else f"{quantile} quantile"


def _statistic_change(old: Tree, new: Tree) -> str:
    return f"The prediction changes from the {_statistic(old)} to the {_statistic(new)}."


def _feature_changes(old: Feature, new: Feature) -> Iterator[str]:
    subject = f"Feature {quote(new.name)}"
    if new.open:  # it takes whatever callers send, and no answer depends on it
        return
    if old.open and new.kind == old.kind:
        yield f"{subject} took any value, and now takes only its categories."
        return
    if new.kind != old.kind:
        yield f"{subject} changes from {old.kind} to {new.kind}."
        return
    if lost := _unknown_to(new, old.categories):
        yield f"{subject} no longer has {lost} among its categories."
    has_text = new.kind is Kind.CATEGORICAL and any(isinstance(c, str) for c in new.categories)
    if has_text and new.keep_case and not old.keep_case:
        yield f"{subject} now tells upper from lower case."
    if lost := _only_in(old.missing_tokens, new.missing_tokens):
        yield f"{subject} no longer reads {lost} as missing."
    if gained := _only_in(new.missing_tokens, old.missing_tokens):
        yield f"{subject} now reads {gained} as missing."


def _unknown_to(feature: Feature, labels: Sequence[Label]) -> str:
    return _listed([label for label in labels if feature.level_of(label) is None])


def _only_in(ours: Sequence[Label], theirs: Sequence[Label]) -> str:
    # To a caller, 1 and true are different answers, though Python finds them equal.
    shared = {(type(label), label) for label in theirs}
    return _listed([label for label in ours if (type(label), label) not in shared])


def _listed(labels: Sequence[Label]) -> str:
    return listed(labels, _MOST_LISTED)
