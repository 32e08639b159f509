"""Refuse LIBSVM's precomputed kernels, which parse as features and would be learnt as such."""

import numpy as np

from benchctl.base.arrays import Array, Matrix
from benchctl.base.errors import InputError
from benchctl.data.part import Part
from benchctl.numerics.matrices import take_columns

_FEWEST_ROWS = 3  # fewer could look like a kernel by chance
_CHECKED_ROWS = 50


def refuse_precomputed_kernel(part: Part) -> None:
    """Refuse a file in which row i is `label 0:i 1:K(i, 1) 2:K(i, 2) ...`."""
    if part.index_base != 0 or len(part.y) < _FEWEST_ROWS:
        return
    X = part.X
    if not np.diff(X.indptr).all() or X.indices[X.indptr[:-1]].any():
        return
    serials = X.data[X.indptr[:-1]]
    if (serials % 1).any() or serials.min() < 1:
        return
    if serials.max() < X.shape[1] and _is_kernel(X[:_CHECKED_ROWS], serials[:_CHECKED_ROWS]):
        raise InputError(
            f"{part.where(0)}: this is a precomputed kernel (LIBSVM's `-t 4`, with `0:i` for the "
            "row's number), which is not supported; give the features, and choose a --kernel"
        )


def _is_kernel(rows: Matrix, serials: Array) -> bool:
    """Tell whether the rows' entries at each other's serial numbers form a symmetric matrix."""
    columns, places = np.unique(serials.astype(int), return_inverse=True)
    K = take_columns(rows, columns).toarray()[:, places]
    is_symmetric = np.allclose(K, K.T, rtol=1e-3, atol=1e-6 * np.abs(K).max())
    return bool(is_symmetric and 2 * len(columns) > len(serials) and K.diagonal().any())
