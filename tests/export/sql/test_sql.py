"""Exported SQL, run by real engines, against the model's own predictions."""

import math
import random
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pytest

import dtcore
from dtcore.errors import OptionError
from dtcore.export.sql import DIALECTS, as_sql
from dtcore.model.features import Feature, Kind
from dtcore.model.nodes import BLEND
from dtcore.route import answer
from tests import trees
from tests.tables import public_table, random_table
from tests.trees import build, categorical, leaf, mean, numeric, split

DOUBLE = "DOUBLE PRECISION"
TYPES = {float: DOUBLE, int: "BIGINT", str: "TEXT", bool: "BOOLEAN", date: "DATE"}
GAP = -1.0
AWKWARD = ["it's", 'a "b"', "back\\slash`", "50% -- /* x", "年龄; DROP", "select", "a.b\n?"]
STAND_INS = [
    trees.date("at", whole=True, missing_tokens=("1900-01-01", "never")),
    categorical("c", "Straße", "a\tb", "οδος", "same", "Same"),
]


def typed(columns):
    return {
        name: (TYPES[next((type(c) for c in cells if c is not None), float)], cells)
        for name, cells in columns.items()
    }


def run(engine, tree, table):
    return engine.run(as_sql(tree, engine.dialect), table)


def assert_as_walk(engine, tree, values):
    columns = {}
    for feature, column in zip(tree.features, values.tolist(), strict=True):
        cells = [None if v != v else feature.decode(v) if feature.nominal else v for v in column]
        if feature.kind is Kind.DATE:
            cells = [c and datetime.fromtimestamp(c, UTC).date() for c in cells]
        columns[feature.name] = cells
    expected = answer(tree, values, values.shape[1]).predictions().tolist()
    assert run(engine, tree, typed(columns)) == expected


def stump(feature, test):
    """Predicts 0 and 1 on the two sides of a test, and GAP for a missing value."""
    sides = split(feature.name, test, mean(0.0), mean(1.0))
    return build(split(feature.name, trees.PRESENCE, sides, mean(GAP)), [feature], numeric("y"))


def balanced(depth, surrogates=()):
    nodes = [(at, mean(float(at))) for at in range(2**depth)]
    while len(nodes) > 1:
        pairs = zip(nodes[::2], nodes[1::2], strict=True)
        nodes = [
            (a, split("x", b - 0.5, low, high, surrogates=surrogates))
            for (a, low), (b, high) in pairs
        ]
    return build(nodes[0][1], [numeric("x", 0, 2**depth), *STAND_INS], numeric("y"))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("style", ["cart", "auto", "c45"])
def test_random_trees_answer_as_the_walk(engine, style, seed):
    tree = trees.random_tree(seed, style=style, task="classification" if style == "c45" else None)
    if tree.classes and seed % 2:
        tree = replace(tree, cutoff=(1, 0.4))
    assert_as_walk(engine, tree, trees.random_values(tree, 300, seed))


@pytest.mark.parametrize(
    ("seed", "algorithm", "n_classes"),
    [(0, "auto", 3), (1, "auto", 0), (2, "cart", 0), (3, "c45", 3), (4, "id3", 2)],
)
def test_tables_with_gaps_and_awkward_names(engine, seed, algorithm, n_classes):
    def awkward(table):
        spell = {f"L{level:02}": text + "${x}" for level, text in enumerate(AWKWARD)}
        columns = [[spell.get(cell, cell) for cell in cells] for cells in table.values()]
        return dict(zip([*AWKWARD, "y"], columns, strict=True))

    table = awkward(random_table(seed, 150, n_classes=n_classes))
    limit = {} if algorithm == "auto" else {"max_depth": 3}
    model = dtcore.train(table, "y", algorithm=algorithm, **limit)
    assert model.n_leaves > 2
    rows = awkward(random_table(seed + 5, 200, gaps=0.3, n_levels=6))
    rows = {name: table[name] + rows[name] for name in AWKWARD}
    assert run(engine, model.tree, typed(rows)) == model.predict(rows).tolist()


def test_a_public_table_with_a_thousand_leaves(engine, shared):
    frame, target, options = public_table(shared, "letter")
    model = dtcore.train(frame[:8000], target, algorithm="cart", prune="none", **options)
    assert model.n_leaves > 1000
    assert_as_walk(engine, model.tree, trees.random_values(model.tree, 500, missing=0.1))


@pytest.mark.parametrize(("make", "size"), [(trees.chain, 2999), (balanced, 10)])
def test_deep_and_wide_trees(engine, make, size):
    tree = make(size)
    assert len(as_sql(tree, engine.dialect)) < 250 * tree.n_leaves
    assert_as_walk(engine, tree, trees.random_values(tree, 300))


def test_the_deepest_conditions_leave_sqlite_room_for_a_query_around_them():
    rules = [trees.surrogate("at", 1.6e9 + 0.1), trees.surrogate("c", [["a\tb"], ["Straße"]])]
    expression = as_sql(balanced(9, rules), "sqlite")
    query = f"""
        WITH t(x, at, c) AS (VALUES (NULL, 'never', 'STRASSE'), (NULL, '2001-01-01', NULL)),
        scored AS (SELECT * FROM (SELECT round({expression}) FROM t)) SELECT * FROM scored"""
    with closing(sqlite3.connect(":memory:")) as connection:
        assert connection.execute(query).fetchall() == [(511,), (0,)]


