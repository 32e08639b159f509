"""Compute kernel matrices in ONNX."""

import numpy as np
from scipy import sparse

from benchctl.base.arrays import Matrix
from benchctl.base.errors import InputError
from benchctl.numerics.kernels import Kernel
from benchctl.numerics.matrices import columns_in_use, dense, take_columns
from benchctl.saved.export.graph import Value

_FAR = 1e4  # of the exponent at the centre; beyond it, inner products lose too many digits
_ROUNDING = 1e-14  # of a squared distance, for the size of the squared norms


def kernel_matrix(kernel: Kernel, basis: Matrix, X: Value) -> Value:
    """Return the kernel's value for each row of X and each row of the basis."""
    if callable(kernel.name):
        raise InputError(
            f"--format onnx: the kernel {kernel.name} is Python code, which the file cannot hold; "
            "serve this model with load_model"
        )
    X.graph.holds(basis.shape[0])
    if kernel.distance:
        return (_distances(kernel, basis, X) * -float(kernel.gamma)).op("Exp")
    X, basis, _ = _in_use(X, basis)
    dots = X @ basis.T
    if kernel.is_linear:
        return dots
    dots = dots * float(kernel.gamma) + float(kernel.coef0)
    return dots.op("Tanh") if kernel.name == "sigmoid" else dots.op("Pow", float(kernel.degree))


def _in_use(X: Value, basis: Matrix) -> tuple[Value, Matrix, Value | None]:
    """Part the columns that a sparse basis uses from the others, which are returned last."""
    columns, rest = np.arange(basis.shape[1]), None
    if sparse.issparse(basis) and 0 < len(used := columns_in_use(basis)) < len(columns):
        X, rest = X.take(used), X.take(np.setdiff1d(columns, used))
        basis = take_columns(basis, used)
    X.graph.reserve(basis.shape[0] * basis.shape[1])
    return X, dense(basis), rest


def _distances(kernel: Kernel, basis: Matrix, X: Value) -> Value:
    X, basis, rest = _in_use(X, basis)
    is_l1, is_rooted = kernel.distance == "cityblock", kernel.distance == "euclidean"
    norm = "ReduceL1" if is_l1 else "ReduceSumSquare"
    centre = np.median(basis, axis=0)
    norms = np.sum((basis - centre) ** 2, axis=1)
    reach = kernel.gamma * (1e3 * np.sqrt(norms.max()) if is_rooted else norms.max())
    if is_l1 or reach > _FAR:
        X.graph.holds(basis.size)
        found = (X.op("Unsqueeze", [1]) - basis).op(norm, [2], keepdims=0)
    else:
        X = X - centre
        sizes = X.op(norm, [1]) + norms
        found = sizes + X @ (-2 * (basis - centre).T)
        if is_rooted:  # the root would magnify what rounding leaves between equal rows
            found = found * (found > sizes * _ROUNDING).cast()
    found = found if rest is None else found + rest.op(norm, [1])
    return found.op("Sqrt") if is_rooted else found
