"""Trees for tests, made without training: by hand, ready-made, or at random.

build(
    split("income", 30_000, leaf(2, 8), split("housing", [["own"], ["rent"]], ...)),
    [numeric("income"), categorical("housing", "own", "rent")],
    categorical("default", "no", "yes"),
)
"""

import random
from dataclasses import dataclass, field, fields

import numpy as np

from dtcore.model.features import Feature, Kind
from dtcore.model.nodes import BLEND, PRESENCE, Nodes, Stats
from dtcore.model.tree import Provenance, Tree

DAY = 86_400.0


def numeric(name, low=0.0, high=100.0, **more):
    usual = {"low": float(low), "high": float(high), "typical": (low + high) / 2}
    return Feature(name, Kind.NUMERIC, **usual | more)


def date(name, low=18_000 * DAY, high=20_000 * DAY, **more):
    usual = {"low": low, "high": high, "typical": (low + high) / 2}
    return Feature(name, Kind.DATE, **usual | more)


def categorical(name, *labels, **more):
    return Feature(name, Kind.CATEGORICAL, tuple(sorted(labels)), **{"typical": 0.0} | more)


def boolean(name, **more):
    return Feature(name, Kind.BOOLEAN, (False, True), **{"typical": 0.0} | more)


@dataclass
class Rule:
    feature: str
    test: object
    merit: float
    flipped: bool = False


@dataclass
class Node:
    weight: float = 0.0
    counts: tuple = ()
    value: tuple | None = None
    std: float = 0.0
    rules: list = field(default_factory=list)
    children: list = field(default_factory=list)
    fallback: int | None = None
    learned: bool = False


def leaf(*counts, probabilities=None):
    """A classifier's leaf with the weight of each class. All zeros make an empty leaf."""
    return Node(sum(counts), counts, probabilities)


def mean(value, weight=10, std=0.0):
    """A regressor's leaf."""
    return Node(weight, value=(value,), std=std)


def split(feature, test, *children, surrogates=(), fallback=None, learned=False):
    """An inner node. `test` is a threshold, PRESENCE, or a list of categories for each child.

    `fallback` is a branch or BLEND; by default, the heaviest branch.
    """
    if test == PRESENCE:
        fallback, learned = 1, True
    weight = sum(child.weight for child in children)
    counts = tuple(map(sum, zip(*(child.counts for child in children), strict=True)))
    rules = [Rule(feature, test, 0.1), *surrogates]
    node = Node(weight, counts, None, 0.0, rules, list(children), fallback, learned)
    if not counts:
        centre = sum(c.weight * c.value[0] for c in children) / weight
        spread = sum(c.weight * (c.std**2 + (c.value[0] - centre) ** 2) for c in children)
        node.value, node.std = (centre,), (spread / weight) ** 0.5
    return node


def surrogate(feature, test, agreement=0.9, flipped=False):
    return Rule(feature, test, agreement, flipped)