def test_thresholds_and_predictions_are_exact_to_the_last_bit(engine):
    rng = random.Random(0)
    cuts = [0.15000000000000002, 0.9999999999999999, 0.1, 0.0, 5e-324, 1e-9, 1e22, 2.0**53, 1e308]
    cuts += [rng.uniform(-1, 1) * 10.0 ** rng.randint(-300, 300) for _ in range(60)]
    node = mean(0.5)
    for cut in sorted(cuts, reverse=True):
        node = trees.Node(20, value=(0.0,), children=[mean(cut), node])
        node.rules = [trees.Rule("x", cut, 0.1)]
    near = [math.nextafter(cut, to) for cut in cuts for to in (-math.inf, cut, math.inf)]
    tree = build(node, [numeric("x")], numeric("y"))
    assert_as_walk(engine, tree, np.array([[*near, math.inf, -math.inf]]))


@pytest.mark.parametrize(
    ("kind", "threshold", "cells", "expected"),
    [
        (DOUBLE, 2.5, [2.5, 3.0, math.nan, None, -999.0], [0, 1, GAP, GAP, GAP]),
        ("BIGINT", 2.0**53, [2**53 + 1, 2**53 + 2, -999], [0, 1, GAP]),
        ("REAL", 0.1, [0.1, 0.10000001], [0, 1]),
        ("DECIMAL(9, 2)", 0.3, [Decimal("0.30"), Decimal("0.31")], [0, 1]),
        ("TEXT", 9.5, ["9", "10", " Unknown", "-999.0", None], [0, 1, GAP, GAP, GAP]),
    ],
)
def test_numbers_of_every_type_and_missing_tokens(engine, kind, threshold, cells, expected):
    tree = stump(numeric("x", missing_tokens=("-999", "unknown")), threshold)
    if engine.dialect == "sqlite":
        cells = [float(cell) if isinstance(cell, Decimal) else cell for cell in cells]
    assert run(engine, tree, {"x": (kind, cells)}) == expected


def test_text_among_numbers_stops_the_query(engine):
    with pytest.raises(Exception, match=r"not a plain number|invalid input syntax"):
        run(engine, stump(numeric("x"), 2.5), {"x": ("TEXT", ["1", "1,5"])})


def test_an_absent_column_stops_the_query(engine):
    with pytest.raises(Exception, match="colour"):
        run(engine, stump(categorical("colour", "a", "b"), [["a"], ["b"]]), typed({"x": [1]}))


def test_times_are_utc_to_the_microsecond(engine):
    cut = datetime(2024, 3, 31, 12, tzinfo=UTC)
    tree = stump(trees.date("at"), cut.timestamp())
    moments = [cut + timedelta(microseconds=step) for step in (-1, 0, 1)]
    naive = [moment.replace(tzinfo=None) for moment in moments]
    zoned = [moment.astimezone(timezone(timedelta(hours=5.5))) for moment in moments]
    columns = [("TIMESTAMP", naive), ("TIMESTAMPTZ", zoned)]
    if engine.dialect != "postgres":
        columns += [("TEXT", [moment.isoformat() for moment in cells]) for _, cells in columns]
    for kind, cells in columns:
        assert run(engine, tree, {"at": (kind, [*cells, None])}) == [0, 0, 1, GAP]


@pytest.mark.parametrize("keep_case", [False, True])
def test_categories_follow_the_spelling_rule(engine, keep_case):
    left = ["Grün", "Straße", "İzmir", "ΟΔΟΣ", "ｆｕｌｌ", "a\tb", "same"]
    right = ["Москва", "izmir", "I", "白", "Same", "same "]
    feature = categorical("c", *left, *right, keep_case=keep_case)
    cells = [
        spelled
        for label in [*left, *right, "unseen", "", "full", "Gru\u0308n", "strasse"]
        for spelled in (label, label.upper(), label.lower(), f"\u3000 {label}\t\xa0")
    ]
    levels = map(feature.level_of, cells)
    expected = [GAP if at is None else feature.categories[at] in right for at in levels]
    assert run(engine, stump(feature, [left, right]), typed({"c": cells})) == expected


@pytest.mark.parametrize(
    ("labels", "cells"),
    [
        ((3, 10**7), [3, 10**7, 4]),
        ((3, 10**7), [3.0, 1e7, 3.5]),
        ((3, 10), ["3", "10.0", "4"]),
        ((2**60, 2**60 + 1), [2**60, 2**60 + 1, 2**60 + 2]),
        (("1", "2"), [1, 2, 3]),
        ((False, True), [0, 1, 2]),
        ((False, True), ["FALSE", " true", "maybe"]),
    ],
)
def test_categories_in_a_column_of_another_type(engine, labels, cells):
    feature = trees.boolean("c") if labels[0] is False else categorical("c", *labels)
    tree = stump(feature, [[label] for label in labels])
    assert run(engine, tree, typed({"c": cells})) == [0, 1, GAP]


