"""How a tree is to be used: `--event`, `--cutoff` and `--fixed`, matched to its columns."""

from collections.abc import Sequence

from dtcore.errors import OptionError, quote, suggest
from dtcore.model.features import Feature, fold, label_text
from dtcore.model.tree import rarer
from dtcore.table.encode import level_of
from dtcore.table.table import Table


def class_level(label: str, target: Feature, flag: str) -> int:
    """The level of the class that an option names."""
    if (level := level_of(label, target)) is None:
        raise OptionError(
            f"{flag} names {quote(label)}, which is no class of {quote(target.name)}."
            + suggest(label, map(label_text, target.categories))
        )
    return level


def event(given: str | None, table: Table) -> int | None:
    """The option as `Tree.event` holds it. The table's weights are without class weights."""
    target = table.target
    if not target.nominal:
        if given is not None:
            raise OptionError(
                "--event names a class, but the target is a quantity. "
                "Leave it out, or use --task classification."
            )
        return None
    if given is not None:
        return class_level(given, target, "--event")
    return rarer(table.class_totals)


def cutoff(given: dict[str, float] | None, target: Feature) -> tuple[int, float] | None:
    """The option as `Tree.cutoff` holds it."""
    if given is None:
        return None
    [(label, least)] = given.items()
    return class_level(label, target, "--cutoff"), least


def fixed(given: Sequence[str], features: Sequence[Feature]) -> tuple[str, ...]:
    """The option as `Tree.fixed` holds it: the features' own names, in their order."""
    names = [feature.name for feature in features]
    known = {fold(name): name for name in names} | {name: name for name in names}
    chosen = set()
    for text in given:
        for name in [text] if fold(text) in known else filter(str.strip, text.split(",")):
            if fold(name) not in known:
                raise OptionError(
                    f"--fixed names {quote(name)}, which is not one of the model's features."
                    + suggest(name, names)
                )
            chosen.add(known.get(name, known[fold(name)]))
    return tuple(name for name in names if name in chosen)
