"""The RBF kernel in float32, with the exponential and both products fused into one loop.

Rows carry offset_i = -gamma |x_i|^2 and values scaled by sqrt(2 gamma), both in base 2, so that
k(x_i, x_j) = 2^(offset_i + offset_j + x_i'x_j). A product's relative error is about 1e-6.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from benchctl.arrays import Array, Matrix
from benchctl.compiled import jit_sums
from benchctl.numerics.kernels import (
    LOG2E,
    PANEL,
    Kernel,
    KernelRows,
    Rows64,
    squared_norms,
    stored_as,
)
from benchctl.numerics.threads import slices

MAX_EXPONENT = 100  # of gamma |x - mean|^2; beyond it float32 loses the differences between rows

_C0, _C1, _C2, _C3, _C4, _C5 = (
    np.polynomial.Chebyshev.interpolate(np.exp2, 5, domain=(-0.5, 0.5))
    .convert(kind=np.polynomial.Polynomial)
    .coef.astype(np.float32)
)
_FLOOR = np.float32(-60)  # keeps products out of the subnormal range, where arithmetic is slow


def fastest_rows(kernel: Kernel, X: Matrix) -> KernelRows:
    """X prepared for float32 where that is accurate enough, else for float64."""
    if kernel.name == "rbf":
        with np.errstate(over="ignore"):
            if sparse.issparse(X):
                rows: SparseRbf | DenseRbf = SparseRbf.of(kernel.gamma, X)
            else:
                rows = DenseRbf.of(kernel.gamma, X, X.mean(axis=0))
        if -rows.offsets.min() <= MAX_EXPONENT * LOG2E:
            return rows
    return Rows64.of(kernel, X)


@dataclass(frozen=True)
class SparseRbf:
    gamma: float
    starts: Array  # each row's range in `indices` and `data`, which subsets share
    stops: Array
    indices: Array
    data: Array
    offsets: Array
    n_features: int
    precision: str = "float32"

    @classmethod
    def of(cls, gamma: float, X: Matrix) -> Self:
        data = (X.data * np.sqrt(2 * gamma * LOG2E)).astype(np.float32)
        offsets = (-gamma * LOG2E * squared_norms(X)).astype(np.float32)
        indptr, indices = X.indptr.astype(np.uint32), X.indices.astype(np.uint32)
        return cls(gamma, indptr[:-1], indptr[1:], indices, data, offsets, X.shape[1])

    def __len__(self) -> int:
        return len(self.offsets)

    def __getitem__(self, rows: slice | Array) -> Self:
        starts, stops, offsets = self.starts[rows], self.stops[rows], self.offsets[rows]
        return type(self)(
            self.gamma, starts, stops, self.indices, self.data, offsets, self.n_features
        )

    def like(self, X: Matrix) -> Self:
        return self.of(self.gamma, stored_as(X, is_sparse=True))

    def diagonal(self) -> Array:
        return np.ones(len(self))

    @property
    def _arrays(self) -> tuple[Array, Array, Array, Array, Array]:
        return self.starts, self.stops, self.indices, self.data, self.offsets

    def block(self, columns: Self) -> Array:
        out = np.empty((len(self), len(columns)), np.float32)
        for part in slices(len(columns), PANEL):
            lookup, panel = _transpose(*columns[part]._arrays, self.n_features)
            _sparse_block(*self._arrays, lookup, panel, out, part.start)
        return out

    def sweep(self, panel: Self, first: int, v: Array, u: Array | None) -> tuple[Array, Array]:
        lookup, transposed = _transpose(*panel._arrays, self.n_features)
        vectors = _padded(v, u, len(self) - first)
        by_row, by_column = _sparse_sweep(*self[first:]._arrays, lookup, transposed, *vectors)
        return by_row, by_column[: len(panel)]


@dataclass(frozen=True)
class DenseRbf:
    gamma: float
    augmented: Array  # [x, offset, 1], which pairs with [x, 1, offset] in one matrix product
    centre: Array
    precision: str = "float32"

    @classmethod
    def of(cls, gamma: float, X: Array, centre: Array) -> Self:
        augmented = np.ones((len(X), X.shape[1] + 2), np.float32)
        for part in slices(len(X), 8192):
            centred = X[part] - centre
            augmented[part, :-2] = centred * np.sqrt(2 * gamma * LOG2E)
            augmented[part, -2] = -gamma * LOG2E * squared_norms(centred)
        return cls(gamma, augmented, centre)

    def __len__(self) -> int:
        return len(self.augmented)

    def __getitem__(self, rows: slice | Array) -> Self:
        return type(self)(self.gamma, self.augmented[rows], self.centre)

    def like(self, X: Matrix) -> Self:
        return self.of(self.gamma, stored_as(X, is_sparse=False), self.centre)

    def diagonal(self) -> Array:
        return np.ones(len(self))

    @property
    def offsets(self) -> Array:
        return self.augmented[:, -2]

    def _as_columns(self, width: int) -> Array:
        columns = np.zeros((self.augmented.shape[1], width), np.float32)
        columns[:, : len(self)] = self.augmented.T
        columns[[-2, -1]] = columns[[-1, -2]]
        return columns

    def block(self, columns: Self) -> Array:
        out = self.augmented @ columns._as_columns(len(columns))
        _exp2_in_place(out.reshape(-1))
        return out

    def sweep(self, panel: Self, first: int, v: Array, u: Array | None) -> tuple[Array, Array]:
        vectors = _padded(v, u, len(self) - first)
        by_row, by_column = _dense_sweep(self.augmented[first:], panel._as_columns(PANEL), *vectors)
        return by_row, by_column[: len(panel)]


def _padded(v: Array, u: Array | None, n_rows: int) -> tuple[Array, Array]:
    full = np.zeros(PANEL, np.float32)
    full[: len(v)] = v
    return full, np.zeros(n_rows) if u is None else u


@jit_sums
def _exp2(x: np.float32) -> np.float32:
    """2^x by a polynomial on the fraction and the exponent's bits; unlike exp, it vectorises."""
    x = x if x > _FLOOR else _FLOOR  # also where an overflow in a far-off row left NaN
    whole = np.rint(x)
    r = x - whole
    power = np.int32((np.int32(whole) + 127) << 23).view(np.float32)
    return (_C0 + r * (_C1 + r * (_C2 + r * (_C3 + r * (_C4 + r * _C5))))) * power


