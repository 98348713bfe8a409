"""The ways in which a text file sets its cells apart, each rewritten as standard CSV."""

import re
from functools import cache
from typing import NamedTuple

SPACES = " "
"""As a separator, any run of spaces and tabs."""


class Dialect(NamedTuple):
    """A separator, and whether cells may stand in single quotes as well as in double ones."""

    separator: str
    single_quotes: bool = False

    def standard(self, text: str) -> str:
        """Whole lines with one separator between cells, and only double quotes around them."""
        if self.separator != SPACES and not self.single_quotes:
            return text
        return _pieces(self).sub(_standard, text)


def dialects(separator: str, text: str) -> list[Dialect]:
    """Those with this separator that the text may be in, the likelier first."""
    plain, single = Dialect(separator), Dialect(separator, single_quotes=True)
    is_possible = "'" in text and re.search(_quoted("'", "single", separator), text)
    return [single, plain] if is_possible else [plain]


@cache
def _pieces(dialect: Dialect) -> re.Pattern[str]:
    """What `_standard` rewrites, and the cells in double quotes that it must pass over."""
    separator = dialect.separator
    pieces = [_quoted("'", "single", separator)] if dialect.single_quotes else []
    if separator == SPACES:
        pieces += [_quoted('"', "double", separator), r"(?m:^[ \t]+|[ \t]+$)"]
        pieces += [r"(?P<gap>[ \t]{2,}|\t)"]
    else:
        pieces += [rf'(?P<kept>(?<![^{re.escape(separator)}\n]) *"(?:[^"]|"")*+")']
    return re.compile("|".join(pieces))


def _quoted(mark: str, group: str, separator: str) -> str:
    """A pattern for a whole cell on one line. A quote inside it is doubled or has a backslash."""
    ends = r" \t\n" if separator == SPACES else rf"{re.escape(separator)}\n"
    padding = "" if separator == SPACES else " *"
    inside = rf"(?:\\{mark}|{mark}{mark}|[^{mark}\n])*"
    return rf"(?<![^{ends}]){padding}{mark}(?P<{group}>{inside}){mark}{padding}(?![^{ends}])"


def _standard(piece: re.Match[str]) -> str:
    match piece.lastgroup:
        case "single":
            return '"' + re.sub(r"[\\']'", "'", piece["single"]).replace('"', '""') + '"'
        case "double":
            return '"' + piece["double"].replace('\\"', '""') + '"'
        case "kept":
            return piece[0]
        case "gap":
            return SPACES
    return ""
