"""Bend and weigh each column before a scorer sees it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from benchctl.base.arrays import Array, Matrix


@dataclass(frozen=True)
class Warp:
    """This maps x to weight (asinh((x - centre) / unit) + asinh(centre / unit)), and 0 to 0."""

    centre: Array
    unit: Array
    weight: Array

    def __call__(self, X: Matrix) -> Matrix:
        if not sparse.issparse(X):
            return self._of(X, slice(None))
        return sparse.csr_matrix(
            (self._of(X.data, X.indices), X.indices, X.indptr), X.shape, copy=True
        )

    def _of(self, values: Array, columns: Array | slice) -> Array:
        centre, unit = self.centre[columns], self.unit[columns]
        return self.weight[columns] * (
            np.arcsinh((values - centre) / unit) + np.arcsinh(centre / unit)
        )


@dataclass(frozen=True)
class Warped:
    warp: Warp
    scorer: Callable[[Matrix], Array]

    def __call__(self, X: Matrix) -> Array:
        return self.scorer(self.warp(X))
