"""A fitted kernel model: f(x) = sum_j coef_j k(basis_j, x) + intercept."""

from dataclasses import dataclass

from benchctl.arrays import Array, Matrix
from benchctl.numerics.kernels import Kernel, Rows64, kernel_product
from benchctl.numerics.rbf32 import fastest_rows
from benchctl.numerics.threads import block_threads


@dataclass(frozen=True)
class Expansion:
    kernel: Kernel
    basis: Matrix | None  # None for a linear model, whose `coef` is its weight vector
    coef: Array
    intercept: float
    precision: str = "float64"  # float32 only if the fit showed it to be accurate enough

    @classmethod
    def of(cls, kernel: Kernel, basis: Matrix, coef: Array, intercept: float) -> "Expansion":
        """In float64, with a linear kernel's rows summed into one weight vector."""
        if kernel.name == "linear":
            return cls(kernel, None, basis.T @ coef, intercept)
        return cls(kernel, basis, coef, intercept)

    def __call__(self, X: Matrix) -> Array:
        if self.basis is None:
            return X @ self.coef + self.intercept
        prepare = fastest_rows if self.precision == "float32" else Rows64.of
        basis = prepare(self.kernel, self.basis)
        with block_threads():
            return kernel_product(basis.like(X), basis, self.coef) + self.intercept
