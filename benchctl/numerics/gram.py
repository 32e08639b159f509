"""Compute weighted Gram matrices, and solve with them."""

from collections.abc import Callable

import numpy as np
from scipy import linalg, sparse

from benchctl.base.arrays import Array, Matrix
from benchctl.numerics.threads import map_blocks, slices

_SPARSE_ROWS = 2**16  # in a block
_MAX_DENSIFIED = 2**16  # entries; so small a matrix does not repay loading compiled code


def weighted_gram(X: Matrix, weights: Array) -> Array:
    """Compute X' diag(weights) X as float64, for weights >= 0. Rows of weight zero cost nothing."""
    if sparse.issparse(X) and X.shape[0] * X.shape[1] <= _MAX_DENSIFIED:
        X = X.toarray()
    if sparse.issparse(X):
        from benchctl.numerics.sparsegram import half_gram

        def of_rows(part: slice) -> Array:
            return half_gram(X.indptr[part.start :], X.indices, X.data, weights[part], X.shape[1])

        half = sum(
            map_blocks(of_rows, slices(X.shape[0], _SPARSE_ROWS)), np.zeros((X.shape[1],) * 2)
        )
        gram = half + half.T
        np.fill_diagonal(gram, half.diagonal())
        return gram
    active = np.flatnonzero(weights)

    def block_gram(part: slice) -> Array:
        rows = X[active[part]]
        rows *= np.sqrt(weights[active[part]]).astype(X.dtype)[:, None]
        return rows.T @ rows

    return sum(map_blocks(block_gram, slices(len(active), 2048)), np.zeros((X.shape[1],) * 2))


def centred_gram(X: Matrix, weights: Array, centre: Array | None = None) -> Array:
    """Sum weights_i (x_i - c)(x_i - c)' without centring X. By default c is the weighted mean."""
    total, first_moment = weights.sum(), X.T @ weights
    if centre is None:
        centre = first_moment / max(total, 1e-300)
    cross = np.outer(first_moment - total / 2 * centre, centre)
    return weighted_gram(X, weights) - cross - cross.T


def cautious_diagonal(X: Matrix, weights: Array, reg: float) -> Array:
    """Precondition reg I + X' diag(weights) X, with a hundredth of the second term's diagonal.

    A table's columns differ too much for none of it, and all of it slows text (Hsia et al. 2018).
    """
    return reg + 0.01 * ((X.power(2) if sparse.issparse(X) else X**2).T @ weights)


def inverse_of(hessian: Array) -> Callable[[Array], Array]:
    """Return v -> hessian^-1 v. If rounding left the matrix indefinite, its diagonal is raised."""
    for damping in (0, 1e-12, 1e-9, 1e-6, 1e-3, 1, 1e6):
        damped = hessian.copy()
        damped.flat[:: len(damped) + 1] += damping * (np.abs(hessian.diagonal()) + 1e-300)
        try:
            factor = linalg.cho_factor(damped.T, overwrite_a=True, check_finite=False)
            break
        except linalg.LinAlgError:
            continue
    else:
        raise FloatingPointError("the Hessian overflowed; scale the features")
    return lambda v: linalg.cho_solve(factor, v, check_finite=False)