@pytest.mark.parametrize("labels", [("1", "x\x1b'\\"), (-1, 2**40), (0.1, 2.0), (False, True)])
def test_labels_keep_their_type(engine, labels):
    tree = build(split("x", 0.5, leaf(1, 0), leaf(0, 1)), [numeric("x")], categorical("y", *labels))
    found = run(engine, tree, typed({"x": [0, 1]}))
    assert found == list(labels)
    assert type(found[0]) is type(labels[0]) or (engine.dialect, labels[0]) == ("sqlite", False)


def test_a_tree_without_splits_is_a_constant(engine):
    tree = build(mean(0.1), [numeric("x")], numeric("y"))
    assert run(engine, tree, typed({"x": [1.0, None]})) == [0.1, 0.1]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_comment_says_what_the_dialect_cannot_fold(dialect):
    comment = as_sql(trees.loans(), dialect).partition("CASE")[0]
    assert "cannot" in comment
    assert all(line.startswith("-- ") for line in comment.splitlines())


def test_what_cannot_be_exact_is_refused_with_the_way_out():
    deep = leaf(1, 0)
    for step in range(100):
        deep = split("x", -float(step), deep, leaf(0, 1), fallback=BLEND)
    twins = replace(trees.marked(1), features=(numeric("x"), numeric("X")))
    for tree, dialect, way_out in [
        (build(deep, [numeric("x")], trees.boolean("y")), "sqlite", "--algorithm auto"),
        (trees.random_tree(0, style="c45", task="regression"), "duckdb", "--algorithm auto"),
        (trees.random_tree(0, 150, style="c45", task="classification"), "spark", "100 leaves"),
        (twins, "sqlite", "Rename"),
        (stump(numeric("${x}"), 1.0), "spark", "Rename"),
        (stump(categorical("c", "a", "\0"), [["a"], ["\0"]]), "postgres", "Remove"),
        (twins, "oracle", "sqlite, duckdb"),
    ]:
        with pytest.raises(OptionError, match=way_out):
            as_sql(tree, dialect)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("style", ["cart", "auto", "c45"])
def test_selected_columns_are_those_of_the_walk(engine, style, seed):
    tree = replace(trees.random_tree(seed, style=style, task="classification"), event=1)
    assert_selection_as_walk(engine, tree, trees.random_values(tree, 150, seed))


def test_the_heaviest_of_many_equal_leaves_is_the_first(engine):
    towns = categorical("town", *(f"t{n:03}" for n in range(161)))
    leaves = [leaf(n % 3, 4 - n % 3 + (n in (90, 130))) for n in range(161)]
    root = split("town", [[town] for town in towns.categories], *leaves, fallback=BLEND)
    tree = build(root, [towns], categorical("y", "a", "b"), event=1)
    if engine.dialect != "spark":  # which takes fewer leaves
        assert_selection_as_walk(engine, tree, np.array([[np.nan, 7.0]]))


def assert_selection_as_walk(engine, tree, values):
    model, rows = dtcore.Model(tree), trees.as_rows(tree, values)
    table = {f.name: [row[f.name] for row in rows] for f in tree.features}
    if "opened" in table:
        table["opened"] = [day and date.fromisoformat(day) for day in table["opened"]]
    listing = model.export("sql", dialect=engine.dialect, select="leaf, probability,prediction")
    found = engine.select(listing, ["leaf", "probability", "prediction"], typed(table))
    for (node, probability, prediction), row in zip(found, rows, strict=True):
        walked = model.decide(row)
        assert (node, prediction) == (walked["leaf"], walked["prediction"])
        assert probability == pytest.approx([*walked["probabilities"].values()][1], abs=1e-14)


@pytest.mark.parametrize(
    ("tree", "select", "reason"),
    [
        (trees.loans(), "action", "no policy"),
        (trees.loans(), ["probability"], "--event"),
        (trees.marked(1), "probability", "regression"),
        (trees.loans(), "leaf,predicton", "Did you mean 'prediction'"),
        (trees.loans(), "leaf,leaf", "twice"),
        (trees.loans(), [], "one or more"),
    ],
)
def test_a_column_that_the_model_lacks_is_refused(tree, select, reason):
    with pytest.raises(OptionError, match=reason):
        dtcore.Model(tree).export("sql", select=select)


def test_times_of_day_are_ordered(engine):
    tree = stump(Feature("at", Kind.TIME), 12.5 * 3600)
    cells = {"9:07": 0, "12:30:00": 0, "12:30:00.5": 1, "12:45 AM": 0, "12:45 PM": 1, "1:05pm": 1}
    cells |= {"25:10": 1, None: GAP}
    assert run(engine, tree, {"at": ("TEXT", list(cells))}) == list(cells.values())
    with pytest.raises(Exception, match=r"not a time|invalid input"):
        run(engine, tree, {"at": ("TEXT", ["12345"])})
