"""Solve tau-FPL's dual by accelerated projected gradient, as in Zhang et al. (AAAI 2018).

    minimise g = m reg/2 |w|^2 + sum_i (alpha_i^2 / 4 - alpha_i)
    where    w = (Xp'alpha - Xn'beta) / (m reg)

over the set of `projection`, for the m positives Xp and the negatives Xn.

The step rule and the restarts are ours. The authors stop when g barely changes, which can leave w
worse than 0; this stops on the duality gap, with -g / m as the lower bound.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from benchctl.base.arrays import Array
from benchctl.fpl.solvers.objective import Bounds, Ranking
from benchctl.numerics.centring import Centring
from benchctl.numerics.solution import Solution

MAX_ITER = 20_000

Projection = Callable[[Array, Array, int], tuple[Array, Array]]


class _Dual(NamedTuple):
    """A dual point carries w and the scores, which are linear in it and are extrapolated too."""

    alpha: Array
    beta: Array
    w: Array
    u: Array
    v: Array


def solve_apg(
    problem: Ranking, tol: float, project: Projection, max_iter: int | None = None
) -> Solution:
    """Minimise `objective`'s P by the paper's method (Zhang et al., AAAI 2018).

    It stops at a relative duality gap of `tol`, or after `max_iter` steps.
    """
    centring = Centring.of(problem.positives, problem.negatives)
    return centring.restore(_solve(problem.within(centring), tol, project, max_iter or MAX_ITER))


def _solve(problem: Ranking, tol: float, project: Projection, max_iter: int) -> Solution:
    (m, d), n = problem.positives.shape, problem.negatives.shape[0]
    x = y = _Dual(*(np.zeros(size) for size in (m, n, d, m, n)))
    bounds, lipschitz, theta, n_iter = Bounds(d), 0.5, 1.0, 0
    while bounds.gap > tol and n_iter < max_iter:
        n_iter += 1
        new, lipschitz = _gradient_step(problem, y, max(0.9 * lipschitz, 1e-3), project)
        g = m * problem.reg / 2 * (new.w @ new.w) + new.alpha @ new.alpha / 4 - new.alpha.sum()
        bounds.update(new.w, problem.primal(new.w, new.u, new.v), -g / m)
        if _has_overshot(x, y, new):
            theta = 1.0
        following = (1 + math.sqrt(1 + 4 * theta**2)) / 2
        y = _Dual(*(now + (theta - 1) / following * (now - before) for now, before in zip(new, x)))
        x, theta = new, following
    return bounds.solution(n_iter, tol)


def _has_overshot(last: _Dual, ahead: _Dual, new: _Dual) -> bool:
    """Tell whether the step from `ahead` went against the momentum, which then restarts."""
    in_alpha = (new.alpha - ahead.alpha) @ (new.alpha - last.alpha)
    return bool(in_alpha + (new.beta - ahead.beta) @ (new.beta - last.beta) < 0)


def _gradient_step(
    problem: Ranking, y: _Dual, lipschitz: float, project: Projection
) -> tuple[_Dual, float]:
    """Double the Lipschitz estimate until it holds; g is quadratic, so the test is exact."""
    positives, negatives, scale = problem.positives, problem.negatives, len(y.u) * problem.reg
    while lipschitz < 1e300:
        alpha, beta = project(
            y.alpha - (y.u + y.alpha / 2 - 1) / lipschitz, y.beta + y.v / lipschitz, problem.k
        )
        w = (positives.T @ alpha - negatives.T @ beta) / scale
        da, db, dw = alpha - y.alpha, beta - y.beta, w - y.w
        moved = da @ da + db @ db
        if moved == 0 or scale * (dw @ dw) + da @ da / 2 <= lipschitz * moved * (1 + 1e-10):
            return _Dual(alpha, beta, w, positives @ w, negatives @ w), lipschitz
        lipschitz *= 2
    raise FloatingPointError("the dual overflowed; scale the features")
