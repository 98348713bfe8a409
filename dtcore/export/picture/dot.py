"""A picture in Graphviz's DOT language, and as the files that Graphviz makes of that."""

import shutil
import subprocess
from html import escape

from dtcore.errors import DtcoreError, OptionError, quote
from dtcore.export.picture.colours import GREY
from dtcore.export.picture.content import Card, Picture
from dtcore.export.picture.lettering import Line

_MOST_CARDS = 2000
_BAR_WIDTH = 100
# Twice a screen's resolution, up to a size in inches that image viewers still open.
_FLAGS = {"png": ["-Gdpi=144", "-Gsize=80,80"], "pdf": []}


def as_dot(picture: Picture) -> str:
    """A directed graph whose nodes are named by their numbers."""
    legend = "    ".join(
        _text(Line("■ ", 16, colour=colour)) + _text(line) for colour, line in picture.legend
    )
    heading = _table([*map(_text, picture.heading), legend, " "])
    parts = [
        "digraph tree {",
        f"  graph [rankdir={'LR' if picture.sideways else 'TB'}, ordering=out, nodesep=0.17, "
        "splines=line, outputorder=edgesfirst, "
        f'pad=0.3, fontname="Arial", labelloc=t, label=<{heading}>];',
        '  node [shape=box, fontname="Arial", margin="0.1,0.06", penwidth=1.5];',
        f'  edge [color="{GREY}", arrowhead=none, '
        f"{'tailport=e, headport=w' if picture.sideways else 'tailport=s, headport=n'}];",
        *map(_node, picture.cards),
        *(f"  {c.parent} -> {c.node} [penwidth={c.flow:.1f}];" for c in picture.cards[1:]),
        "}",
    ]
    return "\n".join(parts)


def rendered(picture: Picture, format: str) -> bytes:
    """A "png" or "pdf" file."""
    program = shutil.which("dot")
    if program is None:
        raise OptionError(
            f"{format.upper()} needs Graphviz, whose program `dot` is not on the PATH. Install it "
            "(apt install graphviz, brew install graphviz), or export svg, which needs nothing."
        )
    if len(picture.cards) > _MOST_CARDS:
        raise OptionError(
            f"This picture has {len(picture.cards):,} nodes, and {format.upper()} takes "
            f"{_MOST_CARDS:,}. Lower --max-depth, or export svg, which has no limit."
        )
    command = [program, f"-T{format}", *_FLAGS[format]]
    done = subprocess.run(command, input=as_dot(picture).encode(), capture_output=True, check=False)
    if done.returncode or not done.stdout:
        said = quote(done.stderr.decode(errors="replace").strip())
        raise DtcoreError(f"Graphviz could not draw the tree: {said}. Export svg instead.")
    return done.stdout


def _node(card: Card) -> str:
    fill, outline, bar = card.paint
    rows = list(map(_text, card.lines))
    if bar:
        rows.append(_bar(bar))
    style = "rounded,filled" + ",dashed" * card.folded
    look = f'style="{style}", fillcolor="{fill}", color="{outline}"'
    return f"  {card.node} [{look}, label=<{_table(rows)}>];"


def _table(rows: list[str]) -> str:
    cells = "".join(f"<tr><td>{row}</td></tr>" for row in rows)
    return f'<table border="0" cellspacing="0" cellpadding="1">{cells}</table>'


def _bar(parts: list[tuple[str, float]]) -> str:
    """A table of fixed size, or Graphviz would spread its cells over the card."""
    size = 'width="{}" height="6" fixedsize="true"'.format
    widths = [(colour, max(1, round(share * _BAR_WIDTH))) for colour, share in parts]
    cells = "".join(f'<td bgcolor="{colour}" {size(width)}></td>' for colour, width in widths)
    whole = size(sum(width for _, width in widths))
    return f'<table border="0" cellspacing="0" cellpadding="0" {whole}><tr>{cells}</tr></table>'


def _text(line: Line) -> str:
    # Graphviz expands \N and the like even in an HTML label, and refuses an empty element.
    text = escape(line.text, quote=False).replace("\\", "\\\\") or " "
    text = f"<b>{text}</b>" if line.bold else text
    return f'<font point-size="{line.size}" color="{line.colour}">{text}</font>'
