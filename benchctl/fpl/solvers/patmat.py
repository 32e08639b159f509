"""Solve Pat&Mat-NP (Adam, Macha and others), which ranks above a surrogate quantile.

    P(w) = mean_i [1 + t(w) - w'x_i]+^2 + reg/2 |w|^2

over the positives. For the negatives' scores v, t solves
mean_j [1 + theta (v_j - t)]+^2 = tau. The squared hinge is our choice; it makes the
objective smooth, and w = 0 is optimal only if the two classes have one mean.
"""

import math
from functools import partial

import numpy as np

from benchctl.base.arrays import Array, Matrix
from benchctl.fpl.solvers.smooth import Level, Smoothed, SmoothRanking
from benchctl.numerics.centring import Centring
from benchctl.numerics.solution import Solution

MAX_ITER = 5000


def solve_patmat(
    positives: Matrix, negatives: Matrix, tau: float, theta: float, reg: float, tol: float
) -> Solution:
    """Minimise P until |gradient|^2 / (2 reg), which bounds the gap, is at most `tol` P.

    The bound holds because P is reg-strongly convex.
    """
    centring = Centring.of(positives, negatives)
    smooth = SmoothRanking(
        centring(positives), centring(negatives), reg, partial(_quantile, tau, theta)
    )

    def gap(point: Smoothed) -> float:
        return float(point.gradient @ point.gradient / (2 * reg * point.value))

    start = np.zeros(len(centring.columns))
    point, n_iter = smooth.minimise(start, "auto", lambda point: gap(point) <= tol, MAX_ITER)
    return centring.restore(Solution(point.w, point.value, gap(point), n_iter, gap(point) <= tol))


def _quantile(tau: float, theta: float, v: Array) -> Level:
    """Find the level t by Newton's method from below on |e(t)|, which is convex and falling."""
    target, t = math.sqrt(len(v) * tau), v.mean() + (1 - math.sqrt(tau)) / theta
    for _ in range(100):
        e = np.maximum(1 + theta * (v - t), 0)
        norm = math.sqrt(e @ e)
        if norm - target <= 1e-14 * target:
            break
        following = t + (norm - target) * norm / (theta * e.sum())
        if following == t:
            break
        t = following
    return Level(t, e / e.sum(), theta / e.sum() * (e > 0), is_centred_by_weights=True)
