"""The Python interface: `train`, `load`, `Model` and `Store`."""

import warnings
from collections.abc import Mapping, Sequence
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from dtcore import store
from dtcore.cpus import available_cpus
from dtcore.errors import DataWarning, OptionError, quote
from dtcore.export import formats
from dtcore.files import replacing
from dtcore.model import answers, format
from dtcore.model.features import Feature, Kind, Label
from dtcore.model.nodes import Floats
from dtcore.model.tree import Tree, with_nulls
from dtcore.options import Options
from dtcore.store.store import HasTree
from dtcore.table import Rows, read_rows, read_training
from dtcore.table.opening import open_named
from dtcore.table.target import NUMBERS_ARE_CLASSES

if TYPE_CHECKING:
    from dtcore.bulk.surprises import Surprises
    from dtcore.route import Answers


def train(data: Any, target: str, **options: Any) -> "Model":
    """Train a tree.

    Args:
        data: A path, a pandas or Polars frame, or a dict of columns.
        target: The column to predict.
        options: The flags of `dtcore train`, with underscores. Scoring needs `folds`, `test`
            or `time`.
    """
    return trained(data, target, Options.of(options))


def trained(data: Any, target: str, options: Options) -> "Model":
    """`train` with checked options. What the command would print on stderr is a `DataWarning`."""
    from dtcore.training import fit

    notes: list[str] = []
    tree = fit(read_training(data, target, options), options, notes.append)
    # Any target of 0 and 1 gets that one note, and `Model.task` shows the same.
    _warn([note for note in notes if note != NUMBERS_ARE_CLASSES], stacklevel=4)
    return Model(tree, notes)


def load(path: str | PathLike[str]) -> "Model":
    """Read and check a model file."""
    return Model(format.read(_path(path)))


class Model:
    """A trained tree.

    Its methods take `data` as `train` does and read the columns by name; a 2-D array is read in
    the order of `features`. A category that training never saw goes the way of a missing value.
    That gives a `DataWarning`, as do numbers that mostly lie outside their range in training.

    Attributes:
        notes: What `train` decided about the table, such as the rows that it left out.
    """

    def __init__(self, tree: Tree, notes: Sequence[str] = ()) -> None:
        if not isinstance(tree, Tree):
            raise OptionError(f"{quote(tree)} is no tree. Use dtcore.train or dtcore.load.")
        self.tree = tree
        self.notes = list(notes)

    def predict(self, data: Any) -> NDArray[Any]:
        """The class or the number for each row."""
        answers, surprises = self._answer(data)
        _warn(surprises.sentences())
        return answers.predictions()

    def predict_proba(self, data: Any) -> Floats:
        """(n_rows, n_classes) probabilities, in the order of `classes`."""
        if not self.tree.classes:
            raise OptionError("A regression tree has no probabilities. Use predict.")
        answers, surprises = self._answer(data)
        _warn(surprises.sentences())
        return answers.values()

    def evaluate(
        self, data: Any, *, weight: str | None = None, unseen: str = "missing"
    ) -> dict[str, Any]:
        """Scores on rows that hold the target, as `dtcore evaluate --json` gives them."""
        from dtcore import evaluation
        from dtcore.bulk.answering import Run

        weight = Options.of({"weight": weight}).weight
        sources = open_named(data, evaluation.array_columns(self.tree, weight), Options())
        batches = (evaluation.read_batch(self.tree, weight, source) for source in sources)
        run = Run(self.tree, unseen)
        report = evaluation.evaluate(run, batches, weight)
        _warn(run.surprises.sentences(rejected=run.rejects))
        _warn(evaluation.remarks(self.tree, report, weight))
        return report

    def decide(self, features: Mapping[str, Any], *, unseen: str = "missing") -> dict[str, Any]:
        """One row's answer with its path, as `POST /predict` gives it."""
        return answers.decide(self.tree, _named(features), unseen=unseen)

    def explain(
        self,
        features: Mapping[str, Any],
        *,
        desired: Label | Mapping[str, float] | None = None,
        fixed: Sequence[str] = (),
        unseen: str = "missing",
    ) -> dict[str, Any]:
        """`decide`, with reasons, contributions and counterfactuals, as `POST /explain` gives it.

        Args:
            desired: A class, or `{"min": a, "max": b}`. By default any other class.
            fixed: Features that cannot change, besides those that the model was trained with.
        """
        from dtcore.explain import explain

        return explain(self.tree, _named(features), desired=desired, fixed=fixed, unseen=unseen)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model file, in full or not at all."""
        with replacing(_path(path)) as stream:
            stream.write(format.dumps(self.tree))

    def export(
        self,
        format: str | None = None,
        output: str | PathLike[str] | None = None,
        *,
        dialect: str | None = None,
        max_depth: int | None = None,
        select: str | Sequence[str] | None = None,
    ) -> Any:
        """The tree in a format of `dtcore export`, also written to `output` if that is given.

        Returns bytes for "png" and "pdf", nested dicts for "dict", and otherwise text.
        """
        output = None if output is None else _path(output)
        format = formats.choose_format(format, output)
        export = formats.exported(self.tree, format, dialect, max_depth, select)
        if output is not None:
            formats.write(formats.as_bytes(export, format), output)
        return export

    @property
    def task(self) -> str:
        return self.tree.task.value

    @property
    def classes(self) -> list[Label]:
        return list(self.tree.classes)

    @property
    def event(self) -> Label | None:
        """The class whose rate matters, if there is one."""
        return self.tree.event_label

    @property
    def exposure(self) -> str | None:
        """The column that predictions are per unit of, if there is one."""
        return self.tree.exposure

    @property
    def features(self) -> list[dict[str, Any]]:
        """`{name, kind}` of each feature, with its `categories` or its `min` and `max`."""
        return [feature.summary() for feature in self.tree.features]

    @property
    def n_leaves(self) -> int:
        return self.tree.n_leaves

    @property
    def n_nodes(self) -> int:
        return self.tree.n_nodes

    @property
    def depth(self) -> int:
        return self.tree.depth

    @property
    def importances(self) -> dict[str, float]:
        """Each feature's share of the impurity that the splits remove."""
        return dict(self.tree.importances)

    @property
    def scores(self) -> dict[str, float | None]:
        """The scores from training, if they were asked for. One that is not defined is None."""
        return with_nulls(self.tree.provenance.scores)

    @property
    def pruning_path(self) -> list[dict[str, float]]:
        """`{alpha, leaves, risk}` after each cost-complexity cut, from the largest tree down.

        These are the prunings that the tree was chosen from, with `error` and `se` if they were
        cross-validated. A tree that was not chosen so lists its own, as `ccp_alpha` prices them.
        """
        from dtcore.prune import ccp

        if recorded := self.tree.provenance.pruning_path:
            return [dict(entry) for entry in recorded]
        return ccp.own_path(self.tree)

    def __repr__(self) -> str:
        about = f"{self.tree.provenance.algorithm} {self.task} of {self.tree.target.name!r}"
        return f"<Model: {about}, {self.n_leaves} leaves, depth {self.depth}>"

    def _repr_svg_(self) -> str:
        """What a notebook shows."""
        return str(self.export("svg"))

    def __str__(self) -> str:
        from dtcore.export.text import as_text

        return as_text(self.tree)

    def _answer(self, data: Any) -> tuple["Answers", "Surprises"]:
        from dtcore.bulk.surprises import Surprises
        from dtcore.route import answer

        tree, surprises = self.tree, Surprises(self.tree)
        if _is_encoded(data, tree.features):
            rows = Rows(len(data), data.T, {})
        else:
            rows = read_rows(data, tree.features, keep_float32=True)
        surprises.add(rows)
        return answer(tree, rows.columns, rows.n_rows, available_cpus()), surprises


