"""Finding equal rows, so that a kernel pass visits each once."""

import numpy as np
from scipy import sparse

from benchctl.arrays import Array, Matrix
from benchctl.numerics.logistic import LogisticLoss


def distinct_rows(X: Matrix) -> tuple[Array, Array]:
    """(first, inverse) with X[first][inverse] == X, in an order set by the rows' values alone."""
    direction = np.random.default_rng(0).uniform(1, 2, X.shape[1])
    keys = X @ direction if sparse.issparse(X) else np.einsum("ij,j->i", X, direction)
    order = np.argsort(keys)
    is_new = np.ones(len(keys), bool)
    # Rounding can give unlike rows one key, so rows with equal keys are compared in full.
    tied = np.flatnonzero(np.diff(keys[order]) == 0) + 1
    is_new[tied] = np.asarray((X[order[tied]] != X[order[tied - 1]]).sum(axis=1)).ravel() > 0
    inverse = np.empty(len(keys), int)
    inverse[order] = np.cumsum(is_new) - 1
    return np.minimum.reduceat(order, np.flatnonzero(is_new)), inverse


def merge_rows(X: Matrix, loss: LogisticLoss) -> tuple[Array, Array, LogisticLoss]:
    """The same problem on distinct rows of non-zero cost.

    Returns their sorted positions, each original row's place among them (-1 if dropped), and
    their summed loss.
    """
    first, inverse = distinct_rows(X)
    merged = LogisticLoss(np.bincount(inverse, loss.pos), np.bincount(inverse, loss.neg))
    kept = np.flatnonzero(merged.cost > 0)
    kept = kept[np.argsort(first[kept])]
    place = np.full(len(first), -1)
    place[kept] = np.arange(len(kept))
    return first[kept], place[inverse], merged[kept]
