"""A tree's tests and answers in its users' words, for every export that people read."""

from dtcore.model.features import label_text
from dtcore.model.nodes import PRESENCE
from dtcore.model.tree import Tree


def number(value: float) -> str:
    """An estimate, to about four significant digits."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def condition(tree: Tree, node: int, branch: int) -> str:
    """What is true of the rows that take a branch, such as "income <= 41000"."""
    nodes, split = tree.nodes, tree.nodes.split_start[node]
    feature, threshold = tree.features[nodes.feature[split]], float(nodes.threshold[split])
    listed = slice(nodes.level_start[split], nodes.level_start[split + 1])
    if listed.start < listed.stop:
        levels = nodes.level[listed][nodes.branch[listed] == branch]
        labels = [label_text(feature.categories[level]) for level in levels]
        test = f"= {labels[0]}" if len(labels) == 1 else f"in {{{', '.join(labels)}}}"
    elif threshold == PRESENCE:
        return f"{feature.name} is {'missing' if branch else 'present'}"
    else:
        # In full: any rounding would make the condition false of the values that it passes over.
        test = f"{'>' if branch else '<='} {feature.decode(threshold)}"
    gaps = " or missing" if nodes.learned[node] and nodes.fallback[node] == branch else ""
    return f"{feature.name} {test}{gaps}"


def outcome(tree: Tree, node: int) -> str:
    """What a node answers and on what evidence, such as "repaid (92% of 140 rows)"."""
    value, samples = tree.stats.value[node], round(float(tree.stats.samples[node]))
    rows = "1 row" if samples == 1 else f"{samples:,} rows"
    if not tree.classes:
        return f"{number(value[0])} (± {number(tree.stats.std[node])}, {rows})"
    chosen = tree.choose_classes(value[None])[0]
    evidence = f"{value[chosen]:.0%}, {rows}" if tree.nodes.share[node] else "no rows"
    return f"{label_text(tree.classes[chosen])} ({evidence})"
