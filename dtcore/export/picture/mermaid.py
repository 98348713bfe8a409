"""A picture as a Mermaid flowchart, which GitHub, GitLab and many wikis draw."""

import re

from dtcore.export.picture.colours import GREY, WHITE
from dtcore.export.picture.content import Picture
from dtcore.export.picture.lettering import INK, Line

# A label is read as Mermaid, as Markdown and as HTML, so all but harmless signs become entities.
# So does the start of what would be a Markdown list.
_SYNTAX = re.compile(r"[^\w ,%()≤±….=-]|_|\.(?=[^\d ])|^-|^\d(?=\d*[.)] )")
# Mermaid finds formulas, icons, line breaks and its own placeholders even behind entities.
# An invisible word joiner parts them.
_MARKUP = re.compile(r"\$(?=\$)|:(?=fa-)|\\(?=n)|ﬂ(?=°)|¶(?=ß)")


def as_mermaid(picture: Picture) -> str:
    """A flowchart whose nodes are `n` and their numbers."""
    parts = [f"flowchart {'LR' if picture.sideways else 'TB'}"]
    parts += _node("heading", picture.heading, WHITE, "stroke:none")
    parts.append("  heading ~~~ n0")
    for card in picture.cards:
        stroke = f"stroke:{card.paint.outline}" + ",stroke-dasharray:5 3" * card.folded
        parts += _node(f"n{card.node}", card.lines, card.paint.fill, stroke)
    parts += (f"  n{card.parent} --> n{card.node}" for card in picture.cards[1:])
    parts.append("  subgraph Legend")
    for at, (colour, line) in enumerate(picture.legend):
        parts += _node(f"key{at}", [line], WHITE, f"stroke:{colour},stroke-width:6px")
    parts += ["  end", f"  style Legend fill:{WHITE},color:{INK},stroke:{GREY}"]
    return "\n".join(parts)


def _node(name: str, lines: list[Line], fill: str, stroke: str) -> list[str]:
    label = "<br/>".join(map(_text, lines))
    return [f'  {name}("{label}")', f"  style {name} fill:{fill},color:{INK},{stroke}"]


def _text(line: Line) -> str:
    text = _MARKUP.sub("\\g<0>\N{WORD JOINER}", line.text) or "\N{NO-BREAK SPACE}"
    text = _SYNTAX.sub(lambda found: f"#{ord(found[0])};", text)
    return f"<b>{text}</b>" if line.bold else text
