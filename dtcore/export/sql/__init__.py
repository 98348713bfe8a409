"""A tree as one SQL expression, which gives the model's own prediction for every row."""

import textwrap

from dtcore.errors import OptionError, quote
from dtcore.export.sql.blends import blended_class
from dtcore.export.sql.cases import case_of
from dtcore.export.sql.columns import read_columns
from dtcore.export.sql.conditions import Conditions
from dtcore.export.sql.dialects import BY_NAME
from dtcore.model.nodes import BLEND
from dtcore.model.tree import Tree

DIALECTS = tuple(BY_NAME)


def as_sql(tree: Tree, dialect: str) -> str:
    """An expression over columns that bear the features' names, after a comment on its limits."""
    if dialect not in BY_NAME:
        raise OptionError(f"There is no SQL dialect {quote(dialect)}. Use {', '.join(DIALECTS)}.")
    sql = BY_NAME[dialect]
    columns = read_columns(tree, sql)
    conditions = Conditions(tree.nodes, columns, sql)
    expression = case_of(tree, conditions, sql)
    if (tree.nodes.fallback == BLEND).any():
        expression = f"coalesce({expression},\n{blended_class(tree, conditions, sql)})"
    note = f"A decision tree's prediction, for {sql.title}. NULL and NaN are missing values."
    if any(column.is_text for column in columns.values()):
        note += f" Categories match whatever their case and outer spaces. {sql.cannot_fold}"
        note += " Such a spelling may count as an unseen category, which is a missing value."
    return "\n".join([*(f"-- {line}" for line in textwrap.wrap(note, 97)), expression])
