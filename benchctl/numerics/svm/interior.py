"""Fit the linear SVM by an interior-point method, whose time hardly depends on cost or scale.

It is Mehrotra's predictor-corrector method (1992, "On the implementation of a primal-dual
interior point method"). Each Newton system is reduced to one in w and b, as in Ferris and Munson
(2002, "Interior-point methods for massive support vector machines").
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from benchctl.base.arrays import Array, Matrix
from benchctl.numerics.gram import inverse_of, weighted_gram
from benchctl.numerics.svm.dual import box, feasible

_GAP = 1e-10
_MAX_ITER = 150


class _Point(NamedTuple):
    """This is an iterate, or a step from one."""

    alpha: Array
    room: Array  # cost - alpha, a variable of its own so that it keeps its digits near 0
    surplus: Array  # the multiplier of alpha >= 0: how far the margin exceeds 1
    slack: Array  # the multiplier of room >= 0: the hinge loss
    plane: Array  # w, then b

    def moved(self, step: "_Point", length: float) -> "_Point":
        return _Point(*(mine + length * change for mine, change in zip(self, step)))

    def complementarity(self) -> float:
        return float(self.alpha @ self.surplus + self.room @ self.slack)

    def reach(self, step: "_Point") -> float:
        """Find the length of `step` at which a variable first reaches 0."""
        return 1 / max(1e-300, *(-(change / mine).min() for mine, change in zip(self[:4], step)))


def interior_beta(X: Matrix, y: Array, costs: Array) -> tuple[Array, int]:
    """Find a feasible beta near the optimum, for costs above 0, and count the iterations.

    It stops when complementarity is 1e-10 of the objective. Rows whose multiplier outweighs
    their distance from a bound are then put on it, which leaves SMO a few steps to do.
    """
    totals = np.bincount(y > 0, costs)
    alpha = costs / 2 * (totals.min() / totals)[(y > 0).astype(int)]
    point = _Point(alpha, costs - alpha, np.ones(len(y)), np.ones(len(y)), np.zeros(X.shape[1] + 1))
    shares, n_iter = costs / (2 * costs.sum()), 0
    while n_iter < _MAX_ITER:
        gap, w = point.complementarity(), point.plane[:-1]
        if gap < _GAP * (w @ w / 2 + costs @ point.slack):
            break
        towards = _newton(X, y, point)
        guess = towards(0.0, 0.0)
        reached = point.moved(guess, min(1.0, point.reach(guess))).complementarity()
        centre = (reached / gap) ** 3 * gap * shares
        step = towards(centre - guess.alpha * guess.surplus, centre - guess.room * guess.slack)
        if not np.isfinite(step.plane).all():
            break
        point, n_iter = point.moved(step, min(1.0, 0.995 * point.reach(step))), n_iter + 1
    scale = np.minimum(costs, point.alpha.max())
    alpha = np.where(point.room < scale * point.slack, costs, point.alpha)
    alpha[point.alpha < scale * point.surplus] = 0.0
    return feasible(y * alpha, *box(y, costs)), n_iter


def _newton(X: Matrix, y: Array, point: _Point) -> Callable[[Array | float, Array | float], _Point]:
    """Factor once, and return the step for targets of alpha * surplus and room * slack."""
    alpha, room, surplus, slack, plane = point
    surplus_rate, slack_rate = surplus / alpha, slack / room
    weights = 1 / (surplus_rate + slack_rate)
    system = np.empty((len(plane), len(plane)))
    system[:-1, :-1] = weighted_gram(X, weights) + np.eye(X.shape[1])
    system[-1] = system[:, -1] = np.append(X.T @ weights, weights.sum())
    solve = inverse_of(system)
    shortfall = 1 - y * (X @ plane[:-1] + plane[-1])

    def towards(lower_target: Array | float, upper_target: Array | float) -> _Point:
        lower_pull, upper_pull = lower_target / alpha, upper_target / room
        residual = shortfall + lower_pull - upper_pull
        beta = y * (alpha + weights * residual)
        d_plane = solve(np.append(X.T @ beta - plane[:-1], beta.sum()))
        d_alpha = weights * (residual - y * (X @ d_plane[:-1] + d_plane[-1]))
        d_surplus = lower_pull - surplus - surplus_rate * d_alpha
        d_slack = upper_pull - slack + slack_rate * d_alpha
        return _Point(d_alpha, -d_alpha, d_surplus, d_slack, d_plane)

    return towards