def build(root, features, target, **more):
    """Lay nested nodes out as a Tree. `more` sets its other fields, such as `cutoff`."""
    index = {feature.name: i for i, feature in enumerate(features)}
    found = {name: [] for name in Nodes._fields + Stats._fields}

    def add(**values):
        for name, value in values.items():
            found[name].append(value)

    add(child_start=1, split_start=0, level_start=0)
    queue = [(root, root, None)]
    for node, parent, inherited in queue:
        for rule in node.rules:
            nominal = isinstance(rule.test, list)
            if nominal:
                level_of = features[index[rule.feature]].categories.index
                pairs = [(level_of(c), b) for b, group in enumerate(rule.test) for c in group]
                for level, branch in sorted(pairs):
                    add(level=level, branch=branch)
            add(feature=index[rule.feature], threshold=0 if nominal else rule.test)
            add(flipped=rule.flipped, merit=rule.merit, level_start=len(found["level"]))
        value = node.value or ([c / node.weight for c in node.counts] if node.weight else inherited)
        queue += [(child, node, value) for child in node.children]
        weights = [child.weight for child in node.children] or [0]
        add(child_start=len(queue), split_start=len(found["feature"]), learned=node.learned)
        add(fallback=weights.index(max(weights)) if node.fallback is None else node.fallback)
        add(share=node.weight / parent.weight, samples=node.weight, weight=node.weight)
        add(impurity=max(0, 1 - sum(p * p for p in value)) if node.counts else node.std**2)
        add(counts=node.counts, value=value, std=node.std)

    types = dict.fromkeys(Nodes._fields, np.int32)
    types |= dict.fromkeys(["share", "threshold", "merit"], np.float64)
    types |= dict.fromkeys(["learned", "flipped"], np.bool_)
    nodes = Nodes._make(np.array(found[name], types[name]) for name in Nodes._fields)
    stats = Stats._make(np.array(found[name], np.float64) for name in Stats._fields)
    criterion = "gini" if target.nominal else "squared_error"
    provenance = Provenance("cart", "none", criterion, max(1, round(root.weight)), "0" * 64)
    return Tree(tuple(features), target, nodes, stats, **{"provenance": provenance} | more)


def loans(threshold=30_000.0):
    """A small classifier with a surrogate. Leaves: 1 (yes), 3 (no) and 4 (yes)."""
    housing = split("housing", [["free", "own"], ["rent"]], leaf(45, 5), leaf(8, 12))
    return build(
        split("income", threshold, leaf(5, 25), housing, surrogates=[surrogate("age", 25.5)]),
        [
            numeric("income", 0, 100_000),
            numeric("age", 18, 80, whole=True),
            categorical("housing", "free", "own", "rent"),
        ],
        categorical("default", "no", "yes"),
    )


def rare_event():
    """A classifier whose leaves 1, 3 and 4 rise in risk, and all predict "good". 4 is shrunk."""
    higher = split("debt", 70.0, leaf(12, 375), leaf(10, 40, probabilities=(0.18, 0.82)))
    root = split("debt", 30.0, leaf(2, 998), higher)
    return build(root, [numeric("debt", whole=True)], categorical("loan", "bad", "good"), event=0)


def marked(mark):
    """A regressor on `x` that tells versions apart: `mark` up to 50, and `mark + 0.5` above."""
    return build(split("x", 50.0, mean(mark), mean(mark + 0.5)), [numeric("x")], numeric("y"))


def chain(depth):
    """A regressor on `x` as deep as can be. It predicts x, rounded, from 0 up to `depth`."""
    node = mean(float(depth))
    for step in reversed(range(depth)):
        node = split("x", step + 0.5, mean(float(step)), node)
    return build(node, [numeric("x", 0, depth)], numeric("y", 0, depth))


FEATURES = (
    numeric("x", -5, 5, n_missing=3, decimal_mark=","),
    numeric("count", 0, 20, whole=True, missing_tokens=("-999",)),
    date("opened", whole=True, date_order="dmy"),
    categorical("colour", "blue", "green", "grün", 'light "red"', "red", "白", n_missing=7),
    categorical("code", 1, 2, 3, 10),
    categorical("case", "A", "a", "b", keep_case=True),
    boolean("member"),
)


