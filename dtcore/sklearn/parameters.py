"""The training options as an estimator's parameters, and back."""

from collections.abc import Callable, Mapping
from dataclasses import field, fields, make_dataclass
from numbers import Integral
from typing import Any, TypeVar

from sklearn.utils import check_random_state

from dtcore.options import Options

T = TypeVar("T", bound=type)

# The estimator's class and the arguments of `fit` settle these, and it reads no files. With an
# exposure `predict` would give rates where y holds counts, and every scorer would compare the two.
_NO_PARAMETERS = ("task", "weight", "exposure", "prune_data", "test")


def with_parameters(*, but: tuple[str, ...] = ()) -> Callable[[T], T]:
    """Give a class the `__init__` that scikit-learn inspects, with a keyword for each option."""
    defaults = {
        option.name: option.default
        for option in fields(Options)
        if option.metadata["group"] != "file" and option.name not in (*_NO_PARAMETERS, *but)
    } | dict.fromkeys(("algorithm", "prune", "random_state"))

    def decorate(cls: T) -> T:
        keywords = [(name, Any, field(default=value)) for name, value in defaults.items()]
        declared = make_dataclass(cls.__name__, keywords, kw_only=True)
        cls.__init__ = vars(declared)["__init__"]  # type: ignore[misc]
        return cls

    return decorate


def as_options(parameters: Mapping[str, Any]) -> Options:
    """Check the parameters. With no algorithm named, the tree is grown as scikit-learn's are.

    That is CART, pruned only on request. scikit-learn requires that by default a weight of 2 acts
    as two rows, which no method that deals rows to folds or draws them at random can promise.
    """
    given = dict(parameters)
    if given["algorithm"] is None:
        given["algorithm"] = "cart"
        if given["prune"] is None and given["ccp_alpha"] is None and not given["one_se"]:
            given["prune"] = "none"
    if (state := given.pop("random_state")) is not None:
        is_seed = isinstance(state, Integral)
        given["seed"] = state if is_seed else check_random_state(state).randint(2**31 - 1)
    return Options.of(given)
