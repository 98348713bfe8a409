"""What a picture of a tree shows, whatever draws it: a card for each node, a legend and notes."""

from typing import NamedTuple

import numpy as np

from dtcore.errors import counted
from dtcore.export.outline import Entry, outline
from dtcore.export.picture.captions import caption, is_rounded
from dtcore.export.picture.colours import GREY, WHITE, Paint, colours_for
from dtcore.export.picture.lettering import FAINT_INK, Line, wrap
from dtcore.export.verdicts import Verdicts
from dtcore.model.features import label_text
from dtcore.model.nodes import ROOT, children, is_leaf, layers, parents
from dtcore.model.tree import Tree

# What a picture holds unless a depth is asked for. An end is a card with nothing drawn below it.
_MOST_ENDS = 32
_MOST_LEVELS = 10
_MOST_ENDS_ABREAST = 10

# Of text, in pixels. Cards that stand one above another are wide and low.
_NARROW, _WIDE, _HEADING_WIDTH = 170, 260, 640


class Card(NamedTuple):
    """A node: the condition that leads to it, its answer and the evidence."""

    node: int
    parent: int
    depth: int
    lines: list[Line]
    paint: Paint
    folded: bool
    flow: float  # the width of the line to it, which grows with its rows


class Picture(NamedTuple):
    """Every text in it is printable."""

    heading: list[Line]
    legend: list[tuple[str, Line]]
    cards: list[Card]  # depth first
    sideways: bool  # the root is at the left, as too many cards would stand abreast


def picture(tree: Tree, max_depth: int | None) -> Picture:
    """The picture down to `max_depth`, or else of as much as can be read on a page."""
    depth = _legible_depth(tree) if max_depth is None else max_depth
    crowded_out = _crowded_out(tree) if max_depth is None else set()
    entries = [entry for entry in outline(tree, depth) if entry.node not in crowded_out]
    ends = [entry.node for entry in entries if not entry.expanded]
    verdicts = Verdicts(tree)
    colours = colours_for(tree, ends, by_rate=verdicts.by_rate)
    n_leaves = _leaves_below(tree)
    sideways = len(ends) > _MOST_ENDS_ABREAST
    width = _WIDE if sideways else _NARROW
    cards = [
        _card(tree, verdicts, e, colours.paint(e.node), n_leaves[e.node], width) for e in entries
    ]
    heading = wrap(Line(f"Predicting {tree.target.name}", 20, bold=True), _HEADING_WIDTH, 2)
    for note in _notes(tree, verdicts, entries, depth, len(crowded_out)):
        heading += wrap(Line(note, 12, colour=FAINT_INK), _HEADING_WIDTH, 3)
    legend = [(colour, wrap(Line(text), _NARROW, 1)[0]) for colour, text in colours.legend]
    return Picture(heading, legend, cards, sideways)


def _legible_depth(tree: Tree) -> int:
    """The deepest level, and at least the first, at which the picture has few enough ends."""
    leaves = is_leaf(tree.nodes)
    levels = layers(tree.nodes)[: _MOST_LEVELS + 1]
    n_ends = [leaves[: level.start].sum() + level.stop - level.start for level in levels]
    return max(1, int(np.searchsorted(n_ends, _MOST_ENDS, side="right")) - 1)


def _crowded_out(tree: Tree) -> set[int]:
    """The smallest branches of a root that has too many, which no depth limit would help."""
    by_size = sorted(children(tree.nodes, ROOT), key=lambda child: -tree.stats.samples[child])
    return set(by_size[_MOST_ENDS:])


def _leaves_below(tree: Tree) -> list[int]:
    counts: list[int] = is_leaf(tree.nodes).astype(int).tolist()
    parent = parents(tree.nodes).tolist()
    for node in range(tree.n_nodes - 1, ROOT, -1):
        counts[parent[node]] += counts[node]
    return counts


def _card(
    tree: Tree, verdicts: Verdicts, entry: Entry, paint: Paint, n_leaves: int, width: int
) -> Card:
    """Only the ends are coloured and name their answer in bold, so the eye goes to them."""
    if not tree.nodes.share[entry.node]:
        paint = paint._replace(bar=[])
    lines = caption(*entry.test, width) if entry.test else [Line("All rows")]
    if entry.expanded:
        paint = paint._replace(fill=WHITE, outline=GREY)
    lines += _verdict(tree, verdicts, entry, n_leaves, width)
    samples = tree.stats.samples
    flow = 1 + 6 * float(samples[entry.node] / (samples[ROOT] or 1))
    return Card(entry.node, entry.parent, entry.depth, lines, paint, entry.folded, flow)


def _verdict(tree: Tree, verdicts: Verdicts, entry: Entry, n_leaves: int, width: int) -> list[Line]:
    """A card's lines below its condition. For a rare event the rate leads, and not the class."""
    answer, evidence = verdicts.answer(entry.node), verdicts.evidence(entry.node)
    if entry.folded:
        evidence[-1] += f", {n_leaves:,}\N{NO-BREAK SPACE}leaves\N{NO-BREAK SPACE}folded"
    lead: list[Line]
    if entry.expanded and tree.event is not None:
        lead, notes = [], evidence[:1]
    elif entry.expanded:
        lead, notes = [], [answer, *evidence] if evidence[1:] else [verdicts.line(entry.node)]
    elif tree.exposure is not None:
        lead, notes = wrap(Line(answer, 13, bold=True), _WIDE, 3), evidence
    elif verdicts.by_rate:
        lead = wrap(Line(evidence[0], 13, bold=True), _WIDE, 3)
        notes = [*evidence[1:], f"predicts {answer}"]
    else:
        lead, notes = wrap(Line(answer, 15, bold=True), width, 3), evidence
    return lead + [line for n in notes for line in wrap(Line(n, 11, colour=FAINT_INK), width, 4)]


def _notes(
    tree: Tree, verdicts: Verdicts, entries: list[Entry], depth: int, n_crowded_out: int
) -> list[str]:
    notes = [
        f"{counted(tree.n_leaves, 'leaf', 'leaves')}, depth {tree.depth:,}. "
        f"Each card gives {verdicts.key()}."
    ]
    if tree.cutoff is not None:
        chosen, least = tree.cutoff
        label = label_text(tree.classes[chosen])
        notes.append(f"From a probability of {100 * least:g}% up, the answer is {label}.")
    if any(entry.folded for entry in entries):
        notes.append(f"Drawn to depth {depth:,}: each dashed card sums up the branches below it.")
    if n_crowded_out:
        left_out = counted(n_crowded_out, "smaller one")
        notes.append(f"The {_MOST_ENDS} largest branches are drawn, and {left_out} left out.")
    if any(entry.test and is_rounded(*entry.test) for entry in entries):
        notes.append("Thresholds are rounded.")
    return notes
