"""Which column plays which part, by the user's options."""

from collections.abc import Iterator
from typing import NamedTuple

from dtcore.errors import OptionError, quote
from dtcore.model.features import Kind
from dtcore.options import Options
from dtcore.table.source import Source


class Roles(NamedTuple):
    """Columns by their index in the source. `tokens` has what means missing in each."""

    target: int
    weight: int | None
    exposure: int | None
    id: int | None
    group: int | None
    time: int | None
    ignored: set[int]
    kinds: dict[int, Kind]
    tokens: list[tuple[str, ...]]

    @property
    def reserved(self) -> set[int | None]:
        """The columns whose role keeps them from being features."""
        return {self.target, self.weight, self.exposure, self.id, self.group, self.time}


def assign_roles(source: Source, target: str, options: Options) -> Roles:
    """Find every column that the options name, and refuse options that contradict each other."""
    target_at = source.require(target, "to be the target")
    single = {
        role: None if name is None else source.require(name, f"for --{role}")
        for role in ("weight", "exposure", "id", "group", "time")
        for name in [getattr(options, role)]
    }
    named = {
        "--target": {target_at},
        **{f"--{role}": set() if at is None else {at} for role, at in single.items()},
        "--ignore": set(_find_all(source, options.ignore, "for --ignore")),
        "--categorical": set(_find_all(source, options.categorical, "for --categorical")),
        "--numeric": set(_find_all(source, options.numeric, "for --numeric")),
    }
    for first, second in (
        *(("--target", f"--{role}") for role in single),
        ("--target", "--ignore"),
        ("--weight", "--exposure"),
        *((role, "--categorical") for role in ("--weight", "--exposure", "--time")),
        ("--categorical", "--numeric"),
    ):
        if both := named[first] & named[second]:
            raise OptionError(
                f"Column {quote(source.names[min(both)])} is given to both {first} and {second}. "
                "Take it out of one."
            )
    kinds = dict.fromkeys(named["--categorical"], Kind.CATEGORICAL)
    kinds |= dict.fromkeys(named["--numeric"], Kind.NUMERIC)
    tokens = _tokens(source, options.missing)
    return Roles(target_at, **single, ignored=named["--ignore"], kinds=kinds, tokens=tokens)


def _tokens(source: Source, texts: tuple[str, ...]) -> list[tuple[str, ...]]:
    """Each text is COLUMN=TOKEN, or a token for every column. Either may hold equals signs."""
    tokens: list[dict[str, None]] = [{} for _ in source.names]
    for text in texts:
        places, token = range(len(tokens)), text
        cuts = [cut for cut, char in enumerate(text) if char == "=" and cut]
        named = [cut for cut in cuts if source.find(text[:cut]) is not None]
        if named or (cuts and any(map(str.isalnum, text[: cuts[0]]))):
            cut = (named or cuts)[0]
            at = source.require(text[:cut], "for --missing")
            places, token = range(at, at + 1), text[cut + 1 :]
        for at in places:
            tokens[at][token] = None
    return list(map(tuple, tokens))


def _find_all(source: Source, texts: tuple[str, ...], purpose: str) -> Iterator[int]:
    """Each text is a column's name or, failing that, several with commas between."""
    for text in texts:
        names = [text] if source.find(text) is not None else filter(str.strip, text.split(","))
        yield from (source.require(name, purpose) for name in names)
