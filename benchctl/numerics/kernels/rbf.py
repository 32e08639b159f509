"""Prepare rows for the compiled RBF kernel, in float32 or float64.

Centred rows carry offset_i = -gamma |x_i|^2 and values scaled by sqrt(2 gamma), both in base 2, so
that k(x_i, x_j) = 2^(offset_i + offset_j + x_i'x_j).
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from benchctl.base.arrays import Array, Matrix
from benchctl.numerics.kernels import tiles
from benchctl.numerics.kernels.frame import Frame
from benchctl.numerics.threads import slices

_LOG2E = 1 / math.log(2)
_MAX_NARROW_WIDTH = 24  # up to here the sparse loop beats a matrix product even on full rows


def rbf_rows(gamma: float, X: Matrix, precision: str) -> "SparseRbf | DenseRbf":
    """Prepare the rows in the form that suits their values, however X is stored."""
    scaling = _Scaling(gamma, Frame.of(X, centred=True), precision)
    is_sparse = scaling.frame.is_sparse or len(scaling.frame.columns) <= _MAX_NARROW_WIDTH
    return SparseRbf.of(scaling, X) if is_sparse else DenseRbf.of(scaling, X)


@dataclass(frozen=True)
class _Scaling:
    gamma: float
    frame: Frame
    precision: str

    def parts(self, X: Matrix, *, to_sparse: bool) -> Iterator[tuple[slice, Matrix, Array]]:
        """Yield some rows at a time: their place, their scaled values and their offsets."""
        rate = self.gamma * _LOG2E
        for part in slices(X.shape[0], 8192) or [slice(0, 0)]:
            with np.errstate(over="ignore"):
                moved, norms = self.frame.move(X[part], to_sparse=to_sparse)
                scaled = (moved * math.sqrt(2 * rate)).astype(self.precision)
                offsets = (-rate * norms).astype(self.precision)
            yield part, scaled, offsets


class _RbfRows:
    scaling: _Scaling
    is_worth_storing = False

    @property
    def precision(self) -> str:
        return self.scaling.precision

    def __len__(self) -> int:
        raise NotImplementedError

    def diagonal(self) -> Array:
        return np.ones(len(self))


@dataclass(frozen=True)
class SparseRbf(_RbfRows):
    scaling: _Scaling
    rows: tiles.SparseRows
    most_entries: int  # in one row

    @classmethod
    def of(cls, scaling: _Scaling, X: Matrix) -> Self:
        room, n_rows = scaling.frame.most_entries(X), X.shape[0]
        indices, values = np.empty(room, np.uint32), np.empty(room, scaling.precision)
        indptr, offsets = np.zeros(n_rows + 1, np.int64), np.empty(n_rows, scaling.precision)
        for part, scaled, own_offsets in scaling.parts(X, to_sparse=True):
            start, offsets[part] = indptr[part.start], own_offsets
            indptr[part.start : part.stop + 1] = start + scaled.indptr
            entries = slice(start, start + scaled.nnz)
            indices[entries], values[entries] = scaled.indices, scaled.data
        for each in (indices, values):
            each.resize(indptr[-1], refcheck=False)
        bounds = indptr.view(np.uint64)
        rows = (bounds[:-1], bounds[1:], offsets, indices, values)
        return cls(scaling, rows, int(np.diff(indptr).max(initial=0)))

    @property
    def reach(self) -> float:
        """Find the largest gamma |x - centre|^2."""
        return float(-self.rows[2].min() / _LOG2E)

    def __len__(self) -> int:
        return len(self.rows[0])

    def __getitem__(self, rows: slice | Array) -> Self:
        starts, stops, offsets = (np.ascontiguousarray(each[rows]) for each in self.rows[:3])
        return type(self)(self.scaling, (starts, stops, offsets, *self.rows[3:]), self.most_entries)

    def like(self, X: Matrix) -> Self:
        return self.of(self.scaling, X)

    def block(self, columns: Self) -> Array:
        out = np.empty((len(self), len(columns)), self.precision)
        tiles.sparse_block(self.rows, columns.rows, *columns._panel_space(), out)
        return out

    def sweep(self, columns: Self, v: Array, u: Array | None) -> tuple[Array, Array]:
        sums = tiles.new_sums(len(self), v, u, self.precision)
        tiles.sparse_sweep(self.rows, columns.rows, *columns._panel_space(), sums)
        return tiles.products(sums, len(columns))

    def _panel_space(self) -> tuple[Array, Array]:
        width, n_lanes = len(self.scaling.frame.columns), tiles.lanes_of(self.precision)
        n_features = min(width, n_lanes * self.most_entries)
        panel = tiles.aligned((n_features + tiles.FIRST_FEATURE) * n_lanes, self.precision)
        return np.zeros(width, np.uint32), panel


@dataclass(frozen=True)
class DenseRbf(_RbfRows):
    scaling: _Scaling
    augmented: Array  # [x, offset, 1], which pairs with [x, 1, offset] in one matrix product

    @classmethod
    def of(cls, scaling: _Scaling, X: Matrix) -> Self:
        augmented = np.ones((X.shape[0], len(scaling.frame.columns) + 2), scaling.precision)
        for part, scaled, offsets in scaling.parts(X, to_sparse=False):
            augmented[part, :-2], augmented[part, -2] = scaled, offsets
        return cls(scaling, augmented)

    @property
    def reach(self) -> float:
        """Find the largest gamma |x - centre|^2."""
        return float(-self.augmented[:, -2].min() / _LOG2E)

    def __len__(self) -> int:
        return len(self.augmented)

    def __getitem__(self, rows: slice | Array) -> Self:
        return replace(self, augmented=np.ascontiguousarray(self.augmented[rows]))

    def like(self, X: Matrix) -> Self:
        return self.of(self.scaling, X)

    def block(self, columns: Self) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            out = self.augmented @ columns._swapped(len(columns)).T
        tiles.exp2_in_place(out.reshape(-1), tiles.aligned(tiles.lanes_of(out.dtype), out.dtype))
        return out

    def sweep(self, columns: Self, v: Array, u: Array | None) -> tuple[Array, Array]:
        sums = tiles.new_sums(len(self), v, u, self.precision)
        tile = tiles.aligned(tiles.DENSE_TILE**2, self.precision)
        tiles.dense_sweep(self.augmented, columns._swapped(len(sums[0])), tile, sums)
        return tiles.products(sums, len(columns))

    def _swapped(self, n_rows: int) -> Array:
        """Return [x, 1, offset], and rows of zeros up to `n_rows`."""
        swapped = np.zeros((n_rows, self.augmented.shape[1]), self.precision)
        swapped[: len(self)] = self.augmented
        swapped[:, [-2, -1]] = swapped[:, [-1, -2]]
        return swapped
