"""Call a user's function(A, B, gamma), which gives the kernel of the rows A against B."""

from collections.abc import Callable
from typing import Any

import numpy as np

from benchctl.base.arrays import Array, Matrix
from benchctl.base.errors import InputError, describe
from benchctl.numerics.matrices import MAX_DENSE_WIDTH, dense

_CHECKED_ROWS = 300


def users_block(function: Callable[..., Any], A: Matrix, B: Matrix, gamma: float) -> Array:
    if A.shape[1] <= MAX_DENSE_WIDTH:
        A, B = dense(A), dense(B)
    try:
        K = np.array(dense(function(A, B, gamma)), float, order="C")
    except Exception as error:
        raise InputError(f"the kernel {function} failed ({describe(error)})") from error
    if K.shape != (shape := (A.shape[0], B.shape[0])):
        raise InputError(f"the kernel {function} returned the shape {K.shape}, and not {shape}")
    if not np.isfinite(K).all():
        raise InputError(f"the kernel {function} returned NaN or an infinite value")
    return K


def check_kernel(function: Callable[..., Any], X: Matrix, gamma: float) -> None:
    """Refuse a function that is no kernel on a sample of these rows."""
    drawn = np.random.default_rng(0).permutation(X.shape[0])[:_CHECKED_ROWS]
    K = users_block(function, X[drawn], X[drawn], gamma)
    corner = users_block(function, X[drawn[:1]], X[drawn[: len(K) // 2 + 1]], gamma)
    rounding, fault = 1e-6 * np.abs(K).max(), ""
    if np.abs(K - K.T).max() > rounding:
        fault = "is not symmetric: k(a, b) differs from k(b, a)"
    elif np.abs(corner - K[:1, : corner.shape[1]]).max() > rounding:
        fault = "gives two rows a value that depends on the other rows in the call"
    elif (least := np.linalg.eigvalsh(K)[0]) < -10 * rounding:
        fault = f"is not positive definite: its matrix has the eigenvalue {least:.3g}"
    if fault:
        raise InputError(f"at gamma = {gamma:g}, the kernel {function} {fault}")
