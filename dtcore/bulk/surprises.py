"""What rows to predict hold that training never saw."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress

import numpy as np

from dtcore.errors import counted, quote
from dtcore.model.features import Feature, Kind
from dtcore.model.float32 import widen
from dtcore.model.nodes import Flags, Floats
from dtcore.model.tree import Tree
from dtcore.table.rows import Rows

_SAMPLE_ROWS = 200


class Surprises:
    """Counts them over one batch after another.

    Attributes:
        n_unseen: The rows with any category that training never saw.
        unseen_by_feature: The same for each feature.
    """

    def __init__(self, tree: Tree) -> None:
        self.n_unseen = 0
        self.unseen_by_feature = Counter[str]()
        self._tree = tree
        self._out_of_range: list[Feature] | None = None

    def add(self, rows: Rows) -> Flags:
        """Returns which rows hold an unseen category."""
        if self._out_of_range is None and rows.n_rows:
            self._out_of_range = _out_of_range(self._tree, rows.columns, rows.n_rows)
        has_unseen = np.zeros(rows.n_rows, bool)
        for feature in self._tree.features if rows.unseen else ():
            if found := rows.unseen.get(feature.name):
                has_unseen[list(found)] = True
                self.unseen_by_feature[feature.name] += len(found)
        self.n_unseen += int(np.count_nonzero(has_unseen))
        return has_unseen

    def sentences(self, *, rejected: bool = False) -> list[str]:
        """For the user. `rejected` says that rows with an unseen category got no answer."""
        said = [
            f"most values of {quote(feature.name)} lie outside {feature.low:g} to "
            f"{feature.high:g}, the range in training. Check their unit."
            for feature in self._out_of_range or ()
        ]
        if self.n_unseen:
            by_feature = self.unseen_by_feature.most_common()
            where = ", ".join(f"{n:,} in {quote(name)}" for name, n in by_feature)
            fate = "Such rows have no answer" if rejected else "It was read as missing"
            said.append(
                f"{counted(self.n_unseen, 'row')} had an unseen category ({where}). {fate}."
            )
        return said


def _out_of_range(tree: Tree, columns: Sequence[Floats], n_rows: int) -> list[Feature]:
    """The numbers that the tree reads whose values mostly miss training's, as in another unit."""
    read = {
        at: tree.features[at] for at in np.flatnonzero(np.bincount(tree.nodes.feature)).tolist()
    }
    ranged = {at: f for at, f in read.items() if f.kind is Kind.NUMERIC and f.low is not None}
    if not ranged:
        return []
    step = -(-n_rows // _SAMPLE_ROWS)
    values = np.array([widen(columns[at][::step]) for at in ranged]).T
    low, high = np.array([(f.low, f.high) for f in ranged.values()]).T
    n_outside = ((values < low) | (values > high)).sum(axis=0)
    return list(compress(ranged.values(), 2 * n_outside > (~np.isnan(values)).sum(axis=0)))
