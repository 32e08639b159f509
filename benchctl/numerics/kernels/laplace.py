"""Prepare rows for the compiled Laplace kernels, in float32 or float64.

Distances are summed from differences, so equal rows are at exactly 0. The rows are centred, and
scaled by gamma in base 2, so that k = 2^-distance.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from benchctl.base.arrays import Array, Matrix
from benchctl.numerics.compiled import jit_bare
from benchctl.numerics.intrinsics import (
    add,
    add_absolute,
    add_square,
    add_times,
    exp2,
    load,
    root,
    store,
)
from benchctl.numerics.kernels import Kernel
from benchctl.numerics.kernels.frame import Frame
from benchctl.numerics.kernels.plain import sweep_by_blocks
from benchctl.numerics.kernels.tiles import aligned, lanes_of
from benchctl.numerics.matrices import dense


@dataclass(frozen=True)
class LaplaceRows:
    kernel: Kernel
    centre: Array
    X: Array

    is_worth_storing = True

    @classmethod
    def of(cls, kernel: Kernel, X: Matrix, precision: str) -> Self:
        frame, centre = Frame.of(X, centred=True), np.zeros(X.shape[1])
        centre[frame.columns] = frame.centre
        return cls(kernel, centre, np.empty(0, precision)).like(X)

    @property
    def precision(self) -> str:
        return self.X.dtype.name

    @property
    def reach(self) -> float:
        """Find the largest exponent that a row has against the centre, by the L1 distance."""
        return float(np.abs(self.X).sum(axis=1).max())

    def __len__(self) -> int:
        return len(self.X)

    def __getitem__(self, rows: slice | Array) -> Self:
        return replace(self, X=self.X[rows])

    def like(self, X: Matrix) -> Self:
        with np.errstate(over="ignore"):
            scaled = (dense(X) - self.centre) * (self.kernel.gamma / math.log(2))
            return replace(self, X=np.ascontiguousarray(scaled, self.X.dtype))

    def diagonal(self) -> Array:
        return np.ones(len(self))

    def block(self, columns: Self) -> Array:
        out, n_lanes = np.empty((len(self), len(columns)), self.X.dtype), lanes_of(self.X.dtype)
        panel = aligned((self.X.shape[1] + 2) * n_lanes, out.dtype).reshape(-1, n_lanes)
        panel[:] = 0
        _block(self.X, columns.X, self.kernel.distance == "cityblock", panel, out)
        return out

    def sweep(self, columns: Self, v: Array, u: Array | None) -> tuple[Array, Array]:
        return sweep_by_blocks(self, columns, v, u)


@jit_bare
def _block(rows: Array, columns: Array, is_l1: bool, panel: Array, out: Array) -> None:
    """Fill `out` with the kernel values.

    `panel` takes some columns, feature by feature. Then come zeros, and a spare row.
    """
    width, n_lanes, n_columns = rows.shape[1], panel.shape[1], len(columns)
    for first in range(0, n_columns, n_lanes):
        n_here = min(n_lanes, n_columns - first)
        for j in range(n_here):
            for feature in range(width):
                panel[feature, j] = -columns[first + j, feature]
        for i in range(len(rows)):
            total = load(panel, width * n_lanes)
            if is_l1:
                for feature in range(width):
                    total = add_absolute(
                        total, add(load(panel, feature * n_lanes), rows[i, feature])
                    )
            else:
                for feature in range(width):
                    total = add_square(total, add(load(panel, feature * n_lanes), rows[i, feature]))
                total = root(total)
            k = exp2(add_times(load(panel, width * n_lanes), -1, total))
            if n_here == n_lanes:
                store(out, i * n_columns + first, k)
            else:
                store(panel, (width + 1) * n_lanes, k)
                for j in range(n_here):
                    out[i, first + j] = panel[width + 1, j]