class Store(store.Store):
    """Numbered versions of named models, in a folder or under `s3://bucket/prefix`."""

    def __init__(self, location: str | PathLike[str]) -> None:
        super().__init__(_path(location))

    def publish(self, model: Tree | HasTree, name: str, **how: Any) -> int:
        """Store the next version and return its number. Only a first version goes live unasked.

        It takes `promote`, `force`, `note` and `by`.
        """
        if not isinstance(getattr(model, "tree", model), Tree):
            raise OptionError(
                f"{quote(model)} is no model. Publish what dtcore.train, dtcore.load or "
                "from_sklearn returns, or an estimator's model_."
            )
        return super().publish(model, name, **how)

    # The store lies below `Model`, so its own `load` can give only the bare tree.
    def load(self, name: str, version: int | None = None) -> Model:  # type: ignore[override]
        """A stored version, by default the live one."""
        return Model(super().load(name, version))


def _warn(sentences: list[str], stacklevel: int = 3) -> None:
    for sentence in sentences:
        warnings.warn(sentence, DataWarning, stacklevel=stacklevel)


def _named(features: Any) -> Any:
    """A row with its keys as text, as a frame's integer labels became in training."""
    return {str(key): features[key] for key in features} if isinstance(features, dict) else features


def _path(given: object) -> str:
    text = fspath(given) if isinstance(given, PathLike) else given
    if not isinstance(text, str) or "\0" in text:
        raise OptionError(f"{quote(given)} is no path. Give a str or a pathlib.Path.")
    return text


def _is_encoded(data: Any, features: Sequence[Feature]) -> bool:
    """Whether data is an array of floats that reading would leave as they are."""
    return (
        type(data) is np.ndarray
        and data.dtype.type in (np.float32, np.float64)
        and data.shape[1:] == (len(features),)
        and all(f.kind is Kind.NUMERIC and not f.missing_tokens for f in features)
    )
