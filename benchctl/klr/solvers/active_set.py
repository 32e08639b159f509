"""Solve the KLR of `objective` exactly at a large cost, with the RBF kernel and an intercept.

There, a few thousand rows near the boundary hold nearly all the curvature. So Newton's method
starts from a rough SVM, moves only the rows that add to the gap, and solves for the heaviest of
them by Cholesky and for the rest by conjugate gradients. It stops at a relative gap of `tol`, or
when the gap stops falling; `exact` goes on from there. The method is ours.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack
from scipy.special import logit

from benchctl.base.arrays import Array
from benchctl.klr.solvers.footprint import MAX_HEAVY_ROWS
from benchctl.klr.solvers.objective import Iterate, Objective
from benchctl.numerics.kernels.product import KernelOperator, kernel_product
from benchctl.numerics.kernels.rows import KernelRows
from benchctl.numerics.logistic import LogisticLoss
from benchctl.numerics.svm.working_sets import rough_beta

_MAX_SUPPORT = 4000  # with more, `exact`'s low-rank preconditioner is faster
_SVM_SHARE = 1 / 3  # of the cost: that SVM's margins, tripled, resemble KLR's
_LEAST_HEAVY_CURVATURE = 0.02
_FULL_STEPS_BELOW = 1e-4  # of the gap, where float32's noise in P hides a step's gain
_MAX_IDLE_STEPS, _MAX_CG_STEPS = 4, 30
# Keeps subnormal numbers, which are slow, out of the factor. The intercept absorbs it.
_CONSTANT = 1e-5


def svm_start(rows: KernelRows, objective: Objective) -> Iterate | None:
    """Start from a rough SVM, or return None if it has too many support vectors for that to pay."""
    pos, neg = objective.loss.pos, objective.loss.neg
    sides = np.flatnonzero(pos), np.flatnonzero(neg)  # a merged row may be on both
    which, y = np.concatenate(sides), np.repeat([1.0, -1.0], [*map(len, sides)])
    costs = _SVM_SHARE * np.concatenate([pos[sides[0]], neg[sides[1]]])
    beta = rough_beta(rows[which], y, costs, 0.3, _MAX_SUPPORT)
    if beta is None:
        return None
    beta = np.bincount(which, beta / _SVM_SHARE, len(rows))
    return objective.at(beta, kernel_product(rows, rows, beta), 0.0)


def descend(
    rows: KernelRows, objective: Objective, point: Iterate, tol: float, max_steps: int
) -> tuple[Iterate, int]:
    """Descend to a feasible point, and count the steps."""
    least, n_idle, n_steps = np.inf, 0, 0
    while n_steps < max_steps and n_idle < _MAX_IDLE_STEPS:
        shares = objective.divergences(np.clip(point.beta, *objective.box), point)
        gap = shares.sum() / point.value
        if gap <= 0.8 * tol:
            break
        least, n_idle = min(least, gap), 0 if gap < least else n_idle + 1
        step, K_step, db = _newton_step(rows, objective, point, shares, tol)
        if gap < _FULL_STEPS_BELOW:
            point = objective.at(point.beta + step, point.K_beta + K_step, point.b + db)
        elif following := objective.line_search(point, step, K_step, db):
            point = following
        else:
            break
        n_steps += 1
    return _feasible(rows, objective, point), n_steps


def _feasible(rows: KernelRows, objective: Objective, point: Iterate) -> Iterate:
    """Clip beta to its box, and take the excess of its sum from the rows with the most room."""
    low, high = objective.box
    beta = np.clip(point.beta, low, high)
    room = np.minimum(beta - low, high - beta)
    roomiest = np.argsort(-room)[:500]
    beta[roomiest] -= beta.sum() * room[roomiest] / max(room[roomiest].sum(), 1e-300)
    return objective.at(beta, point.K_beta + kernel_product(rows, rows, beta - point.beta), point.b)


def _secant_curvature(loss: LogisticLoss, point: Iterate) -> Array:
    """Bound the curvature from below by the slope's mean change up to the score that beta implies.

    The curvature at a saturated row's own score would make it overshoot.
    """
    scores = point.K_beta + point.b
    implied = logit(np.clip((loss.pos - point.beta) / loss.cost, 0, 1))
    implied = np.clip(implied, np.minimum(scores, -4), np.maximum(scores, 4))
    distance = np.maximum(np.abs(implied - scores), 1e-6)
    return np.maximum(point.curvature, np.abs(loss(implied)[1] - point.slope) / distance)


def _newton_step(
    rows: KernelRows, objective: Objective, point: Iterate, shares: Array, tol: float
) -> tuple[Array, Array, float]:
    """Find (s, K s, db) with (1/W + K) s + db ~ -(beta + slope) / W on the rows that move."""
    W, floor = _secant_curvature(objective.loss, point), 0.3 * tol * point.value
    slack = min(1, 30 * np.sqrt(shares.sum() / point.value)) * shares.sum()
    needs = shares + 3 * np.abs(point.beta - np.clip(point.beta, *objective.box))
    by_need = np.argsort(needs)
    moving = by_need[np.cumsum(needs[by_need]) > max(0.1 * slack, floor)]
    # A factor of so many rows costs about one kernel pass over those that move.
    n_heavy = int(np.clip((75 * len(moving) ** 2) ** (1 / 3), 1000, MAX_HEAVY_ROWS))
    heavy = np.argsort(-W)[: np.clip(np.sum(W > _LEAST_HEAVY_CURVATURE), 1, n_heavy)]
    chosen = np.concatenate([heavy, np.setdiff1d(moving, heavy)])
    system = _System.of(rows[chosen], W[chosen], len(heavy))
    wanted = (-(point.beta + point.slope) / W)[chosen]
    s, K_s, db = system.solve(wanted, -point.beta.sum(), max(0.03 * slack, floor))
    step, K_step = np.zeros((2, len(W)))
    resting = np.setdiff1d(np.arange(len(W)), chosen)
    step[chosen], K_step[chosen] = s, K_s
    K_step[resting] = kernel_product(rows[resting], rows[chosen], s)
    return step, K_step, db


@dataclass(frozen=True)
class _System:
    """This solves (1/W + K) s + db = v with a given sum of s. The heavy rows come first."""

    rows: KernelRows
    W: Array
    factor: Array  # of the heavy rows' block
    of_ones: Array

    @classmethod
    def of(cls, rows: KernelRows, W: Array, n_heavy: int) -> "_System":
        jitter, info = 2e-6, 1
        while info:
            block = rows[:n_heavy].block(rows[:n_heavy])
            block += _CONSTANT
            block.flat[:: n_heavy + 1] += 1 / W[:n_heavy] + jitter
            factor, info = lapack.spotrf(block.T, clean=False, overwrite_a=True)
            jitter *= 10
        return cls(rows, W, factor, _inverse_times(factor, np.ones(n_heavy)))

    def solve(self, v: Array, total: float, allowance: float) -> tuple[Array, Array, float]:
        """Run conjugate gradients on the light rows' Schur complement, preconditioned by W.

        It stops when the quadratic model could gain no more than `allowance`.
        """
        heavy, light = slice(len(self.factor)), slice(len(self.factor), None)
        K, W = KernelOperator(self.rows), self.W[light]
        s, K_s, db = self._on_heavy(v[heavy], total)
        rho = v[light] - K_s[light] - db
        p, size = W * rho, W @ rho**2
        for _ in range(_MAX_CG_STEPS if size > 0 else 0):
            K_light = K(np.concatenate([np.zeros(len(self.factor)), p]))
            move, K_move, b_move = self._on_heavy(-K_light[heavy], -p.sum())
            move[light], K_move = p, K_move + K_light
            A_p = p / W + K_move[light] + b_move
            if not p @ A_p > 0:
                break
            length = size / (p @ A_p)
            s, K_s, db = s + length * move, K_s + length * K_move, db + length * b_move
            rho -= length * A_p
            last_size, size = size, W @ rho**2
            if size / 2 <= allowance:
                break
            p = W * rho + size / last_size * p
        return s, K_s, db

    def _on_heavy(self, v: Array, total: float) -> tuple[Array, Array, float]:
        """Find (s, K s, db) for the heavy rows' equations, with s zero elsewhere."""
        free, s = _inverse_times(self.factor, v), np.zeros(len(self.W))
        shift = (free.sum() - total) / self.of_ones.sum()
        s[: len(v)] = free - shift * self.of_ones
        return s, kernel_product(self.rows, self.rows, s), shift + _CONSTANT * total


def _inverse_times(factor: Array, v: Array) -> Array:
    half = blas.strsv(factor, v.astype(np.float32), trans=True)
    return blas.strsv(factor, half).astype(float)
