"""Feature scaling, fitted on training rows only."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from sklearn.preprocessing import MaxAbsScaler, StandardScaler

from benchctl.arrays import Array, Matrix

MAX_DENSE_WIDTH = 1000
DENSIFYING = ("standard", "minmax")


def resolve_scale(scale: str, is_binary: bool, n_features: int) -> str:
    if scale != "auto":
        return scale
    if is_binary:
        return "none"
    return "standard" if n_features <= MAX_DENSE_WIDTH else "maxabs"


def dense(X: Matrix) -> Array:
    return X.toarray() if sparse.issparse(X) else X


def fit_scaler(scale: str, X: Matrix) -> Callable[[Matrix], Matrix]:
    """The map that scales like rows. It may overwrite its argument."""
    if scale == "none":
        return lambda rows: rows
    if scale == "maxabs":
        return MaxAbsScaler(copy=False).fit(X).transform
    if scale == "standard":
        scaler = StandardScaler(copy=False)
        for start in range(0, X.shape[0], 2**15):  # in blocks, as fit() makes full-size copies
            scaler.partial_fit(dense(X[start : start + 2**15]))
        return lambda rows: scaler.transform(dense(rows))
    return _svm_scale(dense(X))


def _svm_scale(X: Array) -> Callable[[Matrix], Matrix]:
    """To [-1, 1] as svm-scale does: unlike MinMaxScaler, it drops a constant column."""
    low, high = X.min(axis=0), X.max(axis=0)
    factor = np.divide(2, high - low, out=np.zeros_like(low), where=high > low)

    def transform(rows: Matrix) -> Array:
        scaled = dense(rows)
        scaled -= low
        scaled *= factor
        scaled -= high > low
        return scaled

    return transform
