"""Choose the coordinates in which a kernel is computed: the columns in use, perhaps centred.

Distances come from |x|^2 - 2 x'z + |z|^2, which loses every digit beside a large offset such as a
time stamp. The RBF kernel ignores a shift, so its rows are centred. The centre is each column's
median: one far row cannot move it, and it is zero in a column that is mostly zero, so sparse rows
stay sparse. Dense rows that mostly repeat one value, as standardised counts do, become sparse.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from benchctl.base.arrays import Array, Matrix
from benchctl.numerics.matrices import columns_in_use, take_columns

_SAMPLE_ROWS = 501
_MAX_SPARSE_DENSITY = 1 / 3


@dataclass(frozen=True)
class Frame:
    columns: Array
    centre: Array  # of each of those columns
    is_sparse: bool  # whether most entries are zero after centring

    @classmethod
    def of(cls, X: Matrix, *, centred: bool) -> Self:
        n_rows, width = X.shape
        columns = columns_in_use(X) if sparse.issparse(X) and X.nnz else np.arange(width)
        if n_rows == 0:
            return cls(columns, np.zeros(len(columns)), sparse.issparse(X))
        # Drawn at random, since evenly spaced rows could fall in step with a pattern in the file.
        drawn = np.random.default_rng(0).choice(n_rows, min(n_rows, _SAMPLE_ROWS), replace=False)
        sample = take_columns(X[drawn], columns)
        centre = _medians(sample) if centred else np.zeros(len(columns))
        moved = shifted(sample, centre)
        n_entries = moved.nnz if sparse.issparse(moved) else np.count_nonzero(moved)
        most = _MAX_SPARSE_DENSITY * len(drawn) * len(columns)
        return cls(columns, centre, bool(n_entries < most))

    def most_entries(self, X: Matrix) -> int:
        """Bound the number of non-zeros that these rows have once they are moved."""
        if sparse.issparse(X):
            return X.nnz + X.shape[0] * int(np.count_nonzero(self.centre))
        return X.shape[0] * len(self.columns)

    def move(self, X: Matrix, *, to_sparse: bool) -> tuple[Matrix, Array]:
        """Return the rows in these coordinates, and their squared norms over all columns."""
        elsewhere: Array | float = 0.0
        if len(self.columns) < X.shape[1]:
            X = sparse.csr_matrix(X)
            elsewhere = _row_sums(X, np.where(np.isin(X.indices, self.columns), 0, X.data) ** 2)
            X = take_columns(X, self.columns)
        if sparse.issparse(X) and not to_sparse:
            X = X.toarray()
        X = shifted(X, self.centre)
        return sparse.csr_matrix(X) if to_sparse else X, squared_norms(X) + elsewhere


def squared_norms(X: Matrix) -> Array:
    return _row_sums(X, X.data**2) if sparse.issparse(X) else np.einsum("ij,ij->i", X, X)


def _row_sums(X: Matrix, entries: Array) -> Array:
    """Sum each row of `entries`, which has a number for each value that the sparse X stores."""
    rows = np.repeat(np.arange(X.shape[0]), np.diff(X.indptr))
    return np.bincount(rows, entries, X.shape[0]).astype(float, copy=False)


def _medians(X: Matrix) -> Array:
    """Find each column's median among its own values, so that subtracting it leaves exact zeros."""
    if not sparse.issparse(X):
        return np.sort(X, axis=0)[len(X) // 2].astype(float)
    medians = np.zeros(X.shape[1])
    filled = np.flatnonzero(2 * np.bincount(X.indices) >= X.shape[0])
    medians[filled] = _medians(X[:, filled].toarray())
    return medians


def shifted(X: Matrix, centre: Array) -> Matrix:
    moving, n_rows = np.flatnonzero(centre), X.shape[0]
    if len(moving) == 0:
        return X.astype(float, copy=False)
    if not sparse.issparse(X):
        return X - centre
    indptr = len(moving) * np.arange(n_rows + 1)
    centres = (np.tile(centre[moving], n_rows), np.tile(moving, n_rows), indptr)
    return X - sparse.csr_matrix(centres, shape=X.shape)
