"""Fit the linear SVM behind `cs-svm` and `bs-svm`, with a free bias as in LIBSVM.

    P(w, b) = |w|^2 / 2 + sum_i C_i [1 - y_i (w'x_i + b)]+

LIBLINEAR (Fan et al., JMLR 2008) minimises P + b^2 / 2, which is another problem when the features
lie far from 0 or C is small. So its answer is checked against a lower bound on P. It stands if it
is within `ACCEPTED_GAP`, and otherwise Newton's method goes on from it to `FINISHED_GAP`.
"""

import warnings
from collections.abc import Iterator

import numpy as np

from benchctl.base.arrays import Array, Matrix
from benchctl.base.timing import untimed
from benchctl.numerics.centring import Centring
from benchctl.numerics.hinge import SmoothHinge
from benchctl.numerics.kernels.frame import squared_norms
from benchctl.numerics.linear import fit_linear
from benchctl.numerics.solution import Solution

ACCEPTED_GAP, FINISHED_GAP = 1e-2, 1e-5

_MAX_ROUNDS, _MAX_INNER_STEPS, _STARTING_PASSES = 40, 100, 500


def fit_hinge(
    X: Matrix,
    y: Array,
    cost: float,
    class_weight: dict[int, float] | None,
    max_iter: int,
    seed: int,
) -> Solution:
    """Minimise P, where C_i is `cost` times the weight of row i's class, -1 or +1.

    `max_iter` limits LIBLINEAR's passes, which `n_iter` counts, and the Newton steps after them.
    """
    centring, weight = Centring.of(X), class_weight or {1: 1.0, -1: 1.0}
    X, costs = centring(X), cost * np.where(y > 0, weight[1], weight[-1])
    w, b, n_passes = _liblinear(X, y, cost, class_weight, _max_passes(X, costs, max_iter), seed)
    first = upper = _primal(y, costs, w, X @ w + b)
    first_fit, lower = (w, b), 0.0
    for fit, primal, dual in _multiplier_rounds(X, y, costs, w, b, max_iter):
        lower = max(lower, dual)
        if first - lower <= ACCEPTED_GAP * first:
            (w, b), upper = first_fit, first
            break
        if primal < upper:
            (w, b), upper = (fit.coef, fit.intercept), primal
        if upper - lower <= FINISHED_GAP * upper:
            break
    gap = max(1 - lower / upper, 0.0)
    return centring.restore(Solution(w, upper, gap, n_passes, gap <= ACCEPTED_GAP, b), True)


def _max_passes(X: Matrix, costs: Array, max_iter: int) -> int:
    """Limit LIBLINEAR's passes to a start for Newton's method, if it is unlikely to finish.

    Where the classes overlap, it needs 7 to 30 times the mean of C_i |x_i|^2 passes.
    """
    is_in_reach = 7 * np.mean(costs * squared_norms(X)) <= max_iter
    return max_iter if is_in_reach else min(max_iter, _STARTING_PASSES)


def _liblinear(
    X: Matrix,
    y: Array,
    cost: float,
    class_weight: dict[int, float] | None,
    max_iter: int,
    seed: int,
) -> tuple[Array, float, int]:
    """Return LIBLINEAR's w, b and number of passes, at its own default tolerance."""
    with untimed():
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.svm import LinearSVC

    svm = LinearSVC(C=cost, loss="hinge", tol=0.1, class_weight=class_weight, max_iter=max_iter)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # the gap decides
        svm.set_params(random_state=seed).fit(X, y)
    return svm.coef_[0], float(svm.intercept_[0]), int(svm.n_iter_)


def _multiplier_rounds(
    X: Matrix, y: Array, costs: Array, w: Array, b: float, max_steps: int
) -> Iterator[tuple[Solution, float, float]]:
    """Run the method of multipliers from (w, b). Yield each fit, its P, and a lower bound."""
    smoothing, gap = 0.3, 1.0
    shares = np.clip(0.5 + (1 - y * (X @ w + b)) / smoothing, 0, 1)
    for _ in range(_MAX_ROUNDS):
        hinge = SmoothHinge(y, costs, shares, smoothing)
        tol, allowed = min(0.03 * gap, 1e-3), min(max_steps, _MAX_INNER_STEPS)
        fit = fit_linear(X, hinge, 1.0, tol, w, hinge.best_intercept, allowed)
        w, scores = fit.coef, X @ fit.coef + fit.intercept
        primal, dual = _primal(y, costs, w, scores), _dual(X, y, costs * hinge.shares(scores))
        yield fit, primal, dual
        max_steps -= fit.n_iter
        if max_steps == 0:
            return
        if fit.n_iter == allowed:  # too rough for Newton's method, and no guide to the multipliers
            smoothing *= 10
        else:
            shares = hinge.shares(scores)
            smoothing, gap = max(0.3 * smoothing, 1e-6), 1 - dual / primal


def _primal(y: Array, costs: Array, w: Array, scores: Array) -> float:
    return float(w @ w / 2 + costs @ np.maximum(1 - y * scores, 0))


def _dual(X: Matrix, y: Array, alpha: Array) -> float:
    """Bound P from below. A free bias needs one sum of alphas a class, so the larger shrinks."""
    sums = np.where(y > 0, alpha[y > 0].sum(), alpha[y < 0].sum())
    if not sums.min() > 0:
        return 0.0
    alpha = alpha * sums.min() / sums
    w = X.T @ (alpha * y)
    return float(alpha.sum() - w @ w / 2)
