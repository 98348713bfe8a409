"""The tree as CASE expressions that nest only a few levels, however deep it is.

The way to a node's largest subtree needs no condition and no CASE of its own: that subtree's arms
follow those of its siblings. Any other subtree is at most half the size of its parent, so nesting
grows with the logarithm of the number of leaves.
"""

from dtcore.export.sql.conditions import Conditions
from dtcore.model.nodes import BLEND, ROOT, children, is_leaf, parents
from dtcore.model.tree import Tree
from dtcore.model.walk import STAY

_DEEPEST = 8
"""Below this nesting, arms repeat their conditions with AND. SQLite's parser holds 100 tokens."""


def case_of(tree: Tree, answers: list[str], conditions: Conditions) -> str:
    """The answer of the one node that a row ends at, and NULL for a row that is blended."""
    leaves = is_leaf(tree.nodes)
    if leaves[ROOT]:
        return answers[ROOT]
    sizes = [1] * tree.n_nodes
    for node, parent in reversed(list(enumerate(parents(tree.nodes).tolist()))[1:]):
        sizes[parent] += sizes[node]

    lines = ["CASE"]
    checks = [column.check for column in conditions.columns.values() if column.check]
    lines += [f"  WHEN {stray} THEN {stop}" for stray, stop in checks]
    # Each entry is a finished line, or an answer or a subtree with its nesting and conditions.
    pending: list[str | tuple[int | str, int, tuple[str, ...]]] = ["END", (ROOT, 1, ())]
    while pending:
        if isinstance(entry := pending.pop(), str):
            lines.append(entry)
            continue
        end, nesting, given = entry
        indent = "  " * nesting
        arm = f"{indent}WHEN {' AND '.join(given)} THEN" if given else f"{indent}ELSE"
        if isinstance(end, str) or leaves[end]:
            lines.append(f"{arm} {end if isinstance(end, str) else answers[end]}")
        elif given and nesting < _DEEPEST:
            lines.append(f"{arm} CASE")
            pending += [f"{indent}END", (end, nesting + 1, ())]
        else:
            ways, below = conditions.ways(end), children(tree.nodes, end)
            ends: dict[int, int | str] = {BLEND: "NULL", STAY: answers[end]}
            ends |= dict(enumerate(below))
            largest = max(ways, key=lambda way: (sizes[below[way]] if way >= 0 else 0, way))
            del ways[largest]
            pending.append((ends[largest], nesting, given))
            pending += [(ends[way], nesting, (*given, ways[way])) for way in reversed(ways)]
    return "\n".join(lines)
