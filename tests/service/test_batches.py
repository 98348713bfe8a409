"""The short cut for plain rows gives what the walk gives, row by row."""

import random
from dataclasses import replace

import numpy as np
import orjson
import pytest

from dtcore.model.answers import decide
from dtcore.model.block_walk import LEFT_OVER, BlockWalk
from dtcore.model.blocks import BlockReader, as_json
from dtcore.model.rows import RowReader
from dtcore.store import Version
from dtserve.observers import Answered
from dtserve.prediction import Columns, predict
from dtserve.schemas import Query
from dtserve.served import Served
from tests import trees

ODD = [
    None,
    True,
    False,
    0,
    1,
    1.0,
    -0.0,
    3,
    -999,
    2**53 + 1,
    1e300,
    500,
    "1970-01-01",
    "",
    "3",
    " RED ",
    "100%b",
]
ODD += ["a", "2020-02-30", "2020-02-03T04:05:06+01:00", ",\n  ", [], {}]


def rough_rows(tree, n_rows, seed):
    """Mostly plain rows, among others that are wrong or unusual in every way."""
    rng = random.Random(seed)
    rows = trees.as_rows(tree, trees.random_values(tree, n_rows, seed, missing=0.03))
    for index in rng.sample(range(n_rows), n_rows // 2):
        row, name = rows[index], rng.choice(tree.features).name
        others = {key: value for key, value in row.items() if key != name}
        changes = [others, others | {name.upper(): row[name]}, row | {"more": 1}, list(row), None]
        rows[index] = rng.choice([*changes, *(row | {name: cell} for cell in ODD)])
    return rows


def serving(tree, strict=False):
    return Served("tree", Version(number=1, sha256="", tree=tree), strict=strict)


def run(served, rows, **options):
    request = Answered(served, "id", Query(instances=[], partial=True, **options), rows, "live")
    parts = predict(request)
    return request, [text for part in parts for text in part.texts(served, request.query.explain)]


@pytest.mark.parametrize("seed", range(36))
def test_a_batch_is_answered_as_its_rows_are_alone(seed):
    served = serving(trees.random_tree(seed, n_splits=seed))
    rows = rough_rows(served.tree, 220, seed)
    options = {"unseen": ("reject", "missing")[seed % 2], "explain": seed % 5 > 0}
    served.rows_per_part = 70
    together, texts = run(served, rows, **options)
    served.rows_per_part = 1
    singly, expected = run(served, rows, **options)

    assert texts == expected
    assert len(together.alone) < len(singly.alone) == singly.n_answered
    assert (together.leaves(), together.predictions()) == (singly.leaves(), singly.predictions())
    for name in ("surprises", "refused"):
        assert getattr(together, name) == getattr(singly, name)


@pytest.mark.parametrize("seed", range(24))
@pytest.mark.parametrize("strict", [False, True])
def test_rows_that_share_other_keys_are_answered_as_they_are_alone(seed, strict):
    served = serving(trees.random_tree(seed, n_splits=seed), strict)
    more = [{}, {"id%b": 7}, {"id": 7, "note": None}][seed % 3]
    spell = str.upper if seed % 2 or not more else str

    def respelt(row):
        return {spell(key): cell for key, cell in row.items()} | more if type(row) is dict else row

    plain = trees.as_rows(served.tree, trees.random_values(served.tree, 40, seed, missing=0))
    rows = [*map(respelt, plain[:20] + rough_rows(served.tree, 80, seed))]
    rows += [*plain[:5], dict(reversed(rows[0].items())), list(rows[0]), *map(respelt, plain[20:])]
    together, texts = run(served, rows, explain=seed % 5 > 0)
    served.rows_per_part = 1
    singly, expected = run(served, rows, explain=seed % 5 > 0)

    assert texts == expected
    assert together.warnings() == singly.warnings()
    assert len(together.alone) < len(singly.alone) or (strict and more)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("explain", [False, True])
def test_rows_with_gaps_take_the_short_cut(seed, dtype, explain):
    tree = trees.random_tree(seed, 40, style=("cart", "auto")[seed % 2])
    tree = replace(tree, features=tuple(replace(each, n_missing=1) for each in tree.features))
    rows = trees.as_rows(tree, trees.random_values(tree, 300, seed, missing=0.4))
    cells = [[row.get(each.name) for row in rows] for each in tree.features]
    cells = [
        np.array(column, dtype) if each.kind == "numeric" else column
        for each, column in zip(tree.features, cells, strict=True)
    ]
    sent = Columns([each.name for each in tree.features], cells)
    request, texts = run(serving(tree), sent, explain=explain)
    assert all(row.warnings for row in request.alone.values())
    expected = [decide(tree, row) for row in sent.rows(list(range(300)))]
    if not explain:
        for answer in expected:
            del answer["path"]
    assert list(map(orjson.loads, texts)) == expected


def test_what_observers_are_told():
    row = {"income": 40_000, "age": 30, "housing": "own"}
    rows = [row] * 30 + [{}, row | {"income": None}, row | {"housing": "boat"}]
    request, texts = run(serving(trees.loans()), rows, unseen="missing")
    answers = [orjson.loads(texts[index]) for index in request.indices()]

    assert request.indices() == [*range(30), 31, 32]
    assert request.leaves() == [answer["leaf"] for answer in answers]
    assert request.predictions() == [answer["prediction"] for answer in answers]
    assert request.surprises == {("unexpected_nulls", "income"): 1}


def test_names_and_categories_stay_text_in_a_template():
    labels = ("%b", "%s\0", 'a",\n  "b')
    root = trees.split("5%", [labels[:1], labels[1:]], trees.mean(1), trees.mean(2))
    tree = trees.build(root, [trees.categorical("5%", *labels)], trees.numeric("y"))
    rows = [{"5%": label} for label in labels] * 10
    request, texts = run(serving(tree), rows)
    assert not request.alone
    assert list(map(orjson.loads, texts)) == [decide(tree, row) for row in rows]


def test_names_and_categories_stay_text_in_a_surrogate():
    labels = ("%b", '\0,"via":"value"')
    stand_in = trees.surrogate("5%", [labels[:1], labels[1:]])
    root = trees.split("x", 0.5, trees.mean(1), trees.mean(2), surrogates=[stand_in])
    features = [trees.numeric("x", n_missing=1), trees.categorical("5%", *labels)]
    tree = trees.build(root, features, trees.numeric("y"))
    rows = [{"x": None, "5%": label} for label in labels] * 15
    request, texts = run(serving(tree), rows)
    assert not request.alone
    assert list(map(orjson.loads, texts)) == [decide(tree, row) for row in rows]
    assert all(b'"via":"surrogate"' in text for text in texts)


def test_a_deep_tree():
    request, _ = run(serving(trees.chain(300)), [{"x": x} for x in range(301)], explain=False)
    assert request.predictions() == list(range(301))


@pytest.mark.parametrize("as_sheet", [list, np.array])
def test_float32_is_read_as_its_shortest_decimal(as_sheet):
    root = trees.split("x", 0.1, trees.mean(1), trees.mean(2))
    tree = trees.build(root, [trees.numeric("x")], trees.numeric("y"))
    request, texts = run(serving(tree), Columns(["x"], as_sheet([np.full(30, 0.1, np.float32)])))
    assert list(map(orjson.loads, texts)) == [decide(tree, {"x": 0.1})] * 30
    assert request.sent[-1] == {"x": 0.1}


@pytest.mark.parametrize("threshold", [0.1, 0.3, -0.7, 0, 1e-46, 1 / 3, 0.10000000149, 2**24 + 1])
def test_float32_beside_a_threshold(threshold):
    root = trees.split("x", float(threshold), trees.mean(1), trees.mean(2))
    tree = trees.build(root, [trees.numeric("x", -1e8, 1e8)], trees.numeric("y"))
    nearest = np.float32(threshold)
    cells = np.array([np.nextafter(nearest, -np.inf), nearest, np.nextafter(nearest, np.inf)])
    decimals = [float(str(cell)) for cell in cells]
    ends = BlockWalk(tree).ends(BlockReader(RowReader(tree)).read([cells]))

    assert as_json(cells) == decimals
    assert LEFT_OVER not in ends
    assert ends.tolist() == [1 if decimal <= threshold else 2 for decimal in decimals]
