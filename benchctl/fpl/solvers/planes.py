"""Minimise P(w) = L(w) + reg/2 |w|^2, for a convex L >= 0, by cutting planes.

Planes c_s + a_s'w lie below L. Any weights q on the simplex then bound P from below by

    D(q) = q'c - reg/2 |w_q|^2,    w_q = -(1/reg) sum_s q_s a_s

(Teo, Vishwanathan, Smola and Le 2010). It stops when P - D is at most `tol` P. The next plane is
taken a tenth of the way from the best point to w_q, which is far steadier than w_q itself.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from benchctl.base.arrays import Array
from benchctl.fpl.solvers.objective import Bounds
from benchctl.numerics.solution import Solution

MAX_ITER = 5000

_STEP = 0.1
_IDLE_ITERATIONS = 50  # after which a plane is dropped

Plane: TypeAlias = tuple[Array, float]  # (a, c), touching L at the point that was asked for


def minimise(
    plane_at: Callable[[Array], Plane], width: int, reg: float, tol: float, max_iter: int | None
) -> Solution:
    A, c, gram = np.zeros((1, width)), np.zeros(1), np.zeros((1, 1))
    q, idle = np.ones(1), np.zeros(1)
    w, bounds, n_iter = np.zeros(width), Bounds(width, np.inf), 0
    while n_iter < (max_iter or MAX_ITER):
        n_iter += 1
        a, offset = plane_at(w)
        bounds.update(w, float(offset + a @ w + reg / 2 * (w @ w)), 0.0)
        A, c = np.vstack([A, a]), np.append(c, offset)
        gram = np.pad(gram, (0, 1))
        gram[-1] = gram[:, -1] = A @ a / reg
        q = _best_weights(gram, c, np.append(q, 0.0), 0.01 * (bounds.primal - bounds.dual))
        w_q = -(q @ A) / reg
        bounds.update(w, np.inf, float(q @ c - reg / 2 * (w_q @ w_q)))
        if bounds.gap <= tol:
            break
        idle = np.where(q > 0, 0, np.append(idle, 0) + 1)
        kept = np.flatnonzero(idle < _IDLE_ITERATIONS)
        A, c, q, idle, gram = A[kept], c[kept], q[kept], idle[kept], gram[np.ix_(kept, kept)]
        w = bounds.w + _STEP * (w_q - bounds.w)
    return bounds.solution(n_iter, tol)


def _best_weights(gram: Array, c: Array, q: Array, allowance: float) -> Array:
    """Minimise q'Gq / 2 - c'q on the simplex by an active set, from q, to a gap of `allowance`."""
    for _ in range(20 + 2 * len(q)):
        gradient = gram @ q - c
        entering = int(gradient.argmin())
        if q @ gradient - gradient[entering] <= allowance:
            break
        support = np.union1d(np.flatnonzero(q), [entering])
        while True:
            now, target = q[support], _affine_optimum(gram[np.ix_(support, support)], c[support])
            if target.min() >= 0:
                q[support] = target
                break
            shares = np.where(target < 0, now / np.maximum(now - target, 1e-300), np.inf)
            q[support] = np.maximum(now + shares.min() * (target - now), 0)
            q[support[shares.argmin()]] = 0
            support = np.delete(support, shares.argmin())
    return q / q.sum()


def _affine_optimum(gram: Array, c: Array) -> Array:
    """Find the minimiser among weights that sum to 1, of either sign."""
    size = len(c)
    system = np.ones((size + 1, size + 1))
    system[:size, :size] = gram + np.diag(1e-12 * gram.diagonal() + 1e-14)
    system[-1, -1] = 0
    return np.linalg.solve(system, np.append(c, 1.0))[:size]
