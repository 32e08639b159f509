"""Offer the kernel matrix in three forms: stored, computed in tiles, or linear."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from scipy import sparse

from benchctl.base.arrays import Array, Matrix
from benchctl.numerics.compiled import jit
from benchctl.numerics.kernels.product import kernel_product
from benchctl.numerics.kernels.rows import KernelRows


class KernelMatrix(Protocol):
    """This is the kernel among some of a problem's rows."""

    def __getitem__(self, rows: Array) -> Self: ...

    def block(self) -> Array:
        """Return these rows against themselves, C-ordered. It must not be written to."""

    def times(self, columns: Self, v: Array) -> Array:
        """Compute K(these rows, columns) v, as float64."""


@dataclass(frozen=True)
class Stored:
    whole: Array
    rows: Array  # ascending

    def __getitem__(self, rows: Array) -> "Stored":
        return Stored(self.whole, self.rows[rows])

    def block(self) -> Array:
        if len(self.rows) == len(self.whole):
            return self.whole
        return _gathered(self.whole, self.rows.view(np.uint64))

    def times(self, columns: "Stored", v: Array) -> Array:
        if self.whole.dtype == np.float32:
            return _summed_rows(self.whole, columns.rows, v)[self.rows]
        if 4 * len(v) > len(self.whole):
            return (self.whole @ np.bincount(columns.rows, v, len(self.whole)))[self.rows]
        return (v @ self.whole[columns.rows])[self.rows]


@jit
def _summed_rows(whole: Array, rows: Array, v: Array) -> Array:
    """Sum v_i whole[rows_i] in float64. In float32, large terms that cancel would swamp it."""
    total = np.zeros(len(whole))
    for i in range(len(rows)):
        row, factor = whole[rows[i]], v[i]
        for j in range(len(total)):
            total[j] += factor * row[j]
    return total


@jit
def _gathered(whole: Array, rows: Array) -> Array:
    block = np.empty((len(rows), len(rows)), whole.dtype)
    for i in range(len(rows)):
        source = whole[rows[i]]
        for j in range(len(rows)):
            block[i, j] = source[rows[j]]
    return block


@dataclass(frozen=True)
class Tiled:
    rows: KernelRows

    def __getitem__(self, rows: Array) -> "Tiled":
        return Tiled(self.rows[rows])

    def block(self) -> Array:
        return self.rows.block(self.rows)

    def times(self, columns: "Tiled", v: Array) -> Array:
        return kernel_product(self.rows, columns.rows, v)


@dataclass(frozen=True)
class Linear:
    """Products go through the weight vector, so they cost one pass over X."""

    X: Matrix

    def __getitem__(self, rows: Array) -> "Linear":
        return Linear(self.X[rows])

    def block(self) -> Array:
        if not sparse.issparse(self.X):
            return self.X @ self.X.T
        if self.X.shape[1] <= 1024:
            return Linear(self.X.toarray()).block()
        return (self.X @ self.X.T).toarray(order="C")

    def times(self, columns: "Linear", v: Array) -> Array:
        return self.X @ (columns.X.T @ v)


def product(matrix: KernelMatrix, v: Array, rows: Array | None = None) -> Array:
    """Compute (K v)[rows], from the columns where v is not zero."""
    used = np.flatnonzero(v)
    if len(used) == 0:
        return np.zeros(len(v if rows is None else rows))
    return (matrix if rows is None else matrix[rows]).times(matrix[used], v[used])
