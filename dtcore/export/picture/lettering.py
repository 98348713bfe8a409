"""Lines of text, measured and wrapped without a font at hand."""

import re
from functools import cache
from typing import NamedTuple
from unicodedata import category, east_asian_width

from dtcore.export.printable import printable

INK = "#1a1f26"
FAINT_INK = "#363d46"

# A word with its spaces, which are kept with a sign so that "≤ 5" is never parted.
_WORD = re.compile(r"(?:[≤>=±] )?[^ ]+ *| +")
_LONGEST_TEXT = 1000


class Line(NamedTuple):
    """Printable text, and its size in pixels."""

    text: str
    size: int = 13
    bold: bool = False
    colour: str = INK

    @property
    def width(self) -> float:
        return sum(map(_ems, self.text)) * self.size * (1.16 if self.bold else 1)

    @property
    def height(self) -> int:
        return round(self.size * 1.3)


def wrap(line: Line, width: float, most: int) -> list[Line]:
    """Any text as at most so many printable lines. An ellipsis stands for what does not fit."""
    line = line._replace(text=printable(line.text[:_LONGEST_TEXT]))
    if line.width <= width:
        return [line]
    texts, used = [""], 0.0
    for word in _WORD.findall(line.text):
        # A word wider than a line, as a Chinese sentence is, may break anywhere.
        for piece in [word] if line._replace(text=word).width <= width else word:
            if used and used + line._replace(text=piece.rstrip()).width > width:
                texts.append("")
                used = 0
            texts[-1] += piece
            used += line._replace(text=piece).width
    if len(texts) > most:
        texts[most - 1 :] = [texts[most - 1].rstrip()[:-1] + "…"]
    return [line._replace(text=text.strip()) for text in texts]


@cache
def _ems(char: str) -> float:
    """A character's width in Helvetica or a font like it, erring on the wide side."""
    if category(char) in ("Mn", "Me", "Cf"):
        return 0
    if east_asian_width(char) in "WF" or char in "mwMW%@…" or category(char) == "So":
        return 1.02
    if char in " ijlftrI.,:;!|'()[]/-":
        return 0.34
    return 0.76 if char.isupper() else 0.58 if char.isascii() else 0.68
