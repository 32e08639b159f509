"""Find equal rows."""

import numpy as np
from scipy import sparse

from benchctl.base.arrays import Array, Matrix
from benchctl.numerics.matrices import columns_in_use, take_columns
from benchctl.numerics.threads import slices

_MAX_DRAWN_WIDTH = 2**22


def distinct_rows(X: Matrix) -> tuple[Array, Array]:
    """Find (first, inverse) with X[first][inverse] == X, in an order set by the values alone.

    `first` holds the earliest of each set of equal rows.
    """
    keys = _keys(X)
    order = np.argsort(keys)
    tied = np.flatnonzero(keys[order][1:] == keys[order][:-1]) + 1
    is_new = np.ones(len(keys), bool)
    is_new[tied] = _differ(X, order[tied], order[tied - 1])
    if is_new[tied].any():
        # Rounding gave unlike rows one key, as it does beside a huge column. Such rows may lie
        # between equal ones, so they are put in order by their full contents.
        shared = np.flatnonzero(np.isin(keys[order], keys[order[tied[is_new[tied]]]]))
        order[shared] = sorted(order[shared], key=lambda row: (keys[row], _contents(X, row)))
        is_new[tied] = _differ(X, order[tied], order[tied - 1])
    inverse = np.empty(len(keys), int)
    inverse[order] = np.cumsum(is_new) - 1
    return np.minimum.reduceat(order, np.flatnonzero(is_new)), inverse


def may_have_copies(X: Matrix) -> bool:
    """Tell quickly whether `distinct_rows` could find any."""
    keys = np.sort(_keys(X))
    return bool((keys[1:] == keys[:-1]).any())


def _keys(X: Matrix) -> Array:
    """Project the rows on a fixed random direction, so that equal rows get equal numbers."""
    if X.shape[1] > _MAX_DRAWN_WIDTH and len(used := columns_in_use(X)):
        X = take_columns(X, used)
    direction = np.random.default_rng(0).uniform(1, 2, X.shape[1])
    with np.errstate(over="ignore", invalid="ignore"):
        keys = X @ direction if sparse.issparse(X) else np.einsum("ij,j->i", X, direction)
    return np.nan_to_num(keys)


def _differ(X: Matrix, rows: Array, others: Array) -> Array:
    differ = np.empty(len(rows), bool)
    for part in slices(len(rows), 16384):
        differ[part] = np.asarray((X[rows[part]] != X[others[part]]).sum(axis=1)).ravel() > 0
    return differ


def _contents(X: Matrix, row: int) -> list[tuple[int, float]]:
    """List the row's non-zeros with their columns, the same whether it is dense or sparse."""
    if sparse.issparse(X):
        stored = slice(X.indptr[row], X.indptr[row + 1])
        entries = sorted(zip(X.indices[stored].tolist(), X.data[stored].tolist()))
    else:
        entries = list(enumerate(X[row].tolist()))
    return [entry for entry in entries if entry[1] != 0]
