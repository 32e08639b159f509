"""A faster route to tau-FPL's optimum, with the same certificate.

The top-k mean is max p'v / k over 0 <= p <= 1 with sum p = k. A proximal term around the last p
smooths it; minimise by Newton or L-BFGS steps, move p, and repeat with less smoothing.
"""

from functools import partial

import numpy as np

from benchctl.arrays import Array
from benchctl.compiled import jit_bare_sums
from benchctl.fpl.objective import Bounds, Ranking
from benchctl.fpl.smooth import Level, Smoothed, SmoothRanking
from benchctl.numerics.descent import descend
from benchctl.numerics.solution import Solution

MAX_ITER = 20_000
_MAX_ROUNDS, _MAX_INNER_STEPS = 200, 500


def solve_smoothed(
    problem: Ranking, tol: float, solver: str = "auto", max_iter: int | None = None
) -> Solution:
    (n, d), k, reg = problem.negatives.shape, problem.k, problem.reg
    smooth, bounds = SmoothRanking(problem.positives, problem.negatives, reg), Bounds(d)

    def is_done(point: Smoothed) -> bool:
        bounds.update(point.w, problem.primal(point.w, point.u, point.v), _dual(point, reg))
        is_solved = point.gradient @ point.gradient / (2 * reg) <= 0.1 * (
            bounds.primal - bounds.dual
        )
        return bounds.gap <= tol or is_solved

    w, centre, smoothing, n_iter = np.zeros(d), np.full(n, k / n), 1.0, 0
    for _ in range(_MAX_ROUNDS):
        evaluate = partial(smooth.at, level_of=partial(_top_mean, centre, k, smoothing))
        allowed = min(_MAX_INNER_STEPS, (max_iter or MAX_ITER) - n_iter)
        point, n_steps = descend(evaluate, evaluate(w), smooth.directions(solver), is_done, allowed)
        n_iter += n_steps
        if n_steps == allowed:
            is_done(point)
        if bounds.gap <= tol or n_iter == (max_iter or MAX_ITER):
            break
        w, centre, smoothing = point.w, k * point.level.weights, max(0.3 * smoothing, 1e-6)
    return bounds.solution(n_iter, tol)


def _dual(point: Smoothed, reg: float) -> float:
    """The dual at the best multiple of the feasible alpha = 2 hinge, beta = sum(alpha) p / k."""
    hinge, pull = point.hinge, reg * point.w - point.gradient
    quadratic = 2 * (hinge @ hinge) / len(hinge) + pull @ pull / reg
    return float(2 * hinge.mean() ** 2 / quadratic) if quadratic > 0 else 0.0


def _top_mean(centre: Array, k: int, smoothing: float, v: Array) -> Level:
    z = centre + v / smoothing
    z -= np.partition(z, -k)[-k]  # the shift then lies in [-1, 1], where it has all its digits
    p = np.clip(z - _shift(z, k), 0, 1)
    t = (p @ v - smoothing / 2 * ((p - centre) @ (p - centre))) / k
    return Level(
        float(t), p / k, ((p > 0) & (p < 1)) / (k * smoothing), is_centred_by_weights=False
    )


@jit_bare_sums
def _shift(z: Array, k: int) -> float:
    """The r at which clip(z - r, 0, 1) sums to k: Newton's method, guarded by bisection."""
    low, high, r = -1.0, 1.0, -0.5
    for _ in range(100):
        excess, n_free = -float(k), 0
        for j in range(len(z)):
            excess += min(max(z[j] - r, 0.0), 1.0)
            n_free += (z[j] > r) & (z[j] < r + 1)
        if abs(excess) <= 1e-13 * k:
            break
        low, high = (r, high) if excess > 0 else (low, r)
        following = r + excess / max(n_free, 1e-300)
        r = following if low < following < high else (low + high) / 2
    return r
