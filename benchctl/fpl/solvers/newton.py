"""Reach tau-FPL's optimum faster than the paper does, with the same certificate.

The problem is in `objective`. Its top-k mean is max p'v / k over 0 <= p <= 1 with sum p = k. A
proximal term around the last p smooths it; minimise by Newton or L-BFGS steps, move p, and repeat
with less smoothing. This is the proximal method of multipliers (Rockafellar 1976). It stops when
the relative duality gap is at most `tol`.
"""

from functools import partial

import numpy as np

from benchctl.base.arrays import Array
from benchctl.fpl.solvers.objective import Bounds, Ranking
from benchctl.fpl.solvers.smooth import Level, Smoothed, SmoothRanking
from benchctl.numerics.centring import Centring
from benchctl.numerics.solution import Solution

MAX_ITER = 20_000
_MAX_ROUNDS, _MAX_INNER_STEPS = 200, 500
_SPARE_ROWS = 200


def solve_smoothed(
    problem: Ranking, tol: float, solver: str = "auto", max_iter: int | None = None
) -> Solution:
    """Minimise `objective`'s P by the proximal method of multipliers (Rockafellar 1976).

    It stops at a relative duality gap of `tol`, or after `max_iter` steps.
    """
    centring = Centring.of(problem.positives, problem.negatives)
    return centring.restore(_solve(problem.within(centring), tol, solver, max_iter or MAX_ITER))


def _solve(problem: Ranking, tol: float, solver: str, max_iter: int) -> Solution:
    (n, d), k, reg = problem.negatives.shape, problem.k, problem.reg
    bounds = Bounds(d)

    def is_done(point: Smoothed) -> bool:
        """Tell whether the problem is solved, or this round is down to half of the gap."""
        bounds.update(point.w, problem.primal(point.w, point.u, point.v), _dual(point, reg))
        left_in_round = point.gradient @ point.gradient / (2 * reg)
        return bounds.gap <= tol or left_in_round <= 0.5 * (bounds.primal - bounds.dual)

    # The smoothed mean's curvature is 1 / (k smoothing), so a small k starts with more.
    w, centre, smoothing, n_iter = np.zeros(d), np.full(n, k / n), max(1.0, 100 / k), 0
    for _ in range(_MAX_ROUNDS):
        level_of = partial(_top_mean, centre, k, smoothing)
        smooth = SmoothRanking(problem.positives, problem.negatives, reg, level_of)
        allowed = min(_MAX_INNER_STEPS, max_iter - n_iter)
        point, n_steps = smooth.minimise(w, solver, is_done, allowed)
        n_iter += n_steps
        if bounds.gap <= tol or n_iter == max_iter:
            break
        w, centre, smoothing = point.w, k * point.level.weights, max(0.6 * smoothing, 1e-6)
    return bounds.solution(n_iter, tol)


def _dual(point: Smoothed, reg: float) -> float:
    """Return the dual at the best multiple of alpha = 2 hinge, beta = sum(alpha) p / k."""
    hinge, pull = point.hinge, reg * point.w - point.gradient
    quadratic = 2 * (hinge @ hinge) / len(hinge) + pull @ pull / reg
    return float(2 * hinge.mean() ** 2 / quadratic) if quadratic > 0 else 0.0


def _top_mean(centre: Array, k: int, smoothing: float, v: Array) -> Level:
    """Maximise (p'v - smoothing/2 |p - centre|^2) / k, which gives p = clip(z - shift, 0, 1)."""
    rows, p = _top_weights(centre + v / smoothing, k)
    weights, curvature = np.zeros((2, len(v)))
    weights[rows], curvature[rows[p < 1]] = p, 1 / (k * smoothing)
    moved = weights - centre
    t = (p @ v[rows] - smoothing / 2 * (moved @ moved)) / k
    weights[rows] /= k
    return Level(float(t), weights, curvature, is_centred_by_weights=False)


def _top_weights(z: Array, k: int) -> tuple[Array, Array]:
    """Return the rows whose p is above 0, and their p."""
    n_tried = 2 * k + _SPARE_ROWS
    while True:
        # The highest rows suffice if the lowest of them gets no weight.
        floor = np.partition(z, -n_tried)[-n_tried] if 2 * n_tried < len(z) else -np.inf
        rows = np.flatnonzero(z >= floor)
        kth = np.partition(z[rows], -k)[-k]
        top = z[rows] - kth  # the shift then lies in [-1, 0], where it has all its digits
        shift = _shift(top[top > -1], k)
        if not floor - kth > shift:
            is_used = top > shift
            return rows[is_used], np.minimum(top[is_used] - shift, 1)
        n_tried *= 8


def _shift(z: Array, k: int) -> float:
    """Find the r in [-1, 0] at which clip(z - r, 0, 1) sums to k, by Newton and bisection."""
    low, high, r = np.nextafter(-1, -2), 0.0, -0.5
    for _ in range(100):
        p = (z - r).clip(0, 1)
        excess = p.sum() - k
        if abs(excess) <= 1e-13 * k:
            break
        low, high = (r, high) if excess > 0 else (low, r)
        following = r + excess / max(np.count_nonzero((p > 0) & (p < 1)), 1e-200)
        # Strictly inside, or it could go back and forth between two kinks.
        r = following if low < following < high else (low + high) / 2
        if excess > 0:
            z = z[p > 0]
    return r
