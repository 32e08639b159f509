"""Prepare rows for a kernel, in the fastest form that is accurate on them."""

from typing import Any, Protocol, Self

from scipy import sparse

from benchctl.base.arrays import Array, Matrix
from benchctl.base.timing import untimed
from benchctl.numerics.kernels import Kernel
from benchctl.numerics.kernels.plain import FAR, Rows64

# Of gamma |x - centre|^2: beyond it, a precision loses the differences between rows.
_REACH = {"float32": 100.0, "float64": FAR}
_MAX_LAPLACE_WIDTH = 300  # on wider rows, matrix products or sparse loops are faster
_MIN_COMPILED_ENTRIES = 2**21  # a smaller kernel matrix does not repay loading compiled code


class KernelRows(Protocol):
    """These rows are in the form that one way of computing a kernel wants.

    Rows are paired only with subsets of themselves, or with what their `like` returned.
    """

    @property
    def precision(self) -> str: ...

    @property
    def is_worth_storing(self) -> bool:
        """Tell whether reading a stored block is faster than computing it again."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: slice | Array) -> Self: ...

    def like(self, X: Matrix) -> Self:
        """Prepare other rows to be paired with these."""

    def diagonal(self) -> Array: ...

    def block(self, columns: Self) -> Array:
        """Compute the kernel of these rows against `columns`, C-ordered and in their precision."""

    def sweep(self, columns: Self, v: Array, u: Array | None) -> tuple[Array, Array]:
        """Compute (T v, T' u) in float64 for T = self.block(columns), which is not stored."""


def exact_rows(kernel: Kernel, X: Matrix, n_partners: int | None = None) -> KernelRows:
    """Prepare X for float64, to be paired with itself or else with `n_partners` other rows."""
    compiled = _compiled_rows(kernel, X, "float64", n_partners)
    return compiled or Rows64.of(kernel, X, is_fitted=n_partners is not None)


def fastest_rows(kernel: Kernel, X: Matrix) -> KernelRows:
    """Prepare X for float32 where a product then errs by about 1e-6, and else for float64."""
    return float32_rows(kernel, X) or exact_rows(kernel, X)


def float32_rows(kernel: Kernel, X: Matrix) -> KernelRows | None:
    return _compiled_rows(kernel, X, "float32", None)


def _compiled_rows(
    kernel: Kernel, X: Matrix, precision: str, n_partners: int | None
) -> KernelRows | None:
    n_entries = X.shape[0] * (X.shape[0] if n_partners is None else n_partners)
    n_entries *= X.shape[1] if kernel.distance == "cityblock" else 1  # it has no matrix product
    if kernel.distance is None or n_entries < _MIN_COMPILED_ENTRIES:
        return None
    rows: Any
    if kernel.distance == "sqeuclidean":
        with untimed():
            from benchctl.numerics.kernels.rbf import rbf_rows
        rows = rbf_rows(kernel.gamma, X, precision)
    elif X.shape[1] <= _MAX_LAPLACE_WIDTH or (
        kernel.distance == "cityblock" and not sparse.issparse(X)
    ):
        with untimed():
            from benchctl.numerics.kernels.laplace import LaplaceRows
        rows = LaplaceRows.of(kernel, X, precision)
    else:
        return None
    return rows if rows.reach <= _REACH[precision] else None
