"""Fit L2-regularised linear models with a smooth loss, by Newton's method."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy import sparse

from benchctl.base.arrays import Array, Matrix
from benchctl.numerics.descent import Point, descend
from benchctl.numerics.gram import cautious_diagonal, centred_gram, inverse_of, weighted_gram
from benchctl.numerics.solution import Solution

MAX_CHOLESKY_WIDTH = 1000

# From scores to the summed loss, and its first and second derivative in each score.
Loss: TypeAlias = Callable[[Array], tuple[float, Array, Array]]


@dataclass(frozen=True)
class _Fit(Point):
    intercept: float
    curvature: Array


def fit_linear(
    X: Matrix,
    loss: Loss,
    reg: float,
    tol: float,
    start: Array | None = None,
    best_intercept: Callable[[Array, float], float] | None = None,
    max_iter: int = 200,
) -> Solution:
    """Minimise P(w) = reg/2 |w|^2 + loss(Xw + b), with b = 0 unless `best_intercept` is given.

    b is refitted at every w, so P is reg-strongly convex in w and |gradient|^2 / (2 reg) bounds
    the gap. Stops when that is at most tol P.
    """
    intercept = 0.0

    def evaluate(w: Array) -> _Fit:
        nonlocal intercept
        scores = X @ w
        if best_intercept:
            intercept = best_intercept(scores, intercept)
        value, slope, curvature = loss(scores + intercept)
        return _Fit(w, value + reg / 2 * (w @ w), reg * w + X.T @ slope, intercept, curvature)

    def gap(fit: _Fit) -> float:
        return float(fit.gradient @ fit.gradient / (2 * reg * max(abs(fit.value), 1e-300)))

    def direction(fit: _Fit) -> Array:
        solve = _cholesky_step if X.shape[1] <= MAX_CHOLESKY_WIDTH else _cg_step
        return solve(X, fit, reg, best_intercept is not None)

    first = evaluate(np.zeros(X.shape[1]) if start is None else start)
    fit, n_iter = descend(evaluate, first, direction, lambda fit: gap(fit) <= tol, max_iter)
    return Solution(fit.w, fit.value, gap(fit), n_iter, gap(fit) <= tol, fit.intercept)


def _cholesky_step(X: Matrix, fit: _Fit, reg: float, centred: bool) -> Array:
    hessian = centred_gram(X, fit.curvature) if centred else weighted_gram(X, fit.curvature)
    return -inverse_of(hessian + reg * np.eye(X.shape[1]))(fit.gradient)


def _cg_step(X: Matrix, fit: _Fit, reg: float, centred: bool) -> Array:
    from scipy.sparse.linalg import LinearOperator, cg

    active = np.flatnonzero(fit.curvature)
    X, weights = X[active], fit.curvature[active]

    def hessian_times(v: Array) -> Array:
        scores = X @ v
        if centred:
            scores -= weights @ scores / weights.sum()
        return reg * v + X.T @ (weights * scores)

    diagonal = cautious_diagonal(X, weights, reg)
    hessian = LinearOperator((X.shape[1],) * 2, hessian_times, dtype=float)
    return cg(hessian, -fit.gradient, rtol=0.05, maxiter=500, M=sparse.diags(1 / diagonal))[0]
