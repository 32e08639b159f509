"""LIBSVM's kernels, and rows prepared for computing them in float64."""

import math
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from scipy import sparse

from benchctl.arrays import Array, Matrix
from benchctl.compiled import jit_sums
from benchctl.numerics.threads import map_blocks, slices

PANEL = 256  # the columns of a kernel matrix that are handled together
_MAX_DENSE_COLUMNS_WIDTH = 2048
LOG2E = 1 / math.log(2)
_SERIES = tuple(math.log(2) ** k / math.factorial(k) for k in range(13, -1, -1))  # of 2^x
_FLOOR = -300.0  # keeps products out of the subnormal range, where arithmetic is slow


@dataclass(frozen=True)
class Kernel:
    name: str
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0

    def why_indefinite(self) -> str | None:
        if self.name == "sigmoid":
            return "the sigmoid kernel is indefinite"
        if self.name == "poly" and self.coef0 < 0:
            return "a polynomial kernel with coef0 < 0 is indefinite"
        return None

    def from_dots(self, dots: Array, row_norms: Array, column_norms: Array) -> Array:
        """Kernel values from inner products, which may be overwritten, and squared norms."""
        if self.name == "linear":
            return dots
        if self.name == "rbf":
            return _rbf(np.ascontiguousarray(dots), row_norms, column_norms, float(self.gamma))
        dots *= self.gamma
        dots += self.coef0
        return np.tanh(dots, out=dots) if self.name == "sigmoid" else dots**self.degree


@jit_sums
def _rbf(dots: Array, row_norms: Array, column_norms: Array, gamma: float) -> Array:
    """In place. 2^x comes from a series and the exponent's bits, since exp does not vectorise."""
    for i in range(len(dots)):
        row = dots[i]
        for j in range(len(row)):
            x = gamma * LOG2E * (2 * row[j] - row_norms[i] - column_norms[j])
            x = _FLOOR if x < _FLOOR else 0.0 if x > 0 else x
            whole = np.rint(x)
            series = 0.0
            for coefficient in _SERIES:
                series = series * (x - whole) + coefficient
            row[j] = series * np.int64(np.int64(np.int32(whole) + 1023) << 52).view(np.float64)
    return dots


class KernelRows(Protocol):
    """Rows in the form that one way of computing a kernel wants."""

    @property
    def precision(self) -> str: ...

    def __len__(self) -> int: ...

    def __getitem__(self, rows: slice | Array) -> Self: ...

    def like(self, X: Matrix) -> Self:
        """Other rows, prepared to be paired with these."""

    def diagonal(self) -> Array: ...

    def block(self, columns: Self) -> Array:
        """The kernel matrix of these rows against `columns`."""

    def sweep(self, panel: Self, first: int, v: Array, u: Array | None) -> tuple[Array, Array]:
        """(T v, T' u) for T = self[first:].block(panel), of PANEL columns at most, unstored."""


def squared_norms(X: Matrix) -> Array:
    if sparse.issparse(X):
        return np.asarray(X.multiply(X).sum(axis=1)).ravel()
    return np.einsum("ij,ij->i", X, X)


def centre_for(kernel: Kernel, X: Matrix) -> Array | None:
    """RBF ignores a shift, and centred rows lose fewer digits in |x|^2 - 2 x'z + |z|^2."""
    return X.mean(axis=0) if kernel.name == "rbf" and not sparse.issparse(X) else None


def stored_as(X: Matrix, is_sparse: bool) -> Matrix:
    if is_sparse:
        return sparse.csr_matrix(X)
    return X.toarray() if sparse.issparse(X) else X


@dataclass(frozen=True)
class Rows64:
    """Any kernel, by NumPy in float64."""

    kernel: Kernel
    X: Matrix
    norms: Array
    centre: Array | None
    precision: str = "float64"

    @classmethod
    def of(cls, kernel: Kernel, X: Matrix, centre: Array | None = None) -> Self:
        centre = centre_for(kernel, X) if centre is None else centre
        X = X if centre is None else X - centre
        return cls(kernel, X, squared_norms(X), centre)

    def __len__(self) -> int:
        return len(self.norms)

    def __getitem__(self, rows: slice | Array) -> Self:
        return type(self)(self.kernel, self.X[rows], self.norms[rows], self.centre)

    def like(self, X: Matrix) -> Self:
        return self.of(self.kernel, stored_as(X, sparse.issparse(self.X)), self.centre)

    def diagonal(self) -> Array:
        if self.kernel.name == "rbf":
            return np.ones(len(self))
        return self.kernel.from_dots(self.norms.copy(), self.norms, self.norms)

    def block(self, columns: Self) -> Array:
        X, Z = self.X, columns.X
        if not sparse.issparse(X):
            dots = X @ Z.T
        elif X.shape[1] <= _MAX_DENSE_COLUMNS_WIDTH:
            dots = X @ Z.toarray(order="F").T
        else:
            dots = (X @ Z.T).toarray()
        return self.kernel.from_dots(dots, self.norms, columns.norms)

    def sweep(self, panel: Self, first: int, v: Array, u: Array | None) -> tuple[Array, Array]:
        by_row, by_column = np.empty(len(self) - first), np.zeros(len(panel))
        for part in slices(len(by_row), 1024):
            tile = self[first + part.start : first + part.stop].block(panel)
            by_row[part] = tile @ v
            if u is not None:
                by_column += u[part] @ tile
        return by_row, by_column


def kernel_product(rows: KernelRows, columns: KernelRows, v: Array) -> Array:
    """K(rows, columns) v, without storing K."""

    def panel_product(part: slice) -> Array:
        return rows.sweep(columns[part], 0, v[part], None)[0]

    return sum(map_blocks(panel_product, slices(len(columns), PANEL)), np.zeros(len(rows)))
