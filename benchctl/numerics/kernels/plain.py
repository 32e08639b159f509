"""Compute any kernel on any rows, by NumPy in float64."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from benchctl.base.arrays import Array, Matrix
from benchctl.numerics.kernels import Kernel
from benchctl.numerics.kernels.frame import Frame, squared_norms
from benchctl.numerics.kernels.users import check_kernel, users_block
from benchctl.numerics.matrices import stored_per_row
from benchctl.numerics.threads import slices

# Of gamma |x - centre|^2. Up to here, inner products give an RBF value to about eleven digits.
FAR = 1e4
PIECE_ROWS = 512  # a product handles this many rows of the kernel matrix at once

_MAX_DENSE_COLUMNS_WIDTH = 2048
_LOWEST_EXPONENT = -200.0  # keeps products out of the subnormal range, where arithmetic is slow
_NEGLIGIBLE_EXPONENT = -40.0


@dataclass(frozen=True)
class Rows64:
    kernel: Kernel
    frame: Frame
    X: Matrix  # in the frame
    norms: Array
    given: Matrix  # the rows as they came, which subsets share
    positions: Array  # of these rows in `given`
    precision: str = "float64"

    is_worth_storing = True

    @classmethod
    def of(cls, kernel: Kernel, X: Matrix, is_fitted: bool = False) -> Self:
        if callable(kernel.name) and not is_fitted:
            check_kernel(kernel.name, X, kernel.gamma)
        frame = Frame.of(X, centred=kernel.distance is not None)
        return cls._in_frame(kernel, frame, X, frame.is_sparse and sparse.issparse(X))

    @classmethod
    def _in_frame(cls, kernel: Kernel, frame: Frame, X: Matrix, to_sparse: bool) -> Self:
        with np.errstate(over="ignore"):
            moved, norms = frame.move(X, to_sparse=to_sparse)
        return cls(kernel, frame, moved, norms, X, np.arange(len(norms)))

    def __len__(self) -> int:
        return len(self.norms)

    def __getitem__(self, rows: slice | Array) -> Self:
        return replace(self, X=self.X[rows], norms=self.norms[rows], positions=self.positions[rows])

    def like(self, X: Matrix) -> Self:
        return self._in_frame(self.kernel, self.frame, X, sparse.issparse(self.X))

    def diagonal(self) -> Array:
        if self.kernel.distance:
            return np.ones(len(self))
        if callable(self.kernel.name):
            parts = slices(len(self), 64)
            return np.concatenate([self[part].block(self[part]).diagonal() for part in parts])
        return self._of_dots(self.norms.copy())

    def block(self, columns: Self) -> Array:
        name, gamma = self.kernel.name, self.kernel.gamma
        if callable(name):
            return users_block(name, self._as_given(), columns._as_given(), gamma)
        if self.kernel.distance is None:
            return self._of_dots(self._dots(columns.X))
        if self.kernel.distance != "sqeuclidean":
            return np.exp(np.fmax(-gamma * self._distances(columns), _LOWEST_EXPONENT))
        with np.errstate(over="ignore", invalid="ignore"):
            exponents = self._dots(columns.X * (2 * gamma))
            exponents -= gamma * columns.norms
            exponents -= gamma * self.norms[:, None]
            self._mend_far_pairs(columns, exponents)
        np.fmax(exponents, _LOWEST_EXPONENT, out=exponents)  # also where an overflow left NaN
        return np.exp(exponents, out=exponents)

    def sweep(self, columns: Self, v: Array, u: Array | None) -> tuple[Array, Array]:
        return sweep_by_blocks(self, columns, v, u)

    def _as_given(self) -> Matrix:
        return self.given[self.positions]

    def _distances(self, columns: Self) -> Array:
        """Compute the distances of these rows from the columns.

        A root would magnify the rounding of inner products, so near rows are subtracted.
        """
        if self.kernel.distance == "cityblock":
            return _cityblock(self._as_given(), columns._as_given())
        sizes = self.norms[:, None] + columns.norms
        with np.errstate(over="ignore", invalid="ignore"):
            squares = sizes - 2 * self._dots(columns.X)
            i, j = np.nonzero(~(squares > 1e-6 * sizes))
            squares[i, j] = self._squared_differences(columns, i, j)
        return np.sqrt(squares, out=squares)

    def _dots(self, Z: Matrix) -> Array:
        if not sparse.issparse(Z):
            return self.X @ Z.T
        if Z.shape[1] <= _MAX_DENSE_COLUMNS_WIDTH:
            return self.X @ Z.toarray(order="F").T
        return (self.X @ Z.T).toarray()

    def _of_dots(self, dots: Array) -> Array:
        """Turn inner products into a kernel other than RBF. `dots` may be overwritten."""
        kernel = self.kernel
        if kernel.name == "linear":
            return dots
        dots *= kernel.gamma
        dots += kernel.coef0
        if kernel.name == "sigmoid":
            return np.tanh(dots, out=dots)
        power = np.ones_like(dots)
        for _ in range(kernel.degree):  # many times faster than ** on negative numbers
            power *= dots
        return power

    def _mend_far_pairs(self, columns: Self, exponents: Array) -> None:
        """Subtract those rows directly that are far from the centre but may be near each other."""
        gamma = self.kernel.gamma
        far_rows, far_columns = (
            np.flatnonzero(gamma * side.norms > FAR) for side in (self, columns)
        )
        if len(far_rows) == 0 or len(far_columns) == 0:
            return
        # A partner that is not negligible has about the row's own norm, and so its rounding error.
        lowest = _NEGLIGIBLE_EXPONENT - 1e-13 * gamma * self.norms[far_rows, None]
        i, j = np.nonzero(~(exponents[far_rows][:, far_columns] < lowest))
        i, j = far_rows[i], far_columns[j]
        exponents[i, j] = -gamma * self._squared_differences(columns, i, j)

    def _squared_differences(self, columns: Self, i: Array, j: Array) -> Array:
        squares = np.empty(len(i))
        width = max(stored_per_row(self.given), stored_per_row(columns.given))
        for part in slices(len(i), 2**19 // width + 1):
            one = self.given[self.positions[i[part]]]
            other = columns.given[columns.positions[j[part]]]
            if sparse.issparse(one) or sparse.issparse(other):
                one, other = sparse.csr_matrix(one), sparse.csr_matrix(other)
            squares[part] = squared_norms(one - other)
        return squares


def sweep_by_blocks(rows: Any, columns: Any, v: Array, u: Array | None) -> tuple[Array, Array]:
    by_row, by_column = np.zeros(len(rows)), np.zeros(len(columns))
    for some in slices(len(columns), PIECE_ROWS):
        panel = columns[some]
        for part in slices(len(rows), PIECE_ROWS):
            tile = rows[part].block(panel)
            by_row[part] += tile @ v[some].astype(tile.dtype)
            if u is not None:
                by_column[some] += u[part].astype(tile.dtype) @ tile
    return by_row, by_column


def _cityblock(A: Matrix, B: Matrix) -> Array:
    if sparse.issparse(A) or sparse.issparse(B):
        from sklearn.metrics.pairwise import manhattan_distances

        return manhattan_distances(A, B)
    from scipy.spatial.distance import cdist

    return cdist(A, B, "cityblock")
