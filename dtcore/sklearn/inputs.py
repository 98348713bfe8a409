"""What scikit-learn calls X, as the named columns that training and prediction read."""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_array, validate_data

from dtcore.errors import DataError

_MOST_SPARSE_CELLS = 250_000_000


def column_names(estimator: Any) -> list[str]:
    """The names of the columns that an estimator was fitted on; x0, x1, ... if they had none."""
    unnamed = (f"x{at}" for at in range(estimator.n_features_in_))
    return list(map(str, getattr(estimator, "feature_names_in_", unnamed)))


def named_columns(estimator: Any, data: Any, *, fitting: bool) -> dict[str, Any]:
    """The columns of X. Their number and names are recorded when fitting, and otherwise checked.

    A frame is never made an array, which would lose its categories and its whole numbers.
    """
    if getattr(data, "ndim", 2) == 2 and hasattr(data, "iloc"):
        columns = [column for _, column in data.items()]
    elif hasattr(data, "get_columns"):
        columns = data.get_columns()
    else:
        data = _as_matrix(estimator, data)
        columns = list(data.T)
    if not columns:
        raise DataError("X has no columns. Pass at least one feature.")
    validate_data(estimator, data, reset=fitting, skip_check_array=True)
    return dict(zip(column_names(estimator), columns, strict=True))


def _as_matrix(estimator: Any, data: Any) -> NDArray[Any]:
    if hasattr(data, "toarray"):
        if math.prod(data.shape) > _MOST_SPARSE_CELLS:
            raise DataError(
                f"A sparse X is made dense, up to {_MOST_SPARSE_CELLS:,} cells, and its shape is "
                f"{data.shape}. Select fewer features, and pass categories without encoding them."
            )
        data = data.toarray()
    # Left to itself, NumPy makes text of the numbers in a list that also holds text.
    dtype = object if isinstance(data, list | tuple) else None
    if dtype is object:  # and takes the type from the cells of a row that is a float32 array
        data = [list(row) if isinstance(row, np.ndarray) and row.ndim else row for row in data]
    matrix: NDArray[Any] = check_array(
        data, dtype=dtype, ensure_all_finite=False, estimator=estimator, input_name="X"
    )
    for kind in set(map(type, matrix.flat)) if matrix.dtype == np.object_ else ():
        if not issubclass(kind, Hashable):
            raise TypeError(
                "Each cell of the X argument must be a string, a number, a boolean or None, "
                f"not a {kind.__name__}."
            )
    return matrix
