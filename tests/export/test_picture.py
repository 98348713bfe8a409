import html
import json
import re
import shutil
import subprocess
from dataclasses import replace
from itertools import combinations
from xml.etree import ElementTree

import pytest

from dtcore import Model
from dtcore.errors import OptionError
from dtcore.model.nodes import BLEND
from tests.trees import (
    DAY,
    build,
    categorical,
    chain,
    date,
    leaf,
    loans,
    marked,
    mean,
    numeric,
    random_tree,
    split,
)

needs_graphviz = pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")

YES_NO = categorical("y", "no", "yes")
AWKWARD = ["<b>x</b>", "a&amp;b", 'x"];y', r"\N\G\n" + "\\", "]]>", "#35;`*a*`", "%%{x}%%", "白"]


def svg(tree, **options):
    return ElementTree.fromstring(Model(tree).export("svg", **options))


def texts(element):
    return [text.text.replace("\xa0", " ") for text in element.findall(".//{*}text")]


def cards(tree, **options):
    """Each card's element, by node."""
    groups = svg(tree, **options).findall(".//{*}g[{*}title]")
    return {int(group[0].text.split()[1]): group for group in groups}


def frame(card):
    return [float(card[1].get(name)) for name in ("x", "y", "width", "height")]


def stump(feature, test, target=YES_NO):
    return build(split(feature.name, test, leaf(3, 1), leaf(1, 3)), [feature], target)


def awkward(word):
    return stump(categorical(word, word, "z"), [[word], ["z"]], categorical(word, word, "龥"))


@pytest.mark.parametrize("seed", range(24))
def test_every_node_has_a_card_and_none_overlap(seed):
    tree = random_tree(seed, n_splits=seed)
    frames = list(map(frame, cards(tree, max_depth=99).values()))
    assert len(frames) == tree.n_nodes
    assert all(x >= 0 and y >= 0 for x, y, _, _ in frames)
    for (x, y, width, height), (x2, y2, width2, height2) in combinations(frames, 2):
        assert x + width < x2 or x2 + width2 < x or y + height < y2 or y2 + height2 < y


def test_a_card_gives_its_condition_answer_and_evidence():
    assert texts(cards(loans())[1]) == ["income ≤ 30,000", "yes", "83%, 30 rows"]


def test_colours_follow_the_answer_under_a_cutoff():
    tree = replace(loans(), cutoff=(1, 0.7))
    fills = {node: card[1].get("fill") for node, card in cards(tree).items()}
    assert fills[3] == fills[4] != fills[1]
    assert any("70% up" in text for text in texts(svg(tree)))


def test_higher_values_are_darker():
    low, high = (bytes.fromhex(cards(marked(1.0))[n][1].get("fill")[1:]) for n in (1, 2))
    assert sum(high) < sum(low)


@pytest.mark.parametrize(
    ("feature", "threshold", "shown"),
    [
        (numeric("x"), 42.349999999999994, "x > 42.35"),
        (numeric("x"), 2008.5, "x > 2008.5"),
        (numeric("x"), 1234567.5, "x > 1,234,567.5"),
        (date("x", whole=True), 19_000.5 * DAY, "x after 2022-01-08"),
        (date("x"), 19_000.5 * DAY, "x after 2022-01-08T12:00:00Z"),
    ],
)
def test_thresholds_are_readable(feature, threshold, shown):
    assert " ".join(texts(cards(stump(feature, threshold))[2])[:-2]) == shown


def test_rounding_is_owned_up_to():
    assert "Thresholds are rounded." in texts(svg(stump(numeric("x"), 1 / 3)))
    assert "Thresholds are rounded." not in texts(svg(loans()))


def test_long_chinese_names_and_lists_fit_their_card():
    towns = [f"城市{at}" for at in range(100, 200)]
    card = cards(stump(categorical("区" * 300, *towns), [towns[1:], towns[:1]]))[1]
    said = " ".join(texts(card))
    assert said.count("城市") + int(re.search(r"(\d+) more", said)[1]) == 99
    assert 13 * max(text.count("区") for text in texts(card)) < frame(card)[2] < 200


def test_a_large_tree_is_folded_and_says_how_much():
    said = " ".join(texts(svg(chain(3000))))
    assert "Drawn to depth 10" in said
    assert "2,991 leaves folded" in said


def test_a_root_with_too_many_branches_shows_the_largest():
    codes = [[code] for code in range(100)]
    root = split("c", codes, *(mean(1.0, code + 1) for code in range(100)), fallback=BLEND)
    tree = build(root, [categorical("c", *range(100))], numeric("y"))
    assert list(cards(tree)) == [0, *range(69, 101)]
    assert any("68 smaller ones" in text for text in texts(svg(tree)))


def test_classes_beyond_the_palette_share_a_grey():
    root = split("x", 1.0, leaf(*[1] * 19, 9), leaf(9, *[1] * 19))
    said = texts(svg(build(root, [numeric("x")], categorical("y", *range(100, 120)))))
    assert said[said.index("other classes") - 1] == "119"


def test_depth_is_no_obstacle():
    assert len(cards(chain(3000), max_depth=3000)) == 6001


@pytest.mark.parametrize("word", AWKWARD)
def test_names_stay_text_in_svg_and_mermaid(word):
    assert texts(cards(awkward(word))[1])[-2] == word
    label = re.search(r'^  n1\("(.*)"\)$', Model(awkward(word)).export("mermaid"), re.M)[1]
    answer = re.search("<b>(.*)</b>", label)[1]
    assert not set(re.sub(r"#\d+;", "", answer)) & set('<>&"#;`*\\{')
    assert html.unescape(answer.replace("#", "&#")).replace("\N{WORD JOINER}", "") == word


@pytest.mark.parametrize("word", ["$$", "fa:fa-car", r"C:\new"])
def test_mermaid_finds_no_formula_icon_or_line_break_behind_the_entities(word):
    assert word not in html.unescape(Model(awkward(word)).export("mermaid").replace("#", "&#"))


def test_what_xml_cannot_hold_is_escaped():
    assert texts(cards(awkward("a\0\uffff"))[1])[-2] == r"a\x00\uffff"


@needs_graphviz
@pytest.mark.parametrize("word", AWKWARD)
def test_names_stay_text_in_graphviz(word):
    source = Model(awkward(word)).export("dot").encode()
    done = subprocess.run(["dot", "-Tjson"], input=source, capture_output=True, check=True)
    drawn = json.loads(done.stdout)["objects"]
    assert (len(drawn), done.stderr) == (3, b"")
    assert word in [step.get("text") for step in drawn[1]["_ldraw_"]]


@needs_graphviz
@pytest.mark.parametrize(("format", "start"), [("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_graphviz_draws_every_shape_of_node(format, start):
    for style in ("cart", "c45", "auto"):
        assert Model(random_tree(1, 5, style=style)).export(format).startswith(start)


@needs_graphviz
def test_graphviz_is_not_given_more_than_it_can_draw():
    with pytest.raises(OptionError, match="export svg"):
        Model(chain(1500)).export("png", max_depth=1500)


def test_only_png_and_pdf_need_graphviz(monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert Model(loans())._repr_svg_().startswith("<svg")
    with pytest.raises(OptionError, match="needs Graphviz"):
        Model(loans()).export("pdf")
