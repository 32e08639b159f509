"""Hold a fitted kernel model, f(x) = sum_j coef_j k(basis_j, x) + intercept."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from benchctl.base.arrays import Array, Matrix
from benchctl.numerics.kernels import Kernel
from benchctl.numerics.kernels.product import matrix_product
from benchctl.numerics.kernels.rows import exact_rows
from benchctl.numerics.threads import block_threads, map_blocks, slices

_BLOCK_ROWS = 2048


@dataclass(frozen=True)
class Expansion:
    """It keeps copies of its arrays, and scores each row in float64, whatever the other rows."""

    kernel: Kernel
    basis: Matrix | None  # None for a linear model, whose `coef` is its weight vector
    coef: Array  # for more than two classes, with a column for each
    intercept: Any  # a number, or one for each column

    def __post_init__(self) -> None:
        object.__setattr__(self, "basis", None if self.basis is None else self.basis.copy())
        object.__setattr__(self, "coef", np.array(self.coef, float))

    @classmethod
    def of(cls, kernel: Kernel, basis: Matrix, coef: Array, intercept: float) -> "Expansion":
        """Make the expansion. A linear kernel's rows are summed into one weight vector."""
        if kernel.name == "linear":
            return cls(kernel, None, basis.T @ coef, intercept)
        return cls(kernel, basis, coef, intercept)

    @classmethod
    def linear(cls, w: Array, intercept: float = 0.0) -> "Expansion":
        return cls(Kernel("linear"), None, w, float(intercept))

    def __call__(self, X: Matrix) -> Array:
        if self.basis is None:
            return X @ self.coef + self.intercept
        basis = exact_rows(self.kernel, self.basis, X.shape[0])
        scores = np.full((X.shape[0], *self.coef.shape[1:]), self.intercept, float)

        def add_terms(part: slice) -> None:
            rows = basis.like(X[part])
            if self.coef.ndim == 1:
                scores[part] += rows.sweep(basis, self.coef, None)[0]
            else:
                scores[part] += matrix_product(rows, basis, self.coef)

        with block_threads():
            list(map_blocks(add_terms, slices(len(scores), _BLOCK_ROWS)))
        return scores
