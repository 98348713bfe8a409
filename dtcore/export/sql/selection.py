"""The columns that SQL can give for a row: its prediction, the event's probability, its leaf."""

from collections.abc import Sequence

from dtcore.errors import OptionError, quote, suggest
from dtcore.export.sql.blends import Blend
from dtcore.export.sql.cases import case_of
from dtcore.export.sql.conditions import Conditions
from dtcore.export.sql.dialects import Dialect
from dtcore.model.nodes import BLEND
from dtcore.model.tree import Tree

SELECTABLE = ("prediction", "probability", "leaf")


def read_selection(select: str | Sequence[str]) -> list[str]:
    """The names in a list, or in a text with commas between them."""
    names = [name.strip() for name in select.split(",")] if isinstance(select, str) else select
    choices = ", ".join(SELECTABLE)
    if not isinstance(names, Sequence) or not names:
        raise OptionError(f"--select takes one or more of {choices}, not {quote(select)}.")
    for at, name in enumerate(names):
        if name == "action":
            raise OptionError(f"The model has no policy, so it has no 'action'. Select {choices}.")
        if name not in SELECTABLE:
            hint = suggest(str(name), SELECTABLE)
            raise OptionError(f"--select has no column {quote(name)}.{hint} It has {choices}.")
        if name in names[:at]:
            raise OptionError(f"--select names {quote(name)} twice.")
    return list(names)


def expression(name: str, tree: Tree, conditions: Conditions, sql: Dialect) -> str:
    """One of SELECTABLE, for any row."""
    if name == "leaf":
        answers, of_blend = list(map(str, range(tree.n_nodes))), Blend.leaf
    elif name == "probability":
        answers = list(map(sql.double, tree.stats.value[:, _event(tree)].tolist()))
        of_blend = Blend.probability
    else:
        answers, of_blend = _predictions(tree, sql), Blend.prediction
    unblended = case_of(tree, answers, conditions)
    if BLEND not in tree.nodes.fallback:
        return unblended
    return f"coalesce({unblended},\n{of_blend(Blend(tree, conditions, sql))})"


def _predictions(tree: Tree, sql: Dialect) -> list[str]:
    if not tree.classes:
        return [sql.double(value) for value in tree.stats.value[:, 0].tolist()]
    labels = [sql.label(label) for label in tree.classes]
    return [labels[chosen] for chosen in tree.choose_classes(tree.stats.value)]


def _event(tree: Tree) -> int:
    if not tree.classes:
        raise OptionError("A regression tree has no 'probability'. Its number is 'prediction'.")
    if tree.event is None:
        raise OptionError(
            "'probability' is that of the event, and this model has none. Train it with --event."
        )
    return tree.event
