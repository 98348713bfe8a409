"""A tree in SQL, which gives the model's own answer for every row."""

import textwrap
from collections.abc import Sequence

from dtcore.errors import OptionError, quote
from dtcore.export.sql.columns import read_columns
from dtcore.export.sql.conditions import Conditions
from dtcore.export.sql.dialects import BY_NAME
from dtcore.export.sql.selection import expression, read_selection
from dtcore.model.tree import Tree

DIALECTS = tuple(BY_NAME)


def as_sql(tree: Tree, dialect: str, select: str | Sequence[str] | None = None) -> str:
    """An expression for the prediction, or else a list of the named columns in `select`.

    It reads columns that bear the features' names, and follows a comment on its limits.
    """
    if dialect not in BY_NAME:
        raise OptionError(f"There is no SQL dialect {quote(dialect)}. Use {', '.join(DIALECTS)}.")
    sql = BY_NAME[dialect]
    columns = read_columns(tree, sql)
    conditions = Conditions(tree.nodes, columns, sql)
    names = ["prediction"] if select is None else read_selection(select)
    parts = [expression(name, tree, conditions, sql) for name in names]
    if select is not None:
        parts = [f"{part} AS {sql.name(name)}" for part, name in zip(parts, names, strict=True)]
    note = f"A decision tree's {', '.join(names)}, for {sql.title}."
    note += " NULL and NaN are missing values."
    if any(column.is_text for column in columns.values()):
        note += f" Categories match whatever their case and outer spaces. {sql.cannot_fold}"
        note += " Such a spelling may count as an unseen category, which is a missing value."
    return "\n".join([*(f"-- {line}" for line in textwrap.wrap(note, 97)), ",\n".join(parts)])
