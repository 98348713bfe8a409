"""Which options go together, and what `auto` stands for beside a named algorithm."""

from dataclasses import fields, replace

from dtcore.errors import OptionError
from dtcore.options import Options, flag

_OWN_PRUNER = {"auto": "auto", "id3": "none", "c45": "ebp", "cart": "ccp"}
_CLASS_CRITERIA = ("gini", "entropy", "log_loss")
_DEVIANCES = ("poisson", "gamma", "tweedie")
_NUMBER_CRITERIA = ("squared_error", "friedman_mse", "absolute_error", *_DEVIANCES, "quantile")
_AUTO_CRITERIA = ("gini", "squared_error", *_DEVIANCES)
_CRITERION = {"power": "tweedie", "quantile": "quantile"}
_COUNT_ERRORS = ("pep", "mep", "ebp")

_NAMED = ("cart", "c45", "id3")
# The algorithms that understand an option. Any other method or limit option is CART's alone.
_ALGORITHMS = {
    **dict.fromkeys(("algorithm", "max_depth", "min_samples_leaf", "class_weight"), _OWN_PRUNER),
    **dict.fromkeys(("prune", "min_impurity", "ccp_alpha", "one_se"), _NAMED),
    **dict.fromkeys(("mep_m", "prune_data"), _NAMED),
    **dict.fromkeys(("criterion", *_CRITERION), _OWN_PRUNER),
    "confidence": ("c45", "cart", "id3"),
    "max_leaves": ("cart", "auto"),
}
_PRUNER = {
    "ccp_alpha": "ccp",
    "one_se": "ccp",
    "confidence": "ebp",
    "mep_m": "mep",
    "prune_data": "rep",
}


def settle(options: Options, *, classify: bool) -> Options:
    """The options with pruner and criterion filled in. Refuses those that do not go together."""
    given = options.changed()
    for option in fields(options):
        able = list(_ALGORITHMS.get(option.name, ["cart"]))
        steers = option.metadata["group"] in ("method", "limits")
        if steers and option.name in given and options.algorithm not in able:
            raise OptionError(
                f"{flag(option.name)} does not apply to --algorithm {options.algorithm}. "
                f"Leave it out, or use --algorithm {' or '.join(able)}."
            )
    prune = _OWN_PRUNER[options.algorithm] if options.prune == "auto" else options.prune
    for name, pruner in _PRUNER.items():
        if name in given and prune != pruner:
            raise OptionError(f"{flag(name)} needs --prune {pruner}.")
    for name, criterion in _CRITERION.items():
        if name in given and options.criterion != criterion:
            raise OptionError(f"{flag(name)} needs --criterion {criterion}.")
    if options.one_se and options.ccp_alpha is not None:
        raise OptionError("--one-se chooses the price that --ccp-alpha sets. Use one of them.")
    if options.folds == 1:
        raise OptionError("--folds must be at least 2, or 0 to skip the scoring.")
    if options.folds and options.test is not None:
        raise OptionError("--test scores on its rows instead of by --folds. Use one of them.")
    if not classify:
        _check_regression(options)
    return replace(options, prune=prune, criterion=_criterion(options, classify))


def _check_regression(options: Options) -> None:
    if options.algorithm in ("id3", "c45"):
        what, instead = f"--algorithm {options.algorithm} predicts classes", "Use --algorithm cart"
    elif options.prune in _COUNT_ERRORS:
        what, instead = f"--prune {options.prune} counts wrong classes", "Use --prune ccp or rep"
    elif options.class_weight is not None:
        what, instead = "--class-weight weighs classes", "Use --weight"
    elif options.cutoff is not None:
        what, instead = "--cutoff chooses a class", "Leave it out"
    else:
        return
    if options.task is not None or options.regression_flag is None:
        instead += ", or --task classification"
    raise OptionError(f"{what}, but the target is a quantity. {instead}.")


def _criterion(options: Options, classify: bool) -> str:
    suitable: tuple[str, ...] = _CLASS_CRITERIA if classify else _NUMBER_CRITERIA
    if options.criterion is None and options.exposure is not None and not classify:
        return "poisson"
    if options.criterion is None:
        return suitable[0] if options.algorithm in ("auto", "cart") else "entropy"
    if options.criterion not in suitable:
        raise OptionError(
            f"--criterion {options.criterion} does not suit the target. "
            f"Use {', '.join(suitable[:-1])} or {suitable[-1]}, or set --task."
        )
    if options.algorithm == "auto" and options.criterion not in _AUTO_CRITERIA:
        raise OptionError(
            f"--criterion {options.criterion} does not apply to --algorithm auto. "
            "Leave it out, or use --algorithm cart."
        )
    if options.criterion == "gini" and options.algorithm in ("id3", "c45"):
        raise OptionError(
            f"--algorithm {options.algorithm} is defined by entropy. "
            "For --criterion gini, use --algorithm cart."
        )
    return options.criterion