@jit_sums
def _exp2_in_place(values: Array) -> None:
    for j in range(len(values)):
        values[j] = _exp2(values[j])


@jit_sums
def _both_products(exponents: Array, v: Array, u_i: np.float32, recent: Array) -> np.float32:
    """For one row k of a tile: returns k'v, and adds u_i k to `recent`."""
    total = np.float32(0)
    for j in range(PANEL):
        k = _exp2(exponents[j])
        total += k * v[j]
        recent[j] += k * u_i
    return total


@jit_sums
def _flush(recent: Array, by_column: Array) -> None:
    """float32 sums stay short: they move into float64 every PANEL rows."""
    for j in range(PANEL):
        by_column[j] += recent[j]
        recent[j] = 0


@jit_sums
def _dense_sweep(rows: Array, panel: Array, v: Array, u: Array) -> tuple[Array, Array]:
    by_row, by_column, recent = np.empty(len(rows)), np.zeros(PANEL), np.zeros(PANEL, np.float32)
    buffer = np.empty((PANEL, PANEL), np.float32)
    for start in range(0, len(rows), PANEL):
        part = rows[start : start + PANEL]
        tile = buffer[: len(part)]
        np.dot(part, panel, tile)
        for i in range(len(part)):
            by_row[start + i] = _both_products(tile[i], v, np.float32(u[start + i]), recent)
        _flush(recent, by_column)
    return by_row, by_column


@jit_sums
def _transpose(
    starts: Array, stops: Array, indices: Array, data: Array, offsets: Array, n_features: int
) -> tuple[Array, Array]:
    """A dense features x PANEL matrix over the features in use, and each feature's row in it.

    Row 0 is zero and stands for every other feature. Row 1 holds the offsets.
    """
    lookup, n_used = np.zeros(n_features, np.uint32), 2
    for j in range(len(offsets)):
        for at in range(starts[j], stops[j]):
            if lookup[indices[at]] == 0:
                lookup[indices[at]] = n_used
                n_used += 1
    panel = np.zeros((n_used, PANEL), np.float32)
    for j in range(len(offsets)):
        panel[1, j] = offsets[j]
        for at in range(starts[j], stops[j]):
            panel[lookup[indices[at]], j] += data[at]
    return lookup, panel


@jit_sums
def _sparse_exponents(
    indices: Array, data: Array, offset: np.float32, lookup: Array, panel: Array, out: Array
) -> None:
    for j in range(PANEL):
        out[j] = offset + panel[1, j]
    whole = len(data) - len(data) % 4
    for at in range(0, whole, 4):  # four non-zeros a sweep, so that `out` is stored less often
        a, b = lookup[indices[at]], lookup[indices[at + 1]]
        c, d = lookup[indices[at + 2]], lookup[indices[at + 3]]
        p, q, r, s = data[at], data[at + 1], data[at + 2], data[at + 3]
        for j in range(PANEL):
            out[j] += p * panel[a, j] + q * panel[b, j] + r * panel[c, j] + s * panel[d, j]
    for at in range(whole, len(data)):
        a, p = lookup[indices[at]], data[at]
        for j in range(PANEL):
            out[j] += p * panel[a, j]


@jit_sums
def _sparse_block(
    starts: Array,
    stops: Array,
    indices: Array,
    data: Array,
    offsets: Array,
    lookup: Array,
    panel: Array,
    out: Array,
    first_column: int,
) -> None:
    exponents = np.empty(PANEL, np.float32)
    for i in range(len(offsets)):
        row = slice(starts[i], stops[i])
        _sparse_exponents(indices[row], data[row], offsets[i], lookup, panel, exponents)
        target = out[i, first_column : first_column + PANEL]
        for j in range(len(target)):
            target[j] = _exp2(exponents[j])


@jit_sums
def _sparse_sweep(
    starts: Array,
    stops: Array,
    indices: Array,
    data: Array,
    offsets: Array,
    lookup: Array,
    panel: Array,
    v: Array,
    u: Array,
) -> tuple[Array, Array]:
    by_row, by_column, recent = np.empty(len(u)), np.zeros(PANEL), np.zeros(PANEL, np.float32)
    exponents = np.empty(PANEL, np.float32)
    for i in range(len(u)):
        row = slice(starts[i], stops[i])
        _sparse_exponents(indices[row], data[row], offsets[i], lookup, panel, exponents)
        by_row[i] = _both_products(exponents, v, np.float32(u[i]), recent)
        if i % PANEL == PANEL - 1 or i == len(u) - 1:
            _flush(recent, by_column)
    return by_row, by_column