def random_tree(seed, n_splits=12, *, task=None, style=None, n_surrogates=None):
    """A tree on FEATURES. What is not given is drawn.

    `style` is "cart" (binary, with surrogates), "c45" (multiway, blended, with empty leaves) or
    "auto" (learned sides, presence tests and shrunk probabilities).
    """
    rng = random.Random(seed)
    task = task or rng.choice(["classification", "regression"])
    style = style or rng.choice(["cart", "c45", "auto"])
    target = numeric("y", -50, 50)
    if task == "classification":
        labels = rng.choice([("no", "yes"), ("a", "b", "c"), (0, 1, 7), None])
        target = categorical("y", *labels) if labels else boolean("y")

    def draw_leaf(weight=1):
        if not target.nominal:
            return mean(rng.uniform(-50, 50), weight * rng.randint(1, 30), rng.uniform(0, 5))
        counts = [rng.randint(0, 20) for _ in target.categories]
        counts[rng.randrange(len(counts))] += rng.random() + 1 if style == "c45" else 1
        shrunk = tuple((c + 1) / (sum(counts) + len(counts)) for c in counts)
        return leaf(*(weight * c for c in counts), probabilities=shrunk * (style == "auto"))

    def draw_test(feature, multiway=False):
        if not feature.nominal:
            return rng.uniform(feature.low, feature.high)
        labels = rng.sample(feature.categories, rng.randint(2, len(feature.categories)))
        cut = rng.randrange(1, len(labels))
        return [[label] for label in labels] if multiway else [labels[:cut], labels[cut:]]

    def draw_surrogates(own):
        others = [feature for feature in FEATURES if feature is not own]
        chosen = rng.sample(others, rng.randint(0, 3) if n_surrogates is None else n_surrogates)
        return [
            surrogate(f.name, draw_test(f), 0.95 - rank / 20, not f.nominal and rng.random() < 0.5)
            for rank, f in enumerate(chosen)
        ]

    # Join subtrees from the bottom up, so that each node's statistics follow from its children's.
    pool = [draw_leaf() for _ in range(n_splits + 1)]
    while len(pool) > 1:
        feature = rng.choice(FEATURES)
        test = draw_test(feature, multiway=style == "c45")
        children = [pool.pop(rng.randrange(len(pool))) for _ in range(2)]
        if style == "c45":
            n_more = len(test) - 2 if feature.nominal else 0
            children += [draw_leaf(rng.randint(0, 1)) for _ in range(n_more)]
            rng.shuffle(children)
            how = {"fallback": BLEND}
        elif style == "cart":
            how = {"surrogates": draw_surrogates(feature)}
        else:
            test = PRESENCE if rng.random() < 0.2 else test
            how = {"fallback": rng.randint(0, 1), "learned": True} if rng.random() < 0.7 else {}
        pool.append(split(feature.name, test, *children, **how))
    return build(pool[0], FEATURES, target)


def random_values(tree, n_rows, seed=0, missing=0.2):
    """Encoded rows for a tree, shaped (n_features, n_rows), with NaN for missing."""
    rng = np.random.default_rng(seed)
    values = np.empty((len(tree.features), n_rows))
    for column, feature in zip(values, tree.features, strict=True):
        if feature.nominal:
            column[:] = rng.integers(len(feature.categories), size=n_rows)
        else:
            column[:] = rng.uniform(feature.low, feature.high, n_rows)
            if feature.whole or feature.kind is Kind.DATE:
                unit = DAY if feature.kind is Kind.DATE else 1
                column[:] = np.round(column / unit) * unit
    values[rng.random(values.shape) < missing] = np.nan
    return values


def as_rows(tree, values):
    """Encoded rows as callers send them: a dict for each, with None for missing."""
    return [
        {f.name: None if v != v else f.decode(v) for f, v in zip(tree.features, row, strict=True)}
        for row in values.T.tolist()
    ]


def assert_same_tree(found, expected):
    """Every field is equal, and every array down to its type, shape and bits."""
    for name in (f.name for f in fields(Tree)):
        ours, theirs = getattr(found, name), getattr(expected, name)
        if isinstance(theirs, Nodes | Stats):
            for part, a, b in zip(theirs._fields, ours, theirs, strict=True):
                assert (a.dtype, a.shape, a.tobytes()) == (b.dtype, b.shape, b.tobytes()), part
        elif isinstance(theirs, np.ndarray):
            assert np.array_equal(ours, theirs), name
        else:
            assert repr(ours) == repr(theirs), name
