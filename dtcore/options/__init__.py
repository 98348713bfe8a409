"""The training options, declared once for `dtcore train`, `dtcore.train` and the estimators."""

# ruff: noqa: RUF009  (`_option` makes a dataclass field, not a shared default)

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

from dtcore.errors import OptionError, quote, suggest
from dtcore.model.loss import Loss
from dtcore.options import rules


def _option(group: str, rule: rules.Rule, text: str, default: Any = None) -> Any:
    return field(default=default, metadata={"group": group, "rule": rule, "help": text})


def flag(name: str) -> str:
    """The command-line spelling of an option."""
    return "--" + name.replace("_", "-")


@dataclass(frozen=True)
class Options:
    """Everything that steers training. Build one with `Options.of`, which checks each value."""

    task: str | None = _option(
        "columns", rules.one_of("classification", "regression"), "Default: chosen from the target."
    )
    categorical: tuple[str, ...] = _option(
        "columns", rules.COLUMNS, "Read these as categories.", ()
    )
    numeric: tuple[str, ...] = _option("columns", rules.COLUMNS, "Read these as numbers.", ())
    ignore: tuple[str, ...] = _option("columns", rules.COLUMNS, "Leave these out.", ())
    weight: str | None = _option(
        "columns", rules.COLUMN, "The column that holds each row's weight."
    )
    exposure: str | None = _option(
        "columns", rules.COLUMN, "The time or volume over which each row's target was counted."
    )
    id: str | None = _option("columns", rules.COLUMN, "The column that identifies a row.")
    group: str | None = _option(
        "columns", rules.COLUMN, "Rows that share this column's value stay in one fold."
    )
    time: str | None = _option(
        "columns", rules.COLUMN, "Score on the latest quarter of the rows, by this column."
    )
    keep_case: bool = _option(
        "columns", rules.SWITCH, "Categories that differ in case differ.", False
    )
    missing: tuple[str, ...] = _option(
        "columns", rules.TOKENS, "A value that means missing, in every column or in one.", ()
    )

    no_header: bool = _option(
        "file", rules.SWITCH, "The first row is data; the columns are c1, c2, ...", False
    )
    separator: str | None = _option(
        "file",
        rules.SEPARATOR,
        "What stands between cells: a character, tab or space. Default: detected.",
    )
    sheet: str | None = _option(
        "file", rules.SHEET, "The workbook's sheet. Default: the first with the columns."
    )
    encoding: str | None = _option(
        "file", rules.ENCODING, "The text's encoding, such as cp1252. Default: detected."
    )
    date_format: str | None = _option(
        "file", rules.DATE_FORMAT, "How dates are written: dmy, mdy, ymd, or as in %d/%m/%Y."
    )

    event: str | None = _option(
        "use", rules.CLASS, "The class whose rate matters. Default: the rarer of two."
    )
    cutoff: dict[str, float] | None = _option(
        "use", rules.CUTOFF, "Predict this class from this probability up."
    )
    fixed: tuple[str, ...] = _option("use", rules.COLUMNS, "Never suggest changing these.", ())

    algorithm: str = _option(
        "method", rules.one_of("auto", "id3", "c45", "cart"), "How the tree is grown.", "auto"
    )
    prune: str = _option(
        "method",
        rules.one_of("auto", "none", "ccp", "rep", "pep", "mep", "ebp"),
        "How it is cut back. Default: the algorithm's own way.",
        "auto",
    )
    criterion: str | None = _option(
        "method",
        rules.one_of(
            *("gini", "entropy", "log_loss", "squared_error", "friedman_mse", "absolute_error"),
            *("poisson", "gamma", "tweedie", "quantile"),
        ),
        "The loss that splits reduce. Default: gini, squared_error or, with an exposure, poisson.",
    )
    power: float | None = _option(
        "method",
        rules.number("X", "a number from 1 to 2", lambda n: 1 <= n <= 2),
        "Tweedie's power, from Poisson's 1 to the gamma's 2. Default: 1.5.",
    )
    quantile: float | None = _option(
        "method",
        rules.number("X", "a number between 0 and 1", lambda n: 0 < n < 1),
        "The quantile that each leaf predicts. Default: 0.5.",
    )

    max_depth: int | None = _option("limits", rules.count(0), "The most tests on any path.")
    max_leaves: int | None = _option("limits", rules.count(1), "The most leaves.")
    min_samples_leaf: int | float | None = _option(
        "limits", rules.count_or_share(1), "The fewest rows on each side of a split."
    )
    min_samples_split: int | float | None = _option(
        "limits", rules.count_or_share(2), "The fewest rows in a node that is split."
    )
    min_weight_fraction_leaf: float | None = _option(
        "limits",
        rules.number("X", "a number from 0 to 0.5", lambda n: 0 <= n <= 0.5),
        "The least share of all weight on each side of a split.",
    )
    min_impurity: float | None = _option(
        "limits", rules.AMOUNT, "A node with less impurity is not split."
    )
    min_impurity_decrease: float | None = _option(
        "limits", rules.AMOUNT, "The least that a split must take off the tree's impurity."
    )
    max_features: int | float | str | None = _option(
        "limits", rules.FEATURES_DRAWN, "The features drawn at each node. Default: all."
    )
    splitter: str = _option(
        "limits", rules.one_of("best", "random"), "Which split each feature offers.", "best"
    )
    class_weight: str | dict[str, float] | None = _option(
        "limits", rules.CLASS_WEIGHTS, "Factors for the weights of each class's rows."
    )
    ccp_alpha: float | None = _option(
        "limits", rules.AMOUNT, "CCP's price of a leaf. Default: chosen by cross-validation."
    )
    one_se: bool = _option(
        "limits",
        rules.SWITCH,
        "Take the smallest tree within one standard error of the best.",
        False,
    )
    confidence: float | None = _option(
        "limits",
        rules.number("X", "a number above 0 and up to 0.5", lambda n: 0 < n <= 0.5),
        "EBP's confidence; less prunes more. Default: 0.25.",
    )
    mep_m: float | None = _option(
        "limits", rules.AMOUNT, "MEP's m, the weight of the table's class shares in each node."
    )
    prune_data: Any = _option(
        "limits", rules.TABLE, "REP's rows. Default: a third of the training rows."
    )

    folds: int | None = _option(
        "run",
        rules.count(0),
        "Folds for the scores; 0 skips them. Default: 10, fewer on large tables.",
    )
    test: Any = _option("run", rules.TABLE, "Score on these rows instead of by folds.")
    seed: int = _option("run", rules.count(0), "The seed of all random draws.", 0)
    jobs: int | None = _option(
        "run", rules.count(1), "Threads. Default: the CPUs that are available."
    )

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """Check and convert options given as Python values or as text. None means the default."""
        known = {option.name: option.metadata["rule"] for option in fields(cls)}
        values = {}
        for name, value in given.items():
            if name not in known:
                raise OptionError(f"There is no option {quote(name)}.{suggest(name, known)}")
            if value is None:
                continue
            try:
                values[name] = known[name].convert(value)
            except (TypeError, ValueError, OverflowError):
                raise OptionError(
                    f"{flag(name)} must be {known[name].expected}, not {quote(value)}."
                ) from None
        return cls(**values)

    @property
    def loss(self) -> Loss:
        """What a regression tree minimises."""
        criterion = self.criterion or ("squared_error" if self.exposure is None else "poisson")
        return Loss.named(criterion, self.power, self.quantile)

    @property
    def regression_flag(self) -> str | None:
        """The option that makes the target a quantity, whatever its values, if any does."""
        if self.exposure is not None:
            return "--exposure"
        if self.criterion in ("poisson", "gamma", "tweedie", "quantile"):
            return f"--criterion {self.criterion}"
        return "--task regression" if self.task == "regression" else None

    def changed(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        values = ((option, getattr(self, option.name)) for option in fields(self))
        return {
            option.name: value
            for option, value in values
            # A frame can be compared with nothing.
            if value is not None and (option.default is None or value != option.default)
        }

    def recorded(self) -> dict[str, Any]:
        """The changed options that a model keeps: none that is about one machine or its files."""
        local = ("jobs", "prune_data", "test")
        return {name: value for name, value in self.changed().items() if name not in local}
