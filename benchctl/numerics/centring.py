"""Choose the columns in which a linear scorer is fitted.

A problem with a free bias, or of ranking, is the same after a column is shifted, and gives a
constant column no weight. So solvers leave those out, and lose no digits to a column far from 0.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from benchctl.base.arrays import Array, Matrix
from benchctl.numerics.matrices import dense
from benchctl.numerics.solution import Solution
from benchctl.numerics.threads import map_blocks, slices

_FAR = 3  # standard deviations from 0
_BLOCK_VALUES = 2**18


@dataclass(frozen=True)
class Centring:
    width: int
    columns: Array  # those that vary
    origin: Array  # for each of them: its mean if that is far from 0, and otherwise 0

    @classmethod
    def of(cls, *parts: Matrix, far: float = _FAR) -> "Centring":
        """Find it for the rows of all `parts`.

        Only a column without zeros moves, so none fills in.
        """
        width, n_rows = parts[0].shape[1], sum(part.shape[0] for part in parts)
        signs = np.sum([_count_signs(part) for part in parts], axis=0)
        counts = signs.sum(axis=0)
        varies, origin = counts > 0, np.zeros(width)
        # By Cantelli's inequality, a column that often has either sign is not far from 0.
        may_be_far = signs.min(axis=0) * (1 + far**2) <= n_rows
        if len(full := np.flatnonzero((counts == n_rows) & may_be_far)):
            mean, deviation = _moments(parts, full)
            varies[full] = deviation > 0
            origin[full] = np.where(np.abs(mean) > far * deviation, mean, 0)
        varies[0] |= not varies.any()  # solvers need a column
        return cls(width, np.flatnonzero(varies), origin[varies])

    def __call__(self, X: Matrix) -> Matrix:
        if len(self.columns) < self.width:
            X = X[:, self.columns] if sparse.issparse(X) else X.take(self.columns, axis=1)
        if not self.origin.any():
            return X
        if not sparse.issparse(X):
            return X - self.origin
        return sparse.csr_matrix((X.data - self.origin[X.indices], X.indices, X.indptr), X.shape)

    def widened(self, coef: Array) -> Array:
        """Give the columns that were left out a weight of 0."""
        wide = np.zeros((self.width, *coef.shape[1:]))
        wide[self.columns] = coef
        return wide

    def restore(self, solution: Solution, has_intercept: bool = False) -> Solution:
        """Express the same scorer in the given columns.

        Without an intercept, all scores move alike.
        """
        coef = self.widened(solution.coef)
        moved = float(self.origin @ solution.coef) if has_intercept else 0.0
        return replace(solution, coef=coef, intercept=solution.intercept - moved)


def _count_signs(X: Matrix) -> Array:
    """Count each column's negative values, and in a second row its positive ones."""
    if not sparse.issparse(X):
        return np.array([np.count_nonzero(X < 0, axis=0), np.count_nonzero(X > 0, axis=0)])

    def count(part: slice) -> Array:
        values = X.data[part]
        keys = X.indices[part] + X.shape[1] * (values > 0)
        return np.bincount(keys if values.all() else keys[values != 0], None, 2 * X.shape[1])

    parts = slices(X.nnz, max(_BLOCK_VALUES, X.shape[1]))
    return sum(map_blocks(count, parts), np.zeros(2 * X.shape[1], int)).reshape(2, -1)


def _moments(parts: tuple[Matrix, ...], columns: Array) -> tuple[Array, Array]:
    """Find the mean and the standard deviation, a block at a time and about the first row."""
    first = dense(parts[0][:1][:, columns]).ravel()

    def sums(block: Matrix) -> Array:
        block = dense(block[:, columns]) - first
        return np.array([block.sum(axis=0), np.einsum("ij,ij->j", block, block)])

    step = max(_BLOCK_VALUES // len(columns), 1)
    blocks = [(part, rows) for part in parts for rows in slices(part.shape[0], step)]
    found = map_blocks(lambda block: sums(block[0][block[1]]), blocks)
    mean, square = sum(found, np.zeros((2, len(columns)))) / sum(part.shape[0] for part in parts)
    return first + mean, np.sqrt(np.maximum(square - mean**2, 0))
