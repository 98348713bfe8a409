"""The answer for a row that ID3 or C4.5 sends down several branches.

Its class takes three steps: the row's weight at each node that can answer, the probability of each
class, and `Tree.choose_classes`. The sums round far below the `TIE` that the choice allows.
"""

from dtcore.errors import OptionError
from dtcore.export.sql.conditions import Conditions
from dtcore.export.sql.dialects import Dialect
from dtcore.model.nodes import BLEND, ROOT, TIE, children
from dtcore.model.tree import Tree
from dtcore.model.walk import STAY

MOST_CLASSES = 100
"""Each class is compared with every other."""
DEEPEST = 60
"""A weight has a factor for each node above it."""

_TERMS_PER_SUM = 40  # engines recurse over a sum, so a long one goes in brackets


class Blend:
    """Expressions that hold for any row, blended or not."""

    def __init__(self, tree: Tree, conditions: Conditions, sql: Dialect) -> None:
        if not tree.classes:
            raise _refusal("a blend of numbers would round differently")
        if len(tree.classes) > MOST_CLASSES or tree.depth > DEEPEST:
            raise _refusal(f"a blend is limited to {MOST_CLASSES} classes and a depth of {DEEPEST}")
        ends = _end_weights(tree, conditions, sql)
        if len(ends) > sql.most_blended:
            limit = f"{sql.most_blended:,} leaves for {sql.title}"
            raise _refusal(f"a blend is limited to {limit}, and it has {len(ends):,}")
        self._tree, self._sql = tree, sql
        self._alias = alias = _free_name("weights", tree)
        self._definitions = {f"{alias}{node}": weight for node, weight in ends.items()}
        self._weights = {node: f"{alias}.{alias}{node}" for node in sorted(ends)}

    def prediction(self) -> str:
        tree, sql, odds = self._tree, self._sql, _free_name("odds", self._tree)
        sums = {f"{odds}{at}": self._mass(at) for at in range(len(tree.classes))}
        choice = _choice(tree, [f"{odds}.{name} / {odds}.{odds}_all" for name in sums], sql)
        sums[f"{odds}_all"] = _sum(list(self._weights.values()))
        return self._given_weights(sql.bind(sums, choice, odds))

    def probability(self) -> str:
        """That of the event."""
        assert self._tree.event is not None
        total = _sum(list(self._weights.values()))
        return self._given_weights(f"({self._mass(self._tree.event)}) / ({total})")

    def leaf(self) -> str:
        """The heaviest node that the row ends at, and the first on a tie."""
        sql, top = self._sql, _free_name("heaviest", self._tree)
        arms = (f"  WHEN {w} = {top}.{top} THEN {node}\n" for node, w in self._weights.items())
        heaviest = {top: _greatest(list(self._weights.values()), sql)}
        return self._given_weights(sql.bind(heaviest, f"CASE\n{''.join(arms)}END", top))

    def _mass(self, level: int) -> str:
        """The part of the row that is of one class."""
        sql, values = self._sql, self._tree.stats.value[:, level].tolist()
        terms = [f"{w} * {sql.double(values[n])}" for n, w in self._weights.items() if values[n]]
        return _sum(terms or [sql.double(0.0)])

    def _given_weights(self, body: str) -> str:
        return self._sql.bind(self._definitions, body, self._alias)


def _end_weights(tree: Tree, conditions: Conditions, sql: Dialect) -> dict[int, str]:
    """The part of a row that ends at each node."""
    one, zero = sql.double(1.0), sql.double(0.0)
    ends, pending = {}, [(ROOT, one)]
    for node, weight in pending:
        if not (below := children(tree.nodes, node)):
            ends[node] = weight
            continue
        ways = conditions.ways(node)
        if STAY in ways:
            ends[node] = f"{weight} * CASE WHEN {ways[STAY]} THEN {one} ELSE {zero} END"
        for branch, child in enumerate(below):
            arms = [f"WHEN {ways[branch]} THEN {one}"] if branch in ways else []
            if BLEND in ways and (share := float(tree.nodes.share[child])):
                arms.append(f"WHEN {ways[BLEND]} THEN {sql.double(share)}")
            if arms:
                pending.append((child, f"{weight} * CASE {' '.join(arms)} ELSE {zero} END"))
    return ends


def _choice(tree: Tree, probabilities: list[str], sql: Dialect) -> str:
    rivals = list(zip(probabilities, map(sql.label, tree.classes), strict=True))
    arms = []
    if tree.cutoff is not None and len(rivals) > 1:
        probability, label = rivals.pop(tree.cutoff[0])
        arms.append(f"WHEN {probability} >= {sql.double(tree.cutoff[1] - TIE)} THEN {label}")
    # The first class that no later one beats by more than a tie is the first that ties the best.
    for at, (probability, label) in enumerate(rivals):
        later = [f"{probability} >= {other} - {sql.double(TIE)}" for other, _ in rivals[at + 1 :]]
        arms.append(f"WHEN {' AND '.join(later) or sql.true} THEN {label}")
    return "CASE\n  " + "\n  ".join(arms) + "\nEND"


def _sum(terms: list[str]) -> str:
    starts = range(0, len(terms), _TERMS_PER_SUM)
    return " + ".join(f"({' + '.join(terms[at : at + _TERMS_PER_SUM])})" for at in starts)


def _greatest(terms: list[str], sql: Dialect) -> str:
    """In groups, since SQLite limits a function's arguments."""
    while len(terms) > 1:
        groups = (terms[at : at + _TERMS_PER_SUM] for at in range(0, len(terms), _TERMS_PER_SUM))
        terms = [f"{sql.greatest}({', '.join(g)})" if g[1:] else g[0] for g in groups]
    return terms[0]


def _free_name(name: str, tree: Tree) -> str:
    """A prefix with which no feature's name starts, so that no alias hides a column."""
    while any(feature.name.lower().startswith(name) for feature in tree.features):
        name += "_"
    return name


def _refusal(reason: str) -> OptionError:
    return OptionError(
        f"This tree blends its branches over a missing value. In SQL, {reason}. Train a smaller "
        "tree, or one with --algorithm auto or cart, which can always be exported."
    )
