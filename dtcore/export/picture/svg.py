"""A picture as SVG. It has no ids or style sheet, so several can share a page."""

from collections.abc import Iterator
from html import escape
from itertools import accumulate
from typing import NamedTuple

from dtcore.export.picture.colours import GREY, WHITE
from dtcore.export.picture.content import Card, Picture
from dtcore.export.picture.layout import centres
from dtcore.export.picture.lettering import Line

_FONTS = "Helvetica, Arial, 'Liberation Sans', 'PingFang SC', 'Noto Sans CJK SC', sans-serif"
_MARGIN = 24
_PADDING = 8
_BAR = 6
_SWATCH = 14
_CARD_GAP = 12
_LEVEL_GAP = 44
_NARROWEST = 96


class _Frame(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    def mirrored(self) -> "_Frame":
        return _Frame(self.y, self.x, self.height, self.width)


def as_svg(picture: Picture) -> str:
    """The heading and the legend, and the tree below them."""
    frames = _frames(picture)
    tree_width = max(frame.x + frame.width for frame in frames.values())
    width = max(tree_width, *(line.width for line in picture.heading))
    legend, top = _legend(picture, width)
    height = top + max(frame.y + frame.height for frame in frames.values())
    page = _Frame(-_MARGIN, -_MARGIN, round(width) + 2 * _MARGIN, round(height) + 2 * _MARGIN)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{page.width}" height="{page.height}" '
        f'viewBox="0 0 {page.width} {page.height}" font-family="{_FONTS}" role="img">',
        f"<title>{escape(picture.heading[0].text)}</title>",
        f'<g transform="translate({_MARGIN} {_MARGIN})">',
        _rect(page, WHITE),
        *_text(picture.heading, 0, 0),
        *legend,
        f'<g transform="translate({(width - tree_width) / 2:.1f} {top})" text-anchor="middle">',
        *(_edge(c, frames[c.parent], frames[c.node], picture.sideways) for c in picture.cards[1:]),
        *("".join(_card(card, frames[card.node])) for card in picture.cards),
        "</g></g></svg>",
    ]
    return "\n".join(parts)


def _frames(picture: Picture) -> dict[int, _Frame]:
    """Each node's place. A sideways tree is laid out from the top down too, and then mirrored."""
    breadth, thickness = {}, {}
    levels = [0.0] * (1 + max(card.depth for card in picture.cards))
    for card in picture.cards:
        width = max(_NARROWEST, *(line.width for line in card.lines)) + 2 * _PADDING
        height = sum(line.height for line in card.lines) + 1.5 * _PADDING
        height += (_BAR + _PADDING / 2) * bool(card.paint.bar)
        size = (height, width) if picture.sideways else (width, height)
        breadth[card.node], thickness[card.node] = size
        levels[card.depth] = max(levels[card.depth], thickness[card.node])
    centre = centres(picture.cards, breadth, _CARD_GAP)
    starts = [0, *accumulate(level + _LEVEL_GAP for level in levels)]
    frames = {}
    for node, _, depth, *_ in picture.cards:
        frame = _Frame(
            centre[node] - breadth[node] / 2, starts[depth], breadth[node], levels[depth]
        )
        frames[node] = frame.mirrored() if picture.sideways else frame
    return frames


def _legend(picture: Picture, width: float) -> tuple[list[str], float]:
    """Swatches in as many rows as they need, and where the tree may start below them."""
    parts, x, top = [], 0.0, sum(line.height for line in picture.heading) + _PADDING
    for colour, line in picture.legend:
        label = _SWATCH + _PADDING / 2
        if x + label + line.width > width:
            x, top = 0, top + _SWATCH + _PADDING
        parts.append(_rect(_Frame(x, top + 1, _SWATCH, _SWATCH), colour, ' rx="3"'))
        parts += _text([line], x + label, top)
        x += label + line.width + 2 * _PADDING
    return parts, top + _SWATCH + _MARGIN


def _edge(card: Card, parent: _Frame, child: _Frame, sideways: bool) -> str:
    if sideways:
        parent, child = parent.mirrored(), child.mirrored()
    start, end = parent.x + parent.width / 2, child.x + child.width / 2
    bend = child.y - _LEVEL_GAP / 2
    points = [(start, parent.y + parent.height), (start, bend), (end, bend), (end, child.y)]
    first, *rest = (f"{y:.1f},{x:.1f}" if sideways else f"{x:.1f},{y:.1f}" for x, y in points)
    stroke = f'fill="none" stroke="{GREY}" stroke-width="{card.flow:.1f}"'
    return f'<path d="M{first} C{" ".join(rest)}" {stroke}/>'


def _card(card: Card, frame: _Frame) -> Iterator[str]:
    fill, outline, bar = card.paint
    dashes = ' stroke-dasharray="5 3"' * card.folded
    yield f"<g><title>Node {card.node}</title>"
    yield _rect(frame, fill, f' rx="6" stroke="{outline}" stroke-width="1.5"{dashes}')
    spare = frame.height - sum(line.height for line in card.lines)
    spare -= (_BAR + _PADDING / 2) * bool(bar)
    yield from _text(card.lines, frame.x + frame.width / 2, frame.y + spare / 2)
    x, y = frame.x + _PADDING, frame.y + frame.height - _PADDING - _BAR
    for colour, share in bar:
        width = share * (frame.width - 2 * _PADDING)
        yield _rect(_Frame(x, y, width, _BAR), colour)
        x += width
    yield "</g>"


def _rect(frame: _Frame, fill: str, more: str = "") -> str:
    place = " ".join(f'{name}="{value:.1f}"' for name, value in frame._asdict().items())
    return f'<rect {place} fill="{fill}"{more}/>'


def _text(lines: list[Line], x: float, top: float) -> Iterator[str]:
    for line in lines:
        style = f'font-size="{line.size}" fill="{line.colour}"' + ' font-weight="bold"' * line.bold
        yield f'<text x="{x:.1f}" y="{top + line.size:.1f}" {style}>{escape(line.text)}</text>'
        top += line.height
